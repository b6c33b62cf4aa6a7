//! The protocol's methods. Each hands its work to the worker before it first waits, which keeps
//! them in order.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use kubetf_jobs::Jobs;
use kubetf_repository::files::{FileCache, FileWatcher};
use kubetf_repository::{Repository, Settings};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tower_lsp::LanguageServer;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::request::WorkspaceConfiguration;
use tower_lsp::lsp_types::*;

use crate::client::{Client, Support};
use crate::handle::{ServerHandle, request_failed};
use crate::session::Session;
use crate::settings::{self, Section, SettingsLayers};
use crate::uri::path_of;
use crate::views::{self, ObjectParams, UnitParams};
use crate::worker::Worker;
use crate::{code_actions, command_names, commands, completion, ide, jobs, rename};

/// A client that has not sent its settings within this time is taken to have none.
const SETTINGS_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Server {
    client: tower_lsp::Client,
    flags: Settings,
    jobs: Arc<Jobs>,
    handle: OnceLock<ServerHandle>,
    /// The worker waits on this for the client's settings before it starts.
    first_section: OnceLock<mpsc::Sender<Section>>,
    /// How often the client has sent its settings, or has been asked for them.
    section_count: AtomicU64,
}

impl Server {
    pub fn new(client: tower_lsp::Client, flags: Settings, jobs: Arc<Jobs>) -> Server {
        Server {
            client,
            flags,
            jobs,
            handle: OnceLock::new(),
            first_section: OnceLock::new(),
            section_count: AtomicU64::new(0),
        }
    }

