//! What several layers share, and is not particular to selling.

mod backoff;
mod complaints;
mod crew;
mod io_thread;
mod outbound;
mod server_url;
mod version;

pub use backoff::Backoff;
pub use complaints::Complaints;
pub use crew::Crew;
pub use io_thread::IoThread;
pub use outbound::{cause_of, http_client_for, tls_connector, web_url};
pub use server_url::{ServerUrl, certificate_advice, read_authority};
pub use version::version_numbers;
