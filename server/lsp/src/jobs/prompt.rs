//! Asks the user for a yes: with data if the client has a dialog of its own, and else with a plain
//! prompt.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::request::Request;
use tower_lsp::lsp_types::{MessageType, Url};

use crate::editor::Editor;
use kubetf_jobs::Confirmation;

/// A prompt that has been left this long counts as refused.
const DEADLINE: Duration = Duration::from_secs(300);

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

pub(super) async fn confirm(editor: &Editor, confirmation: Confirmation, action: &str) -> bool {
    tokio::time::timeout(DEADLINE, ask(editor, confirmation, action)).await.unwrap_or(false)
}

async fn ask(
    editor: &Editor,
    Confirmation { question, details, document }: Confirmation,
    action: &str,
) -> bool {
    if editor
        .capabilities
        .experimental
        .as_ref()
        .is_some_and(|offered| offered["kubetfConfirm"] == true)
    {
        let document = document.and_then(|path| Url::from_file_path(path).ok());
        let params = ConfirmParams { question, details, action: action.into(), document };
        return editor.request::<Confirm>(params).await == Some(true);
    }
    let message = [vec![question], details].concat().join("\n");
    // Cancel comes first, as the choice that a stray key makes. An error prompt is the one that VS
    // Code leaves up.
    let options = ["Cancel".to_owned(), action.to_owned()];
    editor
        .prompt(MessageType::ERROR, &message, &options)
        .await
        .is_some_and(|answer| answer == action)
}
