//! Messages that tell the user what to do next. A client that can show a button gets one, and any
//! other gets the name of the command.

use std::path::Path;

use kubetf_repository::UnitId;
use serde::Serialize;
use serde_json::{Value, json};
use tower_lsp::lsp_types::notification::Notification;
use tower_lsp::lsp_types::{MessageType, Url};

use crate::client::{Client, one_line};
use crate::command_names as names;
use crate::uri::unit_uri;

#[derive(Clone, Debug)]
pub struct NextStep {
    /// This follows the message where there is no button.
    in_words: String,
    button: Button,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum Button {
    Command { title: String, command: String, argument: Value },
    Document { title: String, document: Option<Url> },
}

/// A command's failure, with what can be done about it.
#[derive(Debug, thiserror::Error)]
#[error("{message}{}", step.in_words)]
pub struct FailureWithStep {
    pub message: String,
    pub step: NextStep,
}

enum MessageWithButton {}

impl Notification for MessageWithButton {
    type Params = Value;
    const METHOD: &'static str = "kubetf/message";
}

impl NextStep {
    pub fn trust(unit: &UnitId) -> NextStep {
        let in_words = format!(": run {} first", names::TRUST);
        NextStep::command(
            in_words,
            "Trust the Folder",
            names::TRUST,
            json!({ "uri": unit_uri(unit) }),
        )
    }

    pub fn init(unit: &UnitId) -> NextStep {
        let in_words = format!(". Run {}, or take its code action", names::INIT);
        NextStep::command(in_words, "Run Init", names::INIT, json!({ "uri": unit_uri(unit) }))
    }

    pub fn plan() -> NextStep {
        let in_words = format!(
            ". Run {} and read the plan. Then take its code action, or give its id to {}",
            names::PLAN,
            names::APPLY
        );
        NextStep::command(in_words, "Plan", names::PLAN, json!({}))
    }

    pub fn apply(plan_id: &str) -> NextStep {
        let in_words = format!(". To apply it: {} {plan_id}, or the code action", names::APPLY);
        NextStep::command(in_words, "Apply…", names::APPLY, json!({ "plan": plan_id }))
    }

    pub fn read_log(log: &Path) -> NextStep {
        let document = Url::from_file_path(log).ok();
        let button = Button::Document { title: "Open the Log".into(), document };
        NextStep { in_words: format!(" (log: {})", log.display()), button }
    }

    pub fn show_after(&self, client: &Client, kind: MessageType, text: &str) {
        if client.supports.buttons {
            let params = json!({ "type": kind, "message": one_line(text), "button": self.button });
            client.notify::<MessageWithButton>(params);
        } else {
            client.show_message(kind, &format!("{text}{}", self.in_words));
        }
    }

    fn command(in_words: String, title: &str, command: &str, argument: Value) -> NextStep {
        let button = Button::Command { title: title.into(), command: command.into(), argument };
        NextStep { in_words, button }
    }
}
