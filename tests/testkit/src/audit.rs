//! Reads the API server's audit log, which records who sent each request.

use std::path::Path;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct AuditEvent {
    /// The events for the start and the end of one watch have the same ID.
    pub id: String,
    /// `ResponseComplete`, or `ResponseStarted` when a watch opens.
    pub stage: String,
    pub verb: String,
    pub uri: String,
    pub user: String,
    pub user_agent: String,
    pub code: u64,
}

impl AuditEvent {
    pub fn is_from_kubetf(&self) -> bool {
        self.user_agent.starts_with("kubetf/")
    }

    pub fn is_dry_run(&self) -> bool {
        self.uri.contains("dryRun=All")
    }

    /// Whether the request could have changed something. An access review is a POST that stores
    /// nothing.
    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch")
            && !self.is_dry_run()
            && !self.uri.starts_with("/apis/authorization.k8s.io/")
    }
}

pub(crate) fn read(log: &Path) -> Vec<AuditEvent> {
    let text = std::fs::read_to_string(log).unwrap();
    // The last line may be half written.
    let events = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    events.map(|event| parse_event(&event)).collect()
}

fn parse_event(event: &Value) -> AuditEvent {
    AuditEvent {
        id: string_at(event, "/auditID"),
        stage: string_at(event, "/stage"),
        verb: string_at(event, "/verb"),
        uri: string_at(event, "/requestURI"),
        user: string_at(event, "/user/username"),
        user_agent: string_at(event, "/userAgent"),
        code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
    }
}

fn string_at(event: &Value, pointer: &str) -> String {
    event.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned()
}
