//! The way to the client, from any thread. Everything is sent in the order of the calls, and none
//! of them blocks.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::{Notify, mpsc, oneshot};
use tower_lsp::lsp_types::notification::{Notification, ShowMessage};
use tower_lsp::lsp_types::request::{
    CodeLensRefresh, InlayHintRefreshRequest, Request, ShowDocument, ShowMessageRequest,
};
use tower_lsp::lsp_types::{
    ClientCapabilities, MessageActionItem, MessageType, ShowDocumentParams, ShowMessageParams,
    ShowMessageRequestParams, Url,
};

use crate::text::Encoding;

/// Neovim may paint the old hint if a redraw comes between a refresh and its reply. A second
/// refresh corrects that.
const SECOND_REFRESH_DELAY: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct Client {
    inner: tower_lsp::Client,
    queue: mpsc::UnboundedSender<BoxFuture<'static, ()>>,
    stale_hints: Arc<Notify>,
    pub supports: Support,
}

/// The part of the client's capabilities that the server acts on.
#[derive(Clone, Copy)]
pub struct Support {
    pub encoding: Encoding,
    /// The server can ask the client for its settings.
    pub configuration: bool,
    pub versioned_edits: bool,
    pub snippets: bool,
    /// Without this, a hint that holds a live value would go stale unseen.
    pub hint_refresh: bool,
    lens_refresh: bool,
    pub prompts: bool,
    pub progress: bool,
    /// The client has a dialog of its own for `kubetf/confirm`.
    pub confirm_dialog: bool,
    /// The client shows the button of a `kubetf/message`.
    pub buttons: bool,
}

impl Support {
    pub fn can_confirm(self) -> bool {
        self.prompts || self.confirm_dialog
    }

    pub fn of(capabilities: &ClientCapabilities) -> Support {
        let workspace = capabilities.workspace.clone().unwrap_or_default();
        let window = capabilities.window.clone().unwrap_or_default();
        let completion_item = capabilities
            .text_document
            .as_ref()
            .and_then(|document| document.completion.as_ref()?.completion_item.as_ref());
        let experimental = capabilities.experimental.as_ref();
        Support {
            encoding: Encoding::negotiate(capabilities),
            configuration: workspace.configuration == Some(true),
            versioned_edits: workspace.workspace_edit.and_then(|edit| edit.document_changes)
                == Some(true),
            snippets: completion_item.and_then(|item| item.snippet_support) == Some(true),
            hint_refresh: workspace.inlay_hint.and_then(|hint| hint.refresh_support) == Some(true),
            lens_refresh: workspace.code_lens.and_then(|lens| lens.refresh_support) == Some(true),
            prompts: window.show_message.is_some(),
            progress: window.work_done_progress == Some(true),
            confirm_dialog: experimental.is_some_and(|offered| offered["kubetfConfirm"] == true),
            buttons: experimental.is_some_and(|offered| offered["kubetfButtons"] == true),
        }
    }
}

impl Client {
    pub fn new(inner: tower_lsp::Client, supports: Support) -> Client {
        let (queue, mut queued) = mpsc::unbounded_channel::<BoxFuture<'static, ()>>();
        tokio::spawn(async move {
            while let Some(send) = queued.recv().await {
                send.await;
            }
        });

        let client = Client { inner, queue, stale_hints: Arc::default(), supports };
        tokio::spawn(client.clone().keep_hints_fresh());
        client
    }

