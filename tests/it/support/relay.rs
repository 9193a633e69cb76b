//! An HTTP proxy that serves a node under a prefix. It can run an action just before an edit, or
//! lose an answer.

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

use super::server::Server;

type Action = Box<dyn FnOnce() + Send>;

#[derive(Clone)]
pub struct Relay {
    address: SocketAddr,
    node: Arc<Mutex<Option<SocketAddr>>>,
    loses_next_change: Arc<AtomicBool>,
    before_next_edit: Arc<Mutex<Option<Action>>>,
}

impl Relay {
    pub fn to(node: &Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let relay = Self {
            address,
            node: Arc::default(),
            loses_next_change: Arc::default(),
            before_next_edit: Arc::default(),
        };
        relay.redirect_to(Some(node));
        let serving = relay.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let relay = serving.clone();
                thread::spawn(move || relay.pass(&client));
            }
        });
        relay
    }

    pub fn url(&self) -> String {
        format!("http://{}/gate", self.address)
    }

    pub fn console(&self, fragment: &str) -> String {
        format!("{}/console{fragment}", self.url())
    }

    pub fn before_next_edit(&self, action: impl FnOnce() + Send + 'static) {
        *self.before_next_edit.lock() = Some(Box::new(action));
    }

    /// With `None`, the relay hangs up on every request.
    pub fn redirect_to(&self, node: Option<&Server>) {
        *self.node.lock() = node.map(|node| node.api.address);
    }

    /// The node carries out the next change, but the client gets 504.
    pub fn lose_next_change(&self) {
        self.loses_next_change.store(true, Ordering::SeqCst);
    }

    /// Relays one request, and closes the connection.
    fn pass(&self, mut client: &TcpStream) -> io::Result<()> {
        let (mut request, mut head) = (BufReader::new(client), String::new());
        while !head.ends_with("\r\n\r\n") && request.read_line(&mut head)? > 0 {}
        let (Some((method, rest)), Some(node)) = (head.split_once(" /gate/"), *self.node.lock())
        else {
            return Ok(());
        };
        if let Some(action) =
            self.before_next_edit.lock().take_if(|_| matches!(method, "PUT" | "PATCH" | "DELETE"))
        {
            action();
        }
        let plain = head.to_lowercase();
        let length = plain.lines().find_map(|line| line.strip_prefix("content-length: "));
        let rest = rest.replace("Connection: keep-alive\r\n", "").replacen(
            "\r\n",
            "\r\nConnection: close\r\n",
            1,
        );
        let mut node = TcpStream::connect(node)?;
        node.write_all(format!("{method} /{rest}").as_bytes())?;
        io::copy(&mut request.take(length.map_or(0, |text| text.parse().unwrap())), &mut node)?;
        let mut answer = Vec::new();
        node.read_to_end(&mut answer)?;
        if method != "GET" && self.loses_next_change.swap(false, Ordering::SeqCst) {
            answer = b"HTTP/1.1 504 Gateway Timeout\r\nConnection: close\r\n\r\n".into();
        }
        client.write_all(&answer)
    }
}
