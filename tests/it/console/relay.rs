//! A proxy that serves a node under a prefix, and can lose an answer on the way back.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use parking_lot::Mutex;

use crate::support::server::Server;

#[derive(Clone)]
pub struct Relay {
    address: SocketAddr,
    node: Arc<Mutex<Option<SocketAddr>>>,
    loses_next_put: Arc<AtomicBool>,
}

impl Relay {
    pub fn to(node: &Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let relay = Self { address, node: Arc::default(), loses_next_put: Arc::default() };
        relay.turn_to(Some(node));
        let serving = relay.clone();
        thread::spawn(move || {
            for browser in listener.incoming().flatten() {
                let relay = serving.clone();
                thread::spawn(move || relay.pass(&browser));
            }
        });
        relay
    }

    pub fn console(&self, fragment: &str) -> String {
        format!("http://{}/gate/console{fragment}", self.address)
    }

    /// With none, it hangs up on every request.
    pub fn turn_to(&self, node: Option<&Server>) {
        *self.node.lock() = node.map(|node| node.api.address);
    }

    /// The node does it, and the browser hears 504.
    pub fn lose_next_put(&self) {
        self.loses_next_put.store(true, Ordering::SeqCst);
    }

    /// One request for each connection.
    fn pass(&self, mut browser: &TcpStream) -> io::Result<()> {
        let (mut request, mut head) = (BufReader::new(browser), String::new());
        while !head.ends_with("\r\n\r\n") && request.read_line(&mut head)? > 0 {}
        let (Some((method, rest)), Some(node)) = (head.split_once(" /gate/"), *self.node.lock())
        else {
            return Ok(());
        };
        let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: "));
        let mut node = TcpStream::connect(node)?;
        node.write_all(format!("{method} /{}", rest.replace("keep-alive", "close")).as_bytes())?;
        io::copy(&mut request.take(length.map_or(0, |text| text.parse().unwrap())), &mut node)?;
        let mut answer = Vec::new();
        node.read_to_end(&mut answer)?;
        if method == "PUT" && self.loses_next_put.swap(false, Ordering::SeqCst) {
            answer = b"HTTP/1.1 504 Gateway Timeout\r\nConnection: close\r\n\r\n".into();
        }
        browser.write_all(&answer)
    }
}