    pub async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        jobs::cancel_from_progress_bar(self.handle(), &params.token);
    }

    pub async fn did_focus(&self, params: TextDocumentIdentifier) {
        self.send(move |session| session.focus(&params.uri));
    }

    /// The reply is `null` if there is no unit.
    pub async fn status(&self, params: UnitParams) -> Result<Value> {
        if let Some(uri) = &params.uri {
            self.work_in(uri);
        }
        self.query(move |session| json!(views::status(session, params.uri.as_ref()).ok())).await
    }

    /// The reply is `null` if there is no unit.
    pub async fn objects(&self, params: UnitParams) -> Result<Value> {
        self.query(move |session| views::objects(session, params.uri.as_ref()).unwrap_or_default())
            .await
    }

    pub async fn object_yaml(&self, params: ObjectParams) -> Result<Value> {
        let yaml = self.handle().in_session(move |session| views::object_yaml(session, &params));
        yaml.await.map_err(request_failed)
    }

    fn handle(&self) -> &ServerHandle {
        self.handle.get().expect("tower-lsp passes nothing on before `initialize` has succeeded")
    }

    fn send(&self, change: impl FnOnce(&mut Session) + Send + 'static) {
        self.handle().worker.send(change);
    }

    fn work_in(&self, uri: &Url) {
        let uri = uri.clone();
        self.send(move |session| session.work_in(&uri));
    }

    async fn query<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Result<T> {
        self.handle().worker.query(query).await
    }

    fn start_worker(&self, client: Client, params: &InitializeParams) -> std::io::Result<Worker> {
        let mut folders = paths_of(params.workspace_folders.as_deref().unwrap_or_default());
        folders.extend(params.root_uri.as_ref().and_then(path_of));
        let options = params.initialization_options.as_ref().and_then(settings::section_in);
        let flags = self.flags.clone();
        let jobs = self.jobs.clone();
        let runtime = Handle::current();

        let (sender, sections) = mpsc::channel();
        _ = self.first_section.set(sender);
        let timeout = if client.supports.configuration { SETTINGS_TIMEOUT } else { Duration::ZERO };

        Worker::start(move |worker| {
            // Nothing is analysed until the client has been asked, since its settings may say
            // `offline` or name a cluster.
            let start = Instant::now();
            let section = sections.recv_timeout(timeout).unwrap_or_default();
            tracing::info!(took = ?start.elapsed(), "waited for the editor's settings");

            let files = FileCache::watched(watch_files(worker.clone(), &client));
            let repository = Repository::for_editor(flags.clone(), files, runtime, move || {
                worker.send(Session::schedule_update);
            });
            let initialization_options = options.unwrap_or_default();
            let settings =
                SettingsLayers { flags, initialization_options, section, section_number: 0 };
            Session::new(client, repository, jobs, folders, settings)
        })
    }

    async fn ask_for_settings(&self) {
        let client = &self.handle().client;
        if !client.supports.configuration {
            return;
        }
        let item =
            ConfigurationItem { scope_uri: None, section: Some(settings::SECTION_NAME.into()) };
        let params = ConfigurationParams { items: vec![item] };
        let number = self.next_section_number();
        let answers = client.request::<WorkspaceConfiguration>(params).await;
        let section =
            answers.map(|all| all.iter().find_map(settings::section_in).unwrap_or_default());

        if let Some(first_section) = self.first_section.get() {
            _ = first_section.send(section.clone().unwrap_or_default());
        }
        // A request that has failed must not unset `offline` or `restricted`.
        if let Some(section) = section {
            self.send(move |session| session.configure(section, number));
        }
    }

    fn next_section_number(&self) -> u64 {
        self.section_count.fetch_add(1, Ordering::Relaxed)
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let supports = Support::of(&params.capabilities);
        let client = Client::new(self.client.clone(), supports);
        let worker = self
            .start_worker(client.clone(), &params)
            .map_err(|error| request_failed(anyhow!("cannot start a thread: {error}")))?;
        worker.send(Session::apply_settings);

        let handle = ServerHandle { worker, client, jobs: self.jobs.clone() };
        self.handle.set(handle).map_err(|_| Error::invalid_request())?;

        let server_info =
            ServerInfo { name: "kubetf".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
        Ok(InitializeResult {
            capabilities: capabilities(supports),
            server_info: Some(server_info),
        })
    }

    async fn initialized(&self, _: InitializedParams) {
        jobs::adopt_earlier_jobs(self.handle());
        self.ask_for_settings().await;
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.send(move |session| session.open(params.text_document));
        jobs::adopt_earlier_jobs(self.handle());
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.handle().worker.send_edit(params);
    }

    async fn did_save(&self, _: DidSaveTextDocumentParams) {
        self.send(Session::schedule_disk_read);
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.send(move |session| session.close(&params.text_document.uri));
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {
        self.send(Session::schedule_disk_read);
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let added = paths_of(&params.event.added);
        let removed = paths_of(&params.event.removed);
        self.send(move |session| session.change_folders(added, &removed));
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        match settings::section_in(&params.settings) {
            Some(section) => {
                let number = self.next_section_number();
                self.send(move |session| session.configure(section, number));
            }
            None => self.ask_for_settings().await,
        }
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        completion::complete(&self.handle().worker, params).await
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.work_in(&params.text_document_position_params.text_document.uri);
        self.query(move |session| ide::hover(session, &params.text_document_position_params)).await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.query(move |session| ide::inlay_hints(session, &params)).await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        self.query(move |session| ide::code_lenses(session, &params.text_document.uri)).await
    }

    async fn goto_definition(
        &self,
        params: GotoDefinitionParams,
    ) -> Result<Option<GotoDefinitionResponse>> {
        let position = params.text_document_position_params;
        self.work_in(&position.text_document.uri);
        self.query(move |session| ide::definitions(session, &position)).await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        self.query(move |session| ide::references(session, &params.text_document_position)).await
    }

    async fn symbol(
        &self,
        params: WorkspaceSymbolParams,
    ) -> Result<Option<Vec<SymbolInformation>>> {
        self.query(move |session| ide::workspace_symbols(session, &params.query)).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        self.work_in(&params.text_document.uri);
        code_actions::available(&self.handle().worker, params).await.map(Some)
    }

    async fn prepare_rename(
        &self,
        params: TextDocumentPositionParams,
    ) -> Result<Option<PrepareRenameResponse>> {
        self.work_in(&params.text_document.uri);
        self.query(move |session| rename::prepare(session, &params)).await
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        self.work_in(&params.text_document_position.text_document.uri);
        rename::rename(self.handle(), params).await.map(Some).map_err(request_failed)
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        commands::execute(self.handle(), params).await.map(Some)
    }
}

fn capabilities(client: Support) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(TextDocumentSyncSaveOptions::Supported(true)),
        ..Default::default()
    };
    let code_actions = CodeActionOptions {
        code_action_kinds: Some(code_actions::KINDS.into()),
        ..Default::default()
    };
    let folders = WorkspaceFoldersServerCapabilities {
        supported: Some(true),
        change_notifications: Some(OneOf::Left(true)),
    };

    ServerCapabilities {
        position_encoding: Some(client.encoding.kind()),
        text_document_sync: Some(sync.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(completion::TRIGGER_CHARACTERS.map(String::from).into()),
            ..Default::default()
        }),
        hover_provider: Some(true.into()),
        inlay_hint_provider: Some(OneOf::Left(true)),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: None }),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        rename_provider: Some(OneOf::Right(RenameOptions {
            prepare_provider: Some(true),
            work_done_progress_options: Default::default(),
        })),
        code_action_provider: Some(code_actions.into()),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: command_names::ALL.map(String::from).into(),
            ..Default::default()
        }),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            file_operations: None,
        }),
        ..Default::default()
    }
}

fn watch_files(worker: Worker, client: &Client) -> Option<FileWatcher> {
    match FileWatcher::new(move || worker.send(Session::schedule_disk_read)) {
        Ok(watcher) => Some(watcher),
        Err(error) => {
            let warning = format!("changes outside the editor will be missed: {error}");
            client.show_message(MessageType::WARNING, &warning);
            None
        }
    }
}

fn paths_of(folders: &[WorkspaceFolder]) -> Vec<PathBuf> {
    folders.iter().filter_map(|folder| path_of(&folder.uri)).collect()
}
