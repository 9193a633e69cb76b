//! Pauses that double. Each is shortened at random, so that rivals do not retry at the same time.

use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub struct Backoff(Duration);

impl Default for Backoff {
    fn default() -> Self {
        Self(FIRST_PAUSE)
    }
}

impl Backoff {
    pub async fn wait(&mut self) {
        tokio::time::sleep(self.0.mul_f32(fastrand::f32())).await;
        self.0 = (self.0 * 2).min(LONGEST_PAUSE);
    }
}
