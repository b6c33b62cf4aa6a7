//! An editor's side of the Language Server Protocol, against the real binary.

mod buffers;
mod connection;
mod editor;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use url::Url;

use crate::process::eventually;
use crate::project::Project;
use crate::tools;
use buffers::Buffer;
use connection::{Connection, PromptPolicy};
pub use editor::Editor;

/// Files are named by their path under the project's root. The server is killed when this is
/// dropped.
pub struct LspClient {
    server: Child,
    connection: Arc<Connection>,
    log: NamedTempFile,
    editor: Editor,
    root: PathBuf,
    buffers: BTreeMap<PathBuf, Buffer>,
    last_id: u64,
    /// How many messages [`Self::clear_received`] has put behind us.
    cleared: usize,
    /// The server's reply to `initialize`.
    pub initialized: Value,
}

impl LspClient {
    /// Starts `kubetf lsp` with the project as its workspace folder, and these settings.
    #[track_caller]
    pub fn start(project: &Project, editor: Editor, settings: Value) -> LspClient {
        let mut client =
            LspClient::spawn(project.command(tools::kubetf()).arg("lsp"), project.root(), editor);
        client.connection.state().settings = settings.clone();
        let root = client.uri("");
        let folders = json!([{ "uri": root, "name": "project" }]);
        client.initialize(json!({ "rootUri": root, "workspaceFolders": folders, "initializationOptions": settings }));
        client
    }

