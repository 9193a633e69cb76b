//! Helpers that several layers share, and that know nothing about selling.

mod backoff;
mod io_thread;
mod json_number;
mod log_throttle;
mod outbound;
mod server_url;
mod stall_breaker;
mod task_group;
mod version;

pub use backoff::Backoff;
pub use io_thread::IoThread;
pub use json_number::whole_number;
pub use log_throttle::LogThrottle;
pub use outbound::{cause_of, http_client_for, tls_connector, web_url};
pub use server_url::{ServerUrl, certificate_advice, read_authority};
pub use stall_breaker::StallBreaker;
pub use task_group::TaskGroup;
pub use version::version_numbers;
