//! The protocol stream: framing, the record of what the server said, and the editor's answers to
//! its requests.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};

use serde_json::{Value, json};

use super::Editor;
use crate::process::PATIENCE;

pub(super) struct Connection {
    editor: Editor,
    /// `None` closes the server's input.
    sender: mpsc::Sender<Option<Vec<u8>>>,
    state: Mutex<ClientState>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct ClientState {
    pub received: Vec<Value>,
    pub ended: bool,
    pub settings: Value,
    pub prompt_policy: PromptPolicy,
}

/// What the user does with a prompt.
#[derive(Default)]
pub(super) enum PromptPolicy {
    #[default]
    Dismiss,
    Choose(String),
    LeaveOpen,
}

impl Connection {
    pub fn connect(editor: Editor, mut input: ChildStdin, output: ChildStdout) -> Arc<Connection> {
        let (sender, queued) = mpsc::channel::<Option<Vec<u8>>>();
        std::thread::spawn(move || {
            queued.iter().map_while(|bytes| bytes).try_for_each(|bytes| input.write_all(&bytes))
        });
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
        // A server that has gone shows in the next wait.
        let _ = self.sender.send(Some([header.as_bytes(), body].concat()));
    }

    pub fn close(&self) {
        let _ = self.sender.send(None);
    }

    pub fn state(&self) -> MutexGuard<'_, ClientState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the stream ends or patience runs out first.
    pub fn wait<T>(&self, mut find: impl FnMut(&ClientState) -> Option<T>) -> Option<T> {
        let mut found = None;
        drop(self.changed.wait_timeout_while(self.state(), PATIENCE, |state| {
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
        let items = |key: &str| params[key].as_array().into_iter().flatten();
        let result =
            match (method, &state.prompt_policy) {
                ("workspace/configuration", _) => items("items")
                    .map(|item| {
                        if item["section"] == "kubetf" {
                            state.settings.clone()
                        } else {
                            Value::Null
                        }
                    })
                    .collect(),
                ("workspace/applyEdit", _) => json!({ "applied": true }),
                ("window/showDocument", _) => json!({ "success": true }),
                ("window/showMessageRequest", PromptPolicy::LeaveOpen) => return,
                ("window/showMessageRequest", PromptPolicy::Choose(start)) => items("actions")
                    .find(|action| {
                        action["title"].as_str().is_some_and(|title| title.starts_with(start))
                    })
                    .cloned()
                    .unwrap_or_default(),
                _ => Value::Null,
            };
        self.send(json!({ "id": id, "result": result }));
    }
}

fn read_message(output: &mut BufReader<ChildStdout>) -> Option<Value> {
    let mut length = None;
    for line in output.lines() {
        let line = line.ok()?;
        if line.is_empty() {
            break;
        }
        length =
            line.strip_prefix("Content-Length: ").and_then(|digits| digits.parse().ok()).or(length);
    }
    let mut body = vec![0; length?];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
