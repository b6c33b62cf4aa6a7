//! The protocol stream: framing, the record of what the server said, and the editor's answers to
//! its requests.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};

use serde_json::{Value, json};

use super::Editor;
use crate::process::PATIENCE;

pub(super) struct Wire {
    editor: Editor,
    /// `None` closes the server's input.
    outbox: mpsc::Sender<Option<Vec<u8>>>,
    record: Mutex<Record>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct Record {
    pub received: Vec<Value>,
    pub ended: bool,
    pub settings: Value,
    pub answer: Answer,
}

/// What the user does with a prompt.
#[derive(Default)]
pub(super) enum Answer {
    #[default]
    Dismiss,
    Choose(String),
    Hold,
}

impl Wire {
    pub fn connect(editor: Editor, mut input: ChildStdin, output: ChildStdout) -> Arc<Wire> {
        let (outbox, queued) = mpsc::channel::<Option<Vec<u8>>>();
        std::thread::spawn(move || {
            queued.iter().map_while(|bytes| bytes).try_for_each(|bytes| input.write_all(&bytes))
        });
        let wire =
            Arc::new(Wire { editor, outbox, record: Mutex::default(), changed: Condvar::new() });
        let listener = Arc::clone(&wire);
        std::thread::spawn(move || listener.listen(BufReader::new(output)));
        wire
    }

    pub fn send(&self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_body(message.to_string().as_bytes());
    }

    pub fn send_body(&self, body: &[u8]) {
        let header = format!("Content-Length: {}\r\n\r\n", body.len());
        // A server that has gone shows in the next wait.
        let _ = self.outbox.send(Some([header.as_bytes(), body].concat()));
    }

    pub fn close(&self) {
        let _ = self.outbox.send(None);
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the stream ends or patience runs out first.
    pub fn wait<T>(&self, mut find: impl FnMut(&Record) -> Option<T>) -> Option<T> {
        let mut found = None;
        drop(self.changed.wait_timeout_while(self.record(), PATIENCE, |record| {
            found = find(record);
            found.is_none() && !record.ended
        }));
        found
    }

    fn listen(&self, mut output: BufReader<ChildStdout>) {
        while let Some(message) = read_message(&mut output) {
            if let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id")) {
                self.answer(method, id, &message["params"]);
            }
            self.record().received.push(message);
            self.changed.notify_all();
        }
        self.record().ended = true;
        self.changed.notify_all();
    }

    fn answer(&self, method: &str, id: &Value, params: &Value) {
        if self.editor.refuses(method) {
            return self.send(
                json!({ "id": id, "error": { "code": -32601, "message": "Method not found" } }),
            );
        }
        let record = self.record();
        let items = |key: &str| params[key].as_array().into_iter().flatten();
        let result = match (method, &record.answer) {
            ("workspace/configuration", _) => items("items")
                .map(|item| {
                    if item["section"] == "kubetf" { record.settings.clone() } else { Value::Null }
                })
                .collect(),
            ("workspace/applyEdit", _) => json!({ "applied": true }),
            ("window/showDocument", _) => json!({ "success": true }),
            ("window/showMessageRequest", Answer::Hold) => return,
            ("window/showMessageRequest", Answer::Choose(start)) => items("actions")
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
