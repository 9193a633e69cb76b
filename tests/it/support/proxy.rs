//! A TCP proxy to the database, which can catch a request and let the test decide what happens to it.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU16, Ordering},
        mpsc::{self, Receiver, Sender},
    },
    thread,
};

use parking_lot::Mutex;

use super::FOREVER;

type Traps = Arc<Mutex<Vec<(&'static str, Sender<Caught>)>>>;

pub struct Proxy {
    pub port: u16,
    server_port: Arc<AtomicU16>,
    traps: Traps,
}

pub struct Trap(Receiver<Caught>);

/// A request on its way to the server. Its connection carries no other request until this is dropped.
pub struct Caught {
    pub sql: String,
    packet: Vec<u8>,
    node: TcpStream,
    server: TcpStream,
    is_muted: Arc<AtomicBool>,
    _resume: Sender<()>,
}

impl Proxy {
    pub fn to(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, server_port) =
            (listener.local_addr().unwrap().port(), Arc::new(server_port.into()));
        let proxy = Self { port, server_port, traps: Traps::default() };
        let (traps, server_port) = (proxy.traps.clone(), proxy.server_port.clone());
        thread::spawn(move || {
            for node in listener.incoming().flatten() {
                let (traps, server_port) = (traps.clone(), server_port.load(Ordering::SeqCst));
                thread::spawn(move || relay(node, server_port, &traps));
            }
        });
        proxy
    }

    /// Sends new connections to another server. Open ones stay with their server, as with a load
    /// balancer.
    pub fn redirect_to(&self, server_port: u16) {
        self.server_port.store(server_port, Ordering::SeqCst);
    }

    /// Catches the next request that contains `words`. Each statement ends in `;`. A node's heartbeats
    /// come at any time, so their commits are never caught.
    pub fn trap(&self, words: &'static str) -> Trap {
        let (sender, caught) = mpsc::channel();
        self.traps.lock().push((words, sender));
        Trap(caught)
    }
}

impl Trap {
    pub fn wait(&self) -> Caught {
        self.0.recv_timeout(FOREVER).expect("a request to catch")
    }

    pub fn try_take(&self) -> Option<Caught> {
        self.0.try_recv().ok()
    }
}

impl Caught {
    /// Lets the request through, and the connection go on.
    pub fn pass(self) {
        self.deliver();
    }

    pub fn deliver(&self) {
        let _the_server_may_have_hung_up = (&self.server).write_all(&self.packet);
    }

    /// The node hears nothing more on this connection.
    pub fn mute(&self) {
        self.is_muted.store(true, Ordering::SeqCst);
    }

    /// Closes the node's side. The server learns of that only when this request is dropped.
    pub fn hang_up_on_node(&self) {
        self.mute();
        let _already_closed = self.node.shutdown(Shutdown::Both);
    }
}

fn relay(mut node: TcpStream, server_port: u16, traps: &Traps) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", server_port))?;
    node.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let is_muted = Arc::new(AtomicBool::new(false));
    let (from, to, muted) = (server.try_clone()?, node.try_clone()?, is_muted.clone());
    thread::spawn(move || relay_replies(from, to, &muted));

    let mut is_in_heartbeat = false;
    while let Ok(packet) = read_packet(&mut node) {
        let sql = format!("{};", String::from_utf8_lossy(&packet[4..]));
        is_in_heartbeat |= sql.contains("UPDATE stockgate_witnesses");
        let is_wanted = |(words, _): &mut (&str, _)| !is_in_heartbeat && sql.contains(*words);
        let trap = traps.lock().extract_if(.., is_wanted).next();
        is_in_heartbeat &= !sql.contains("COMMIT;") && !sql.contains("ROLLBACK;");
        let Some((_, trap)) = trap else {
            server.write_all(&packet)?;
            continue;
        };
        let ((resume, resumed), is_muted) = (mpsc::channel(), is_muted.clone());
        let (node, server) = (node.try_clone()?, server.try_clone()?);
        if let Err(unwanted) =
            trap.send(Caught { sql, packet, node, server, is_muted, _resume: resume })
        {
            unwanted.0.pass();
        }
        let _dropped = resumed.recv();
    }
    server.shutdown(Shutdown::Both)
}

fn relay_replies(mut server: TcpStream, mut node: TcpStream, is_muted: &AtomicBool) {
    while let Ok(packet) = read_packet(&mut server) {
        if !is_muted.load(Ordering::SeqCst) {
            let _the_node_may_have_hung_up = node.write_all(&packet);
        }
    }
    if !is_muted.load(Ordering::SeqCst) {
        let _already_closed = node.shutdown(Shutdown::Both);
    }
}

/// Three bytes of length, one of sequence, and the payload.
fn read_packet(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut packet = vec![0; 4];
    stream.read_exact(&mut packet)?;
    packet.resize(4 + u32::from_le_bytes([packet[0], packet[1], packet[2], 0]) as usize, 0);
    stream.read_exact(&mut packet[4..])?;
    Ok(packet)
}
