//! Asks the user for a yes. A client with a dialog of its own is sent data, and any other gets a
//! plain prompt.

use std::time::Duration;

use kubetf_jobs::Confirmation;
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::request::Request;
use tower_lsp::lsp_types::{MessageType, Url};

use crate::client::Client;

/// A prompt that has been left open for this long counts as declined.
const TIMEOUT: Duration = Duration::from_secs(300);

enum Confirm {}

impl Request for Confirm {
    type Params = ConfirmParams;
    type Result = bool;
    const METHOD: &'static str = "kubetf/confirm";
}

#[derive(Serialize, Deserialize)]
struct ConfirmParams {
    question: String,
    details: Vec<String>,
    /// The title of the button that says yes.
    action: String,
    document: Option<Url>,
}

pub async fn confirm(client: &Client, confirmation: Confirmation, action: &str) -> bool {
    tokio::time::timeout(TIMEOUT, ask(client, confirmation, action)).await.unwrap_or(false)
}

async fn ask(client: &Client, confirmation: Confirmation, action: &str) -> bool {
    let Confirmation { question, details, document } = confirmation;
    if client.supports.confirm_dialog {
        let document = document.and_then(|path| Url::from_file_path(path).ok());
        let params = ConfirmParams { question, details, action: action.into(), document };
        return client.request::<Confirm>(params).await == Some(true);
    }

    let mut lines = vec![question];
    lines.extend(details);
    // Cancel comes first, as the choice that a stray key makes. The prompt is an error because VS
    // Code leaves only that kind up.
    let options = ["Cancel".to_owned(), action.to_owned()];
    let answer = client.prompt(MessageType::ERROR, &lines.join("\n"), &options).await;
    answer.is_some_and(|answer| answer == action)
}
