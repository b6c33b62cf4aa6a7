//! The protocol's methods. Each hands its work to the worker before it first waits, which keeps
//! them in order.

use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::runtime::Handle;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::request::WorkspaceConfiguration;
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use super::documents::path_of;
use super::editor::Editor;
use super::session::Session;
use super::settings::{self, SettingsLayers};
use super::text::Encoding;
use super::worker::Worker;
use super::{actions, commands, editing, jobs};
use kubetf_jobs::Jobs;
use kubetf_repository::settings::Settings;

/// After this a client that does not answer is taken to have no more settings.
const SETTINGS_DEADLINE: Duration = Duration::from_secs(2);

pub struct Server {
    client: Client,
    flags: Settings,
    jobs: Arc<Jobs>,
    link: OnceLock<ServerHandle>,
    first_section: OnceLock<mpsc::Sender<Map<String, Value>>>,
}

/// What a handler or a job works with: the session on one side, and the client on the other.
#[derive(Clone)]
pub struct ServerHandle {
    pub worker: Worker,
    pub editor: Editor,
    pub jobs: Arc<Jobs>,
}

impl Server {
    pub fn new(client: Client, flags: Settings, jobs: Arc<Jobs>) -> Server {
        Server { client, flags, jobs, link: OnceLock::new(), first_section: OnceLock::new() }
    }

    pub fn link(&self) -> &ServerHandle {
        self.link.get().expect("tower-lsp passes nothing on before `initialize` has succeeded")
    }

    pub async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        jobs::cancel_progress(self.link(), &params);
    }

    fn tell(&self, change: impl FnOnce(&mut Session) + Send + 'static) {
        self.link().worker.tell(change);
    }

    async fn ask_for_settings(&self) {
        let editor = &self.link().editor;
        if !can_be_asked_for_settings(&editor.capabilities) {
            return;
        }
        let items =
            vec![ConfigurationItem { scope_uri: None, section: Some(settings::SECTION.into()) }];
        let sections =
            editor.request::<WorkspaceConfiguration>(ConfigurationParams { items }).await;
        let section = sections.iter().flatten().find_map(settings::ours).unwrap_or_default();
        self.first_section.get().inspect(|waiting| _ = waiting.send(section.clone()));
        self.tell(move |session| session.configure(section));
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let listed = params.workspace_folders.iter().flatten().map(|folder| &folder.uri);
        let folders = listed.chain(&params.root_uri).filter_map(path_of).collect();
        let layers = SettingsLayers {
            flags: self.flags.clone(),
            initial: params
                .initialization_options
                .as_ref()
                .and_then(settings::ours)
                .unwrap_or_default(),
            section: Default::default(),
        };
        let capabilities = capabilities(&params.capabilities);
        let patience = if can_be_asked_for_settings(&params.capabilities) {
            SETTINGS_DEADLINE
        } else {
            Duration::ZERO
        };
        let (first_section, sections) = mpsc::channel();
        _ = self.first_section.set(first_section);
        let editor = Editor::new(self.client.clone(), params.capabilities);
        let (its_editor, jobs, runtime) = (editor.clone(), self.jobs.clone(), Handle::current());
        let worker = Worker::start(move |worker| {
            // Nothing is analysed until the client has been asked: its section may say `offline`,
            // or name a cluster.
            let section = sections.recv_timeout(patience).unwrap_or_default();
            Session::new(
                its_editor,
                worker,
                jobs,
                folders,
                SettingsLayers { section, ..layers },
                runtime,
            )
        });
        let worker =
            worker.map_err(|error| commands::failure(format!("cannot start a thread: {error}")))?;
        worker.tell(Session::apply_settings);
        self.link
            .set(ServerHandle { worker, editor, jobs: self.jobs.clone() })
            .map_err(|_| Error::invalid_request())?;
        let server_info =
            ServerInfo { name: "kubetf".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
        Ok(InitializeResult { capabilities, server_info: Some(server_info) })
    }

    async fn initialized(&self, _: InitializedParams) {
        jobs::adopt(self.link());
        self.ask_for_settings().await;
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.tell(move |session| session.open(params.text_document));
        jobs::adopt(self.link());
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.tell(move |session| session.change(params));
    }

    async fn did_save(&self, _: DidSaveTextDocumentParams) {
        self.tell(Session::note_disk_change);
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.tell(move |session| session.close(&params.text_document.uri));
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {
        self.tell(Session::note_disk_change);
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let paths = |folders: &[WorkspaceFolder]| {
            folders.iter().filter_map(|it| path_of(&it.uri)).collect::<Vec<_>>()
        };
        let (added, removed) = (paths(&params.event.added), paths(&params.event.removed));
        self.tell(move |session| session.change_folders(added, &removed));
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        match settings::ours(&params.settings) {
            Some(section) => self.tell(move |session| session.configure(section)),
            None => self.ask_for_settings().await,
        }
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        self.link().worker.ask(move |session| editing::completion(session, &params)).await
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.link()
            .worker
            .ask(move |session| editing::hover(session, &params.text_document_position_params))
            .await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.link().worker.ask(move |session| editing::hints(session, &params)).await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        self.link()
            .worker
            .ask(move |session| editing::lenses(session, &params.text_document.uri))
            .await
    }

    async fn goto_definition(
        &self,
        params: GotoDefinitionParams,
    ) -> Result<Option<GotoDefinitionResponse>> {
        self.link()
            .worker
            .ask(move |session| {
                editing::definitions(session, &params.text_document_position_params)
            })
            .await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        self.link()
            .worker
            .ask(move |session| editing::references(session, &params.text_document_position))
            .await
    }

    async fn symbol(
        &self,
        params: WorkspaceSymbolParams,
    ) -> Result<Option<Vec<SymbolInformation>>> {
        self.link().worker.ask(move |session| editing::symbols(session, &params.query)).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        self.link().worker.ask(move |session| Some(actions::at(session, &params))).await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        commands::execute(self.link(), params).await.map(Some)
    }
}

fn capabilities(client: &ClientCapabilities) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(TextDocumentSyncSaveOptions::Supported(true)),
        ..Default::default()
    };
    let actions =
        CodeActionOptions { code_action_kinds: Some(actions::KINDS.into()), ..Default::default() };
    let folders = WorkspaceFoldersServerCapabilities {
        supported: Some(true),
        change_notifications: Some(OneOf::Left(true)),
    };
    ServerCapabilities {
        position_encoding: Some(Encoding::negotiate(client).kind()),
        text_document_sync: Some(sync.into()),
        code_action_provider: Some(actions.into()),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: commands::names(),
            ..Default::default()
        }),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            file_operations: None,
        }),
        ..editing::capabilities()
    }
}

fn can_be_asked_for_settings(client: &ClientCapabilities) -> bool {
    client.workspace.as_ref().is_some_and(|workspace| workspace.configuration == Some(true))
}
