//! Runs the driver's login where a panic cannot abort the process.
//!
//! The driver panics on some of the replies that a server can give to a login. With PARSEC it does so
//! if there is no password, and if the server's random challenge ends in a zero byte. A release build
//! cannot catch a panic, but it aborts only when the panic hook returns. So each login has a thread of
//! its own, and on such a thread the hook reports the panic and never returns. That leaks the thread
//! and its socket, so the caller must not repeat a login that always panics.

use std::{cell::Cell, panic, sync::Once, thread};

use mysql_async::{Conn, Error, Opts};
use tokio::{runtime::Handle, sync::mpsc};

pub(super) enum Login {
    Ended(mysql_async::Result<Conn>),
    Panicked,
}

thread_local! {
    /// Set only on the thread of a login.
    static CALLER: Cell<Option<mpsc::UnboundedSender<Login>>> = const { Cell::new(None) };
}

/// The login stops if this future is dropped.
pub(super) async fn log_in(opts: Opts) -> Login {
    static HOOK: Once = Once::new();
    // In other builds a panic ends only its thread. And a hook that never returns would stop the
    // test harness, which replaces the hook at its end.
    if cfg!(panic = "abort") {
        HOOK.call_once(install_panic_hook);
    }
    let ((caller, mut outcome), runtime) = (mpsc::unbounded_channel(), Handle::current());
    let login = move || {
        CALLER.set(Some(caller.clone()));
        runtime.block_on(async {
            tokio::select! {
                ended = Conn::new(opts) => drop(caller.send(Login::Ended(ended))),
                () = caller.closed() => {}
            }
        });
    };
    match thread::Builder::new().name("login".into()).spawn(login) {
        Ok(_detached) => outcome.recv().await.unwrap_or(Login::Panicked),
        Err(no_thread) => Login::Ended(Err(Error::from(no_thread))),
    }
}

fn install_panic_hook() {
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let Ok(Some(caller)) = CALLER.try_with(Cell::take) else { return usual_hook(panic) };
        let _the_caller_may_have_left = caller.send(Login::Panicked);
        loop {
            thread::park();
        }
    }));
}
