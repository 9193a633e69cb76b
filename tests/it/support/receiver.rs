//! A shop's webhook endpoint, on a real socket.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::Instant,
};

use parking_lot::Mutex;
use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::Value;
use standardwebhooks::Webhook;
use ureq::http::{HeaderMap, HeaderName};

use super::{eventually, process::free_port, server::WEBHOOK_SECRET, tls::Certificates};

#[derive(Clone)]
pub struct Post {
    /// Such as `POST /hook HTTP/1.1`.
    pub line: String,
    pub headers: HeaderMap,
    pub event: Value,
    pub arrived_at: Instant,
}

impl Post {
    pub fn order(&self) -> &str {
        self.event["data"]["id"].as_str().unwrap()
    }
}

/// Returns the status to answer with, or 0 to hang up. It may block.
type Rule = Arc<dyn Fn(&Post) -> u16 + Send + Sync>;

/// Nothing listens on a receiver's port until it is opened.
#[derive(Clone)]
pub struct Receiver {
    port: u16,
    rule: Arc<Mutex<Rule>>,
    /// Lines to add to the head of each answer.
    headers: Arc<Mutex<String>>,
    /// The posts whose signature was right.
    posts: Arc<Mutex<Vec<Post>>>,
    tls: Option<Arc<ServerConfig>>,
}

impl Receiver {
    pub fn closed() -> Self {
        Self {
            port: free_port(),
            rule: Arc::new(Mutex::new(Arc::new(|_| 204))),
            headers: Arc::default(),
            posts: Arc::default(),
            tls: None,
        }
    }

    pub fn answering(rule: impl Fn(&Post) -> u16 + Send + Sync + 'static) -> Self {
        let receiver = Self::closed();
        receiver.answer(rule);
        receiver.open();
        receiver
    }

    pub fn with_tls(self, files: &Certificates) -> Self {
        let chain = vec![CertificateDer::from_pem_file(&files.certificate).unwrap()];
        let key = PrivateKeyDer::from_pem_file(&files.key).unwrap();
        #[expect(deprecated, reason = "the product has one provider, and this takes it")]
        let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key);
        Self { tls: Some(Arc::new(config.unwrap())), ..self }
    }

    pub fn url(&self) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://127.0.0.1:{}/hook", self.port)
    }

    pub fn variable(&self) -> String {
        format!("STOCKGATE_WEBHOOK_URL={}", self.url())
    }

    pub fn answer(&self, rule: impl Fn(&Post) -> u16 + Send + Sync + 'static) {
        *self.rule.lock() = Arc::new(rule);
    }

    pub fn add_header(&self, line: &str) {
        self.headers.lock().extend([line, "\r\n"]);
    }

    pub fn open(&self) {
        let (listener, receiver) =
            (TcpListener::bind(("127.0.0.1", self.port)).unwrap(), self.clone());
        thread::spawn(move || {
            for stream in listener.incoming() {
                let receiver = receiver.clone();
                thread::spawn(move || receiver.greet(stream?));
            }
        });
    }

    pub fn posts(&self) -> Vec<Post> {
        self.posts.lock().clone()
    }

    /// The id of each post's order, sorted.
    pub fn orders(&self) -> Vec<String> {
        let mut orders: Vec<String> = self.posts().iter().map(|post| post.order().into()).collect();
        orders.sort();
        orders
    }

    pub fn tries_at(&self, order: &str) -> usize {
        self.posts.lock().iter().filter(|post| post.order() == order).count()
    }

    #[track_caller]
    pub fn wait_for(&self, order: &str) {
        eventually(|| self.tries_at(order) > 0);
    }

    fn greet(&self, stream: TcpStream) -> io::Result<()> {
        match self.tls.clone() {
            Some(config) => {
                self.converse(StreamOwned::new(ServerConnection::new(config).unwrap(), stream))
            }
            None => self.converse(stream),
        }
    }

    fn converse(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let mut lines = stream.by_ref().lines();
            let (line, mut headers) =
                (lines.next().ok_or(io::ErrorKind::UnexpectedEof)??, HeaderMap::new());
            while let Some((name, value)) =
                lines.next().ok_or(io::ErrorKind::UnexpectedEof)??.split_once(": ")
            {
                headers.insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
            }
            let mut body = vec![0; headers["content-length"].to_str().unwrap().parse().unwrap()];
            stream.read_exact(&mut body)?;
            Webhook::new(WEBHOOK_SECRET).unwrap().verify(&body, &headers).unwrap();

            let post = Post {
                line,
                headers,
                event: serde_json::from_slice(&body)?,
                arrived_at: Instant::now(),
            };
            self.posts.lock().push(post.clone());
            let rule = self.rule.lock().clone();
            let status @ 1.. = rule(&post) else { return Ok(()) };
            let added = self.headers.lock().clone();
            let answer = format!(
                "HTTP/1.1 {status} \r\n{added}Location: /elsewhere\r\nContent-Length: 0\r\n\r\n"
            );
            stream.get_mut().write_all(answer.as_bytes())?;
        }
    }
}
