//! What several layers share, and is not particular to selling.

mod backoff;
mod crew;
mod io_thread;
mod outbound;
mod server_url;

pub use backoff::Backoff;
pub use crew::Crew;
pub use io_thread::IoThread;
pub use outbound::{cause_of, http_client_for, web_url};
pub use server_url::{ServerUrl, certificate_advice, read_authority};