    /// Starts any language server, and sends it nothing.
    pub fn spawn(command: &mut Command, root: &Path, editor: Editor) -> LspClient {
        let log = NamedTempFile::new().unwrap();
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.reopen().unwrap())
            .spawn()
            .unwrap();
        let connection = Connection::connect(
            editor,
            server.stdin.take().unwrap(),
            server.stdout.take().unwrap(),
        );
        let (root, buffers) = (root.to_owned(), BTreeMap::new());
        LspClient {
            server,
            connection,
            log,
            editor,
            root,
            buffers,
            last_id: 0,
            cleared: 0,
            initialized: Value::Null,
        }
    }

    /// Shakes hands with these parameters, and the editor's capabilities unless they hold others.
    #[track_caller]
    pub fn initialize(&mut self, mut params: Value) {
        params["clientInfo"] = json!({ "name": self.editor.name() });
        if params.get("capabilities").is_none() {
            params["capabilities"] = self.editor.capabilities();
        }
        self.initialized = self.request("initialize", params);
        self.notify("initialized", json!({}));
    }

    pub fn configure(&mut self, settings: Value) {
        self.connection.state().settings = settings.clone();
        self.notify(
            "workspace/didChangeConfiguration",
            json!({ "settings": { "kubetf": settings } }),
        );
    }

    pub fn uri(&self, file: impl AsRef<Path>) -> String {
        Url::from_file_path(self.root.join(file).components().as_path()).unwrap().into()
    }

    /// The file that a `file:` URI in a message names.
    #[track_caller]
    pub fn path_of(uri: &Value) -> PathBuf {
        Url::parse(uri.as_str().expect("a URI")).unwrap().to_file_path().unwrap()
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.connection.send(json!({ "method": method, "params": params }));
    }

    /// Frames and sends these bytes, whatever they are.
    pub fn send_raw(&self, body: &[u8]) {
        self.connection.send_body(body);
    }

    /// The result of a request that must succeed.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send_request(method, params);
        match self.response(id) {
            Ok(result) => result,
            Err(error) => self.fail(&format!("{method} failed: {error}")),
        }
    }

    /// Gives the id to pass to [`Self::response`].
    pub fn send_request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.connection.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    /// The result or the error.
    #[track_caller]
    pub fn response(&self, id: u64) -> Result<Value, Value> {
        let is_reply = |message: &&Value| message["id"] == id && message.get("method").is_none();
        let reply = self
            .wait(&format!("reply {id}"), |received| received.iter().rev().find(is_reply).cloned());
        reply.get("error").map_or_else(|| Ok(reply["result"].clone()), |error| Err(error.clone()))
    }

    /// Runs a command with one argument, or with none if that is null.
    #[track_caller]
    pub fn execute(&mut self, command: &str, argument: Value) -> Result<Value, Value> {
        let arguments = if argument.is_null() { vec![] } else { vec![argument] };
        let id = self.send_request(
            "workspace/executeCommand",
            json!({ "command": command, "arguments": arguments }),
        );
        self.response(id)
    }

    /// From now on prompts get the action whose title starts with this. At first, and without one,
    /// they are dismissed.
    pub fn answer_prompts(&self, title: &str) {
        self.connection.state().prompt_policy = PromptPolicy::Choose(title.to_owned());
    }

    /// From now on prompts stay open, until [`Self::reply`].
    pub fn hold_prompts(&self) {
        self.connection.state().prompt_policy = PromptPolicy::LeaveOpen;
    }

    /// Answers the server's latest request of this method.
    #[track_caller]
    pub fn reply(&self, method: &str, result: Value) {
        let id = self.wait(method, |received| {
            Some(received.iter().rfind(|it| it["method"] == method)?["id"].clone())
        });
        self.connection.send(json!({ "id": id, "result": result }));
    }

    /// Waits until `find` gives something for all the messages that the server has sent.
    #[track_caller]
    pub fn wait<T>(&self, what: &str, mut find: impl FnMut(&[Value]) -> Option<T>) -> T {
        match self.connection.wait(|state| find(&state.received)) {
            Some(found) => found,
            None => self.fail(&format!("gave up waiting for {what}")),
        }
    }

    /// The parameters of the first accepted notification or request of this method since
    /// [`Self::clear_received`].
    #[track_caller]
    pub fn wait_for(&self, method: &str, accept: impl Fn(&Value) -> bool) -> Value {
        self.wait(method, |received| {
            params_of(&received[self.cleared..], method).find(|it| accept(it)).cloned()
        })
    }

    /// The first `window/showMessage` since [`Self::clear_received`] that holds this text.
    #[track_caller]
    pub fn wait_for_message(&self, part: &str) -> String {
        self.wait(&format!("a message with {part:?}"), |received| {
            let shown = params_of(&received[self.cleared..], "window/showMessage");
            shown
                .filter_map(|params| params["message"].as_str())
                .find(|text| text.contains(part))
                .map(str::to_owned)
        })
    }

    /// The parameters of every notification or request of this method since [`Self::clear_received`].
    pub fn received(&self, method: &str) -> Vec<Value> {
        params_of(&self.connection.state().received[self.cleared..], method).cloned().collect()
    }

    pub fn clear_received(&mut self) {
        self.cleared = self.connection.state().received.len();
    }

    /// Waits until the file's latest diagnostics are for its current text, and are accepted.
    #[track_caller]
    pub fn wait_for_diagnostics(
        &self,
        file: impl AsRef<Path>,
        accept: impl Fn(&[Value]) -> bool,
    ) -> Vec<Value> {
        let uri = self.uri(&file);
        let version = self.buffers.get(&self.root.join(&file)).map_or(0, |buffer| buffer.version);
        self.wait(&format!("diagnostics of {}", file.as_ref().display()), |received| {
            let latest = params_of(received, "textDocument/publishDiagnostics")
                .rfind(|params| params["uri"] == uri)?;
            let is_current =
                latest["version"].as_u64().is_none_or(|published| published >= version);
            latest["diagnostics"].as_array().filter(|all| is_current && accept(all)).cloned()
        })
    }

    #[track_caller]
    pub fn wait_for_finding(&self, file: impl AsRef<Path>, code: &str) -> Value {
        let all = self.wait_for_diagnostics(file, |all| all.iter().any(|it| it["code"] == code));
        all.into_iter().find(|it| it["code"] == code).unwrap()
    }

    #[track_caller]
    pub fn wait_for_no_finding(&self, file: impl AsRef<Path>, code: &str) {
        self.wait_for_diagnostics(file, |all| all.iter().all(|it| it["code"] != code));
    }

    /// Everything that the server has sent, one message a line.
    pub fn transcript(&self) -> String {
        self.connection.state().received.iter().map(|message| format!("{message}\n")).collect()
    }

    pub fn stderr(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    /// Quits as an editor does, and gives the exit status.
    #[track_caller]
    pub fn shutdown(&mut self) -> Option<i32> {
        self.request("shutdown", Value::Null);
        self.notify("exit", Value::Null);
        self.wait_for_exit()
    }

    pub fn close_input(&self) {
        self.connection.close();
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> Option<i32> {
        eventually("the server to exit", || self.server.try_wait().unwrap()).code()
    }

    pub fn kill(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
        self.connection.close();
    }

    #[track_caller]
    fn fail(&self, problem: &str) -> ! {
        let transcript = self.transcript();
        let recent: Vec<_> =
            transcript.lines().rev().take(12).map(|line| format!("{line:.1500}")).collect();
        panic!(
            "{problem}\nthe server's last messages, newest first:\n{}\nstderr:\n{}",
            recent.join("\n"),
            self.stderr()
        )
    }
}

impl Drop for LspClient {
    fn drop(&mut self) {
        self.kill();
    }
}

fn params_of<'a>(
    messages: &'a [Value],
    method: &'a str,
) -> impl DoubleEndedIterator<Item = &'a Value> {
    messages
        .iter()
        .filter(move |message| message["method"] == method)
        .map(|message| &message["params"])
}
