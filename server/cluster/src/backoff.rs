//! Decides how long to wait before a retry.

use std::time::Duration;

use tokio::time::Instant;

use crate::error::RequestError;
use crate::options::FetchMode;

/// An error this long after the last retry starts a new series. No single attempt takes as long
/// to fail.
const RESET_AFTER: Duration = Duration::from_secs(45);

/// Doubles the delay for as long as errors follow one another.
#[derive(Default)]
pub(crate) struct Backoff {
    failures: u32,
    last_retry: Option<Instant>,
}

impl Backoff {
    /// Returns `None` in the mode that never retries.
    pub fn retry_at(&mut self, mode: FetchMode, error: &RequestError) -> Option<Instant> {
        match mode {
            FetchMode::Once => None,
            FetchMode::Watch => Some(Instant::now() + self.next_delay(error)),
        }
    }

    pub fn next_delay(&mut self, error: &RequestError) -> Duration {
        match error {
            // Permissions seldom change, and each refusal is a line in someone's audit log.
            _ if error.is_not_allowed() => self.advance(15_000, 300_000),
            // Each attempt may run a credential plugin.
            RequestError::Credentials(_) => self.advance(2_000, 60_000),
            RequestError::Unreachable(_) => self.advance(500, 5_000),
            RequestError::Status { .. } | RequestError::Malformed => self.next_default_delay(),
        }
    }

    pub fn next_default_delay(&mut self) -> Duration {
        self.advance(500, 30_000)
    }

    fn advance(&mut self, initial_ms: u64, max_ms: u64) -> Duration {
        if self.last_retry.is_some_and(|retry| retry.elapsed() > RESET_AFTER) {
            self.failures = 0;
        }
        let delay = Duration::from_millis((initial_ms << self.failures.min(8)).min(max_ms));
        self.failures += 1;
        self.last_retry = Some(Instant::now() + delay);
        delay
    }
}
