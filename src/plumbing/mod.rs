//! What the clients of MySQL and of Redis have in common.

mod backoff;
mod io_thread;
mod server_url;

pub use backoff::Backoff;
pub use io_thread::IoThread;
pub use server_url::{ServerUrl, certificate_advice, read_authority};
