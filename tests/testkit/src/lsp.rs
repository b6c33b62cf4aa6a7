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
use connection::Connection;
pub use editor::Editor;

/// A client of a running language server, which is killed when the client is dropped.
///
/// Methods take each file as a path relative to the project's root.
pub struct LspClient {
    server: Child,
    connection: Arc<Connection>,
    log: NamedTempFile,
    editor: Editor,
    root: PathBuf,
    buffers: BTreeMap<PathBuf, Buffer>,
    last_id: u64,
    /// How many messages had arrived at the last call of [`Self::clear_received`].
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
        client.initialize(json!({
            "rootUri": root,
            "workspaceFolders": folders,
            "initializationOptions": settings,
        }));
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
        LspClient {
            server,
            connection,
            log,
            editor,
            root: root.to_owned(),
            buffers: BTreeMap::new(),
            last_id: 0,
            cleared: 0,
            initialized: Value::Null,
        }
    }

    /// Sends `initialize` and `initialized`. The capabilities default to the editor's.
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

    /// Sends these bytes as the body of a message, even if they are not valid JSON.
    pub fn send_raw(&self, body: &[u8]) {
        self.connection.send_body(body);
    }

    /// Sends a request that must succeed, and returns its result.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send_request(method, params);
        match self.response(id) {
            Ok(result) => result,
            Err(error) => self.fail(&format!("{method} failed: {error}")),
        }
    }

    /// Sends a request without waiting, and returns the id to pass to [`Self::response`].
    pub fn send_request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.connection.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    /// Waits for the response with this id, and returns its result or its error.
    #[track_caller]
    pub fn response(&self, id: u64) -> Result<Value, Value> {
        let is_reply = |message: &&Value| message["id"] == id && message.get("method").is_none();
        let reply = self
            .wait(&format!("reply {id}"), |received| received.iter().rev().find(is_reply).cloned());
        match reply.get("error") {
            Some(error) => Err(error.clone()),
            None => Ok(reply["result"].clone()),
        }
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

    /// Answers each later prompt with the action whose title starts with `title`. A prompt is
    /// dismissed if it has no such action, or if this was never called.
    pub fn answer_prompts(&self, title: &str) {
        let mut state = self.connection.state();
        state.prompt_answer = Some(title.to_owned());
        state.held_method = None;
    }

    /// Leaves each later request of this method open until [`Self::reply`] answers it.
    pub fn hold(&self, method: &str) {
        self.connection.state().held_method = Some(method.to_owned());
    }

    /// Answers the server's latest request of this method.
    #[track_caller]
    pub fn reply(&self, method: &str, result: Value) {
        let id = self.wait(method, |received| {
            let request = received.iter().rfind(|message| message["method"] == method)?;
            Some(request["id"].clone())
        });
        self.connection.send(json!({ "id": id, "result": result }));
    }

    /// Waits until `find` returns a value. It is called with all messages that the server has sent.
    #[track_caller]
    pub fn wait<T>(&self, what: &str, mut find: impl FnMut(&[Value]) -> Option<T>) -> T {
        match self.connection.wait(|state| find(&state.received)) {
            Some(found) => found,
            None => self.fail(&format!("gave up waiting for {what}")),
        }
    }

    /// Waits for a notification or request of this method whose parameters satisfy `accept`, and
    /// returns them.
    #[track_caller]
    pub fn wait_for(&self, method: &str, accept: impl Fn(&Value) -> bool) -> Value {
        self.wait(method, |received| {
            params_of(&received[self.cleared..], method).find(|params| accept(params)).cloned()
        })
    }

    /// Waits for a `window/showMessage` that contains `part`, and returns its text.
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

    /// Returns the parameters of every notification or request of this method since
    /// [`Self::clear_received`].
    pub fn received(&self, method: &str) -> Vec<Value> {
        params_of(&self.connection.state().received[self.cleared..], method).cloned().collect()
    }

    /// Hides all messages so far from [`Self::wait_for`], [`Self::wait_for_message`] and
    /// [`Self::received`].
    pub fn clear_received(&mut self) {
        self.cleared = self.connection.state().received.len();
    }

    /// Waits until the file's latest diagnostics are for its current text, and satisfy `accept`.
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
            let diagnostics = latest["diagnostics"].as_array()?;
            if is_current && accept(diagnostics) { Some(diagnostics.clone()) } else { None }
        })
    }

    #[track_caller]
    pub fn wait_for_finding(&self, file: impl AsRef<Path>, code: &str) -> Value {
        let findings = self.wait_for_diagnostics(file, |findings| {
            findings.iter().any(|finding| finding["code"] == code)
        });
        findings.into_iter().find(|finding| finding["code"] == code).unwrap()
    }

    #[track_caller]
    pub fn wait_for_no_finding(&self, file: impl AsRef<Path>, code: &str) {
        self.wait_for_diagnostics(file, |findings| {
            findings.iter().all(|finding| finding["code"] != code)
        });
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

    /// Quits as an editor does, and returns the exit status.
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
