//! The way to the client, from any thread. Everything is sent in the order of the calls, and none
//! of them blocks.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::{Notify, mpsc, oneshot};
use tower_lsp::Client;
use tower_lsp::lsp_types::notification::{Notification, ShowMessage};
use tower_lsp::lsp_types::request::{
    CodeLensRefresh, InlayHintRefreshRequest, Request, ShowDocument, ShowMessageRequest,
};
use tower_lsp::lsp_types::{
    ClientCapabilities, MessageActionItem, MessageType, ShowDocumentParams, ShowMessageParams,
    ShowMessageRequestParams, Url,
};

/// Neovim may paint the old hint if a redraw comes between a refresh and its reply. A second
/// refresh mends that.
const SECOND_REFRESH_DELAY: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct Editor {
    client: Client,
    queue: mpsc::UnboundedSender<BoxFuture<'static, ()>>,
    stale_hints: Arc<Notify>,
    pub capabilities: Arc<ClientCapabilities>,
}

impl Editor {
    pub fn new(client: Client, capabilities: ClientCapabilities) -> Editor {
        let (queue, mut queued) = mpsc::unbounded_channel::<BoxFuture<'static, ()>>();
        tokio::spawn(async move {
            while let Some(send) = queued.recv().await {
                send.await;
            }
        });
        let editor = Editor {
            client,
            queue,
            stale_hints: Arc::default(),
            capabilities: Arc::new(capabilities),
        };
        tokio::spawn(editor.clone().keep_refreshing());
        editor
    }

    pub fn notify<N: Notification<Params: Send> + 'static>(&self, params: N::Params) {
        let client = self.client.clone();
        _ = self.queue.send(async move { client.send_notification::<N>(params).await }.boxed());
    }

    /// `None` if the client refuses. The request is sent at once, and the future may be dropped at
    /// any time: tower-lsp panics on a reply to a request of its own that was dropped, so that one
    /// has its own task.
    pub fn request<R>(&self, params: R::Params) -> impl Future<Output = Option<R::Result>> + use<R>
    where
        R: Request<Params: Send, Result: Send> + 'static,
    {
        let (client, (reply, answer)) = (self.client.clone(), oneshot::channel());
        self.spawn(async move { _ = reply.send(client.send_request::<R>(params).await.ok()) });
        answer.map(|answer| answer.ok().flatten())
    }

    /// As one line: Helix drops line breaks, and Neovim stops for a key press.
    pub fn message(&self, kind: MessageType, text: &str) {
        let message = format!("kubetf: {}", text.split_whitespace().collect::<Vec<_>>().join(" "));
        self.notify::<ShowMessage>(ShowMessageParams { typ: kind, message });
    }

    pub fn can_prompt(&self) -> bool {
        self.capabilities.window.as_ref().is_some_and(|window| window.show_message.is_some())
    }

    /// The option that the user took. `None` if they took none, or the client cannot ask.
    pub async fn prompt(
        &self,
        kind: MessageType,
        question: &str,
        options: &[String],
    ) -> Option<String> {
        let items = options
            .iter()
            .map(|title| MessageActionItem { title: title.clone(), properties: [].into() });
        let params = ShowMessageRequestParams {
            typ: kind,
            message: question.into(),
            actions: Some(items.collect()),
        };
        let chosen = self.request::<ShowMessageRequest>(params).await??.title;
        options.contains(&chosen).then_some(chosen)
    }

    /// Opens a file, or else says where it is. It is tried on every client, since Helix can but
    /// does not say so.
    pub fn show_document(&self, path: &Path) -> Option<Url> {
        let uri = Url::from_file_path(path).ok()?;
        let params = ShowDocumentParams {
            uri: uri.clone(),
            external: None,
            take_focus: Some(true),
            selection: None,
        };
        let (shown, editor, path) =
            (self.request::<ShowDocument>(params), self.clone(), path.to_owned());
        self.spawn(async move {
            if !shown.await.is_some_and(|result| result.success) {
                editor.message(MessageType::INFO, &format!("written to {}", path.display()));
            }
        });
        Some(uri)
    }

    /// Where it cannot, a hint that holds a live value would go stale unseen.
    pub fn can_refresh_hints(&self) -> bool {
        let hints = self
            .capabilities
            .workspace
            .as_ref()
            .and_then(|workspace| workspace.inlay_hint.as_ref());
        hints.is_some_and(|hints| hints.refresh_support == Some(true))
    }

    /// Has the client ask again for hints and lenses, soon and not too often.
    pub fn refresh_hints(&self) {
        self.stale_hints.notify_one();
    }

    /// Starts a task after all that is queued has been sent.
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        _ = self.queue.send(async move { drop(tokio::spawn(task)) }.boxed());
    }

    async fn keep_refreshing(self) {
        let lenses =
            self.capabilities.workspace.as_ref().and_then(|workspace| workspace.code_lens.as_ref());
        let refresh = || {
            if self.can_refresh_hints() {
                drop(self.request::<InlayHintRefreshRequest>(()));
            }
            if lenses.is_some_and(|lenses| lenses.refresh_support == Some(true)) {
                drop(self.request::<CodeLensRefresh>(()));
            }
        };
        self.stale_hints.notified().await;
        loop {
            refresh();
            tokio::time::sleep(SECOND_REFRESH_DELAY).await;
            if self.stale_hints.notified().now_or_never().is_none() {
                refresh();
                self.stale_hints.notified().await;
            }
        }
    }
}
