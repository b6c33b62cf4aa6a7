//! Why a request to the API server gave no usable answer.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use http::StatusCode;
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum RequestError {
    /// The server did not answer, or answered only with "too many requests".
    #[error("{0}")]
    Unreachable(String),
    /// The credentials could not be obtained, or the server does not accept them.
    #[error("{0}")]
    Credentials(String),
    #[error("{message}")]
    Status { code: u16, message: String },
    #[error("the answer is not that of a Kubernetes API server")]
    Malformed,
}

impl RequestError {
    pub fn transport(error: &dyn Error) -> RequestError {
        let cause = root_cause(error);
        RequestError::Unreachable(format!("the API server cannot be reached: {cause}"))
    }

    pub fn timeout(limit: Duration) -> RequestError {
        let seconds = limit.as_secs();
        RequestError::Unreachable(format!("the API server did not answer within {seconds} s"))
    }

    /// Takes the message from the `Status` object in the body, if there is one.
    pub fn from_response(status: StatusCode, body: &[u8]) -> RequestError {
        #[derive(Deserialize)]
        struct Status {
            message: String,
        }

        let message = match serde_json::from_slice::<Status>(body) {
            Ok(Status { message }) if !message.is_empty() => {
                message.split_whitespace().collect::<Vec<_>>().join(" ")
            }
            _ => format!("the API server answered {status}"),
        };
        RequestError::Status { code: status.as_u16(), message }
    }

    pub fn has_status(&self, status: StatusCode) -> bool {
        matches!(self, RequestError::Status { code, .. } if *code == status.as_u16())
    }

    /// Whether the server no longer has the version that a list or a watch was to go on from.
    pub fn is_expired(&self) -> bool {
        self.has_status(StatusCode::GONE)
    }

    /// Whether the user may not do this, or the kind does not support the verb.
    pub fn is_not_allowed(&self) -> bool {
        self.has_status(StatusCode::FORBIDDEN) || self.has_status(StatusCode::METHOD_NOT_ALLOWED)
    }

    /// Whether the server refused the request itself, so that a retry would get the same answer.
    pub fn is_refusal(&self) -> bool {
        matches!(self, RequestError::Status { code: ..500, .. })
    }

    /// Whether the cause may lie with the whole cluster, and not with this one request.
    pub fn may_be_cluster_wide(&self) -> bool {
        matches!(self, RequestError::Unreachable(_) | RequestError::Credentials(_))
    }

    /// Leaves out the server's message. That names the object, and the name may be sensitive.
    pub fn for_log(&self) -> impl fmt::Display {
        fmt::from_fn(move |f| match self {
            RequestError::Status { code, .. } => write!(f, "the API server answered {code}"),
            other => write!(f, "{other}"),
        })
    }
}

/// Drops the parser's message, which may quote a Secret.
impl From<serde_json::Error> for RequestError {
    fn from(_: serde_json::Error) -> RequestError {
        RequestError::Malformed
    }
}

/// The outer errors of the HTTP stack say no more than "client error (Connect)".
pub(crate) fn root_cause(error: &dyn Error) -> String {
    match error.source() {
        Some(source) => root_cause(source),
        None => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_gets_the_status_code_and_not_the_message() {
        let body = br#"{"message": "secrets \"key\" is forbidden"}"#;
        let error = RequestError::from_response(StatusCode::FORBIDDEN, body);
        assert_eq!(error.to_string(), "secrets \"key\" is forbidden");
        assert_eq!(error.for_log().to_string(), "the API server answered 403");
    }
}
