//! The connection to the server. It frames messages, records those that the server sends, and
//! answers the server's requests as the editor would.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};

use serde_json::{Value, json};

use super::Editor;
use crate::process::WAIT_TIMEOUT;

pub(super) struct Connection {
    editor: Editor,
    /// Sending `None` closes the server's input.
    sender: mpsc::Sender<Option<Vec<u8>>>,
    state: Mutex<ClientState>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct ClientState {
    pub received: Vec<Value>,
    pub ended: bool,
    pub settings: Value,
    /// The start of the title of the action that the user takes. With none, prompts are dismissed.
    pub prompt_answer: Option<String>,
    /// Requests of this method are left for the test to answer.
    pub held_method: Option<String>,
}

impl Connection {
    pub fn connect(editor: Editor, input: ChildStdin, output: ChildStdout) -> Arc<Connection> {
        let (sender, queued) = mpsc::channel::<Option<Vec<u8>>>();
        std::thread::spawn(move || write_messages(&queued, input));
        let connection = Arc::new(Connection {
            editor,
            sender,
            state: Mutex::default(),
            changed: Condvar::new(),
        });
        let listener = Arc::clone(&connection);
        std::thread::spawn(move || listener.listen(BufReader::new(output)));
        connection
    }

    pub fn send(&self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_body(message.to_string().as_bytes());
    }

    pub fn send_body(&self, body: &[u8]) {
        let header = format!("Content-Length: {}\r\n\r\n", body.len());
        // If the server has exited, the next wait reports that.
        let _ = self.sender.send(Some([header.as_bytes(), body].concat()));
    }

    pub fn close(&self) {
        let _ = self.sender.send(None);
    }

    pub fn state(&self) -> MutexGuard<'_, ClientState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until `find` returns a value. Returns `None` if the stream ends or time runs out
    /// first.
    pub fn wait<T>(&self, mut find: impl FnMut(&ClientState) -> Option<T>) -> Option<T> {
        let mut found = None;
        drop(self.changed.wait_timeout_while(self.state(), WAIT_TIMEOUT, |state| {
            found = find(state);
            found.is_none() && !state.ended
        }));
        found
    }

    fn listen(&self, mut output: BufReader<ChildStdout>) {
        while let Some(message) = read_message(&mut output) {
            if let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id")) {
                self.respond(method, id, &message["params"]);
            }
            self.state().received.push(message);
            self.changed.notify_all();
        }
        self.state().ended = true;
        self.changed.notify_all();
    }

    fn respond(&self, method: &str, id: &Value, params: &Value) {
        if self.editor.rejects_request(method) {
            return self.send(
                json!({ "id": id, "error": { "code": -32601, "message": "Method not found" } }),
            );
        }
        let state = self.state();
        if state.held_method.as_deref() == Some(method) {
            return;
        }
        let result = match (method, &state.prompt_answer) {
            ("workspace/configuration", _) => configuration(params, &state.settings),
            ("workspace/applyEdit", _) => json!({ "applied": true }),
            ("window/showDocument", _) => json!({ "success": true }),
            ("window/showMessageRequest", Some(prefix)) => {
                find_action(params, prefix).unwrap_or_default()
            }
            _ => Value::Null,
        };
        self.send(json!({ "id": id, "result": result }));
    }
}

/// Answers `workspace/configuration`, which asks for a list of sections.
fn configuration(params: &Value, settings: &Value) -> Value {
    let mut sections = Vec::new();
    for item in params["items"].as_array().unwrap() {
        sections.push(if item["section"] == "kubetf" { settings.clone() } else { Value::Null });
    }
    Value::Array(sections)
}

fn find_action(params: &Value, title_prefix: &str) -> Option<Value> {
    params["actions"]
        .as_array()?
        .iter()
        .find(|action| {
            action["title"].as_str().is_some_and(|title| title.starts_with(title_prefix))
        })
        .cloned()
}

fn write_messages(queued: &mpsc::Receiver<Option<Vec<u8>>>, mut input: ChildStdin) {
    while let Ok(Some(bytes)) = queued.recv() {
        if input.write_all(&bytes).is_err() {
            return;
        }
    }
}

fn read_message(output: &mut BufReader<ChildStdout>) -> Option<Value> {
    let mut length = None;
    for line in output.lines() {
        let line = line.ok()?;
        if line.is_empty() {
            break;
        }
        if let Some(digits) = line.strip_prefix("Content-Length: ") {
            length = digits.parse().ok();
        }
    }
    let mut body = vec![0; length?];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
