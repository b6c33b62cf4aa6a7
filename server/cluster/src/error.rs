//! Why a request gave no answer, and how long to wait before the next try.

use std::error::Error;
use std::time::{Duration, Instant};

/// Longer than any one try can take to fail.
const RECOVERED_AFTER: Duration = Duration::from_secs(45);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum RequestError {
    /// No answer, or none but "too many requests".
    #[error("{0}")]
    Unreachable(String),
    /// The credentials cannot be had, or the server does not take them.
    #[error("{0}")]
    Credentials(String),
    #[error("{message}")]
    Status { code: u16, message: String },
    #[error("the answer is not that of a Kubernetes API server")]
    Malformed,
}

impl RequestError {
    pub fn transport(error: &dyn Error) -> RequestError {
        RequestError::Unreachable(format!(
            "the API server cannot be reached: {}",
            root_cause(error)
        ))
    }

    pub fn timeout(patience: Duration) -> RequestError {
        RequestError::Unreachable(format!(
            "the API server did not answer within {} s",
            patience.as_secs()
        ))
    }

    pub fn has_code(&self, wanted: u16) -> bool {
        matches!(self, RequestError::Status { code, .. } if *code == wanted)
    }

    /// The user may not do this, or the kind does not offer it.
    pub fn is_not_allowed(&self) -> bool {
        matches!(self, RequestError::Status { code: 403 | 405, .. })
    }

    /// Whether the fault may lie with the whole cluster, and not with what was asked.
    pub fn may_be_cluster_wide(&self) -> bool {
        matches!(self, RequestError::Unreachable(_) | RequestError::Credentials(_))
    }
}

/// The parser's message may quote a Secret.
impl From<serde_json::Error> for RequestError {
    fn from(_: serde_json::Error) -> RequestError {
        RequestError::Malformed
    }
}

/// The outer errors of the HTTP stack say no more than "client error (Connect)".
pub(crate) fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Doubles the pause while failures follow one another.
#[derive(Default)]
pub(crate) struct Backoff {
    failures: u32,
    last_retry: Option<Instant>,
}

impl Backoff {
    pub fn next_delay(&mut self, failure: &RequestError) -> Duration {
        let (first, longest) = match failure {
            // Rights seldom change, and each refusal is a line in someone's audit log.
            _ if failure.is_not_allowed() => (15_000, 300_000),
            // Each try may run a credential plugin.
            RequestError::Credentials(_) => (2_000, 60_000),
            RequestError::Unreachable(_) => (500, 5_000),
            _ => (500, 30_000),
        };
        if self.last_retry.is_some_and(|retry| retry.elapsed() > RECOVERED_AFTER) {
            self.failures = 0;
        }
        let pause = Duration::from_millis((first << self.failures.min(8)).min(longest));
        self.failures += 1;
        self.last_retry = Some(Instant::now() + pause);
        pause
    }
}
