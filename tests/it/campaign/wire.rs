//! A TCP proxy that knows no protocol, and can cut, delay or stall all that it carries.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::Duration,
};

use fastrand::Rng;
use parking_lot::{Condvar, Mutex};

use super::plan::one_in;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trouble {
    /// Every connection breaks as soon as it is used.
    Cut,
    /// Now and then a connection breaks, and loses a request or its reply.
    Flaky,
    Slow,
    /// Nothing arrives until the fault ends, and then everything does.
    Stalled,
}

impl Trouble {
    pub const ALL: [Self; 4] = [Self::Cut, Self::Flaky, Self::Slow, Self::Stalled];
}

pub struct Wire {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    mended: Condvar,
}

#[derive(Default)]
struct State {
    far_port: Option<u16>,
    trouble: Option<(Trouble, Rng)>,
    has_troubled_traffic: bool,
    is_dropped: bool,
}

impl Wire {
    pub fn to(far_port: Option<u16>) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let wire = Self { address: listener.local_addr().unwrap(), shared: Arc::default() };
        wire.redirect_to(far_port);
        let shared = wire.shared.clone();
        thread::spawn(move || {
            for near in
                listener.incoming().flatten().take_while(|_| !shared.state.lock().is_dropped)
            {
                let _the_far_end_may_be_down = shared.connect(near);
            }
        });
        wire
    }

    /// With `None`, the wire hangs up on new connections.
    pub fn redirect_to(&self, far_port: Option<u16>) {
        self.shared.state.lock().far_port = far_port;
    }

    pub fn trouble(&self, trouble: Trouble, rng: Rng) {
        self.shared.state.lock().trouble = Some((trouble, rng));
    }

    /// Returns whether any traffic met the trouble.
    pub fn mend(&self) -> bool {
        let mut state = self.shared.state.lock();
        state.trouble = None;
        self.shared.mended.notify_all();
        std::mem::take(&mut state.has_troubled_traffic)
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        self.mend();
        self.shared.state.lock().is_dropped = true;
        let _wakes_the_listener = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn connect(self: &Arc<Self>, near: TcpStream) -> io::Result<()> {
        let far_port = self.state.lock().far_port.ok_or(io::ErrorKind::NotConnected)?;
        let far = TcpStream::connect((Ipv4Addr::LOCALHOST, far_port))?;
        for (from, to) in [(near.try_clone()?, far.try_clone()?), (far, near)] {
            to.set_nodelay(true)?;
            let shared = self.clone();
            thread::spawn(move || shared.carry(from, to));
        }
        Ok(())
    }

    fn carry(&self, mut from: TcpStream, mut to: TcpStream) {
        let mut bytes = vec![0; 1 << 16];
        loop {
            let read = from.read(&mut bytes).unwrap_or(0);
            // A hang-up is delayed like any data, so a stalled peer keeps its locks.
            if !self.lets_through() || read == 0 || to.write_all(&bytes[..read]).is_err() {
                break;
            }
        }
        let _already_closed = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    }

    fn lets_through(&self) -> bool {
        let mut state = self.state.lock();
        state.has_troubled_traffic |= state.trouble.is_some();
        match &mut state.trouble {
            None => {}
            Some((Trouble::Cut, _)) => return false,
            Some((Trouble::Flaky, rng)) => return !one_in(12, rng),
            Some((Trouble::Slow, rng)) => {
                // A round trip falls on either side of the 250 ms that Redis is allowed.
                let delay = Duration::from_millis(rng.u64(..170));
                self.mended.wait_for(&mut state, delay);
            }
            Some((Trouble::Stalled, _)) => self.mended.wait(&mut state),
        }
        true
    }
}