    pub fn notify<N: Notification<Params: Send> + 'static>(&self, params: N::Params) {
        let inner = self.inner.clone();
        _ = self.queue.send(async move { inner.send_notification::<N>(params).await }.boxed());
    }

    /// Sends a request at once. The future gives `None` if the client answers with an error.
    ///
    /// The future may be dropped at any time. tower-lsp panics on the reply to a request whose
    /// future was dropped, so a task of its own holds that one.
    pub fn request<R>(&self, params: R::Params) -> impl Future<Output = Option<R::Result>> + use<R>
    where
        R: Request<Params: Send, Result: Send> + 'static,
    {
        let inner = self.inner.clone();
        let (sender, receiver) = oneshot::channel();
        self.spawn_in_order(async move {
            _ = sender.send(inner.send_request::<R>(params).await.ok());
        });
        receiver.map(|answer| answer.ok().flatten())
    }

    pub fn show_message(&self, kind: MessageType, text: &str) {
        self.notify::<ShowMessage>(ShowMessageParams { typ: kind, message: one_line(text) });
    }

    pub fn show_info(&self, text: &str) {
        self.show_message(MessageType::INFO, text);
    }

    pub fn show_error(&self, text: &str) {
        self.show_message(MessageType::ERROR, text);
    }

    /// Returns the option that the user took, or `None` if they took none or the client cannot ask.
    pub async fn prompt(
        &self,
        kind: MessageType,
        question: &str,
        options: &[String],
    ) -> Option<String> {
        let actions = options
            .iter()
            .map(|title| MessageActionItem { title: title.clone(), properties: [].into() })
            .collect();
        let params = ShowMessageRequestParams {
            typ: kind,
            message: question.into(),
            actions: Some(actions),
        };
        let chosen = self.request::<ShowMessageRequest>(params).await??;
        options.iter().find(|option| **option == chosen.title).cloned()
    }

    /// Has the user pick one of some names, and returns its position. The current one is marked.
    pub async fn pick(
        &self,
        question: &str,
        names: &[String],
        current: Option<&str>,
    ) -> Option<usize> {
        if !self.supports.prompts {
            return None;
        }
        let titles = marked(names, current);
        let chosen = self.prompt(MessageType::INFO, question, &titles).await?;
        titles.iter().position(|title| *title == chosen)
    }

    /// Opens a file, or else says where it is. This is tried on every client, since Helix can do it
    /// but does not say so.
    pub fn show_document(&self, path: &Path) -> Option<Url> {
        let uri = Url::from_file_path(path).ok()?;
        let shown = self.request::<ShowDocument>(ShowDocumentParams {
            uri: uri.clone(),
            external: None,
            take_focus: Some(true),
            selection: None,
        });

        let client = self.clone();
        let fallback = format!("written to {}", path.display());
        self.spawn_in_order(async move {
            if !shown.await.is_some_and(|result| result.success) {
                client.show_info(&fallback);
            }
        });
        Some(uri)
    }

    /// Has the client ask again for hints and lenses, soon and not too often.
    pub fn refresh_hints(&self) {
        self.stale_hints.notify_one();
    }

    /// Starts a task once all that is queued has been sent.
    fn spawn_in_order(&self, task: impl Future<Output = ()> + Send + 'static) {
        _ = self.queue.send(async move { drop(tokio::spawn(task)) }.boxed());
    }

    async fn keep_hints_fresh(self) {
        self.stale_hints.notified().await;
        loop {
            self.send_refresh();
            tokio::time::sleep(SECOND_REFRESH_DELAY).await;

            let is_stale_again = self.stale_hints.notified().now_or_never().is_some();
            if !is_stale_again {
                self.send_refresh();
                self.stale_hints.notified().await;
            }
        }
    }

    fn send_refresh(&self) {
        if self.supports.hint_refresh {
            drop(self.request::<InlayHintRefreshRequest>(()));
        }
        if self.supports.lens_refresh {
            drop(self.request::<CodeLensRefresh>(()));
        }
    }
}

/// A message is one line, since Helix drops line breaks and Neovim stops for a key press.
pub fn one_line(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    format!("kubetf: {}", words.join(" "))
}

/// Adds "(current)" to the name that is.
pub fn marked(names: &[String], current: Option<&str>) -> Vec<String> {
    let mut titles = names.to_vec();
    if let Some(title) = titles.iter_mut().find(|name| Some(name.as_str()) == current) {
        title.push_str(" (current)");
    }
    titles
}
