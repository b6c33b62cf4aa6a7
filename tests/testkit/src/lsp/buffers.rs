//! The client's open files: typing, positions, and applying the server's edits.

use std::ops::Range;
use std::path::Path;

use serde_json::{Value, json};

use super::LspClient;

pub(super) struct Buffer {
    text: String,
    pub version: u64,
}

impl LspClient {
    /// Opens the file as it is on disk.
    #[track_caller]
    pub fn open(&mut self, file: impl AsRef<Path>) {
        let text = std::fs::read_to_string(self.root.join(&file)).unwrap();
        self.open_with(file, &text);
    }

    pub fn open_with(&mut self, file: impl AsRef<Path>, text: &str) {
        let document = json!({
            "uri": self.uri(&file),
            "languageId": "terraform",
            "version": 1,
            "text": text,
        });
        self.buffers.insert(self.root.join(file), Buffer { text: text.to_owned(), version: 1 });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn close(&mut self, file: impl AsRef<Path>) {
        self.buffers.remove(&self.root.join(&file));
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(file) } }));
    }

    #[track_caller]
    pub fn save(&mut self, file: impl AsRef<Path>) {
        std::fs::write(self.root.join(&file), self.text(&file)).unwrap();
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": self.uri(file) } }));
    }

    #[track_caller]
    pub fn text(&self, file: impl AsRef<Path>) -> &str {
        &self.buffers.get(&self.root.join(file)).expect("an open file").text
    }

    /// Replaces the first occurrence of `old` with `new`.
    #[track_caller]
    pub fn replace(&mut self, file: impl AsRef<Path>, old: &str, new: &str) {
        let found = self.find(&file, old);
        self.edit(file, found, new);
    }

    /// Replaces a range of bytes, and sends the change to the server.
    #[track_caller]
    pub fn edit(&mut self, file: impl AsRef<Path>, bytes: Range<usize>, new: &str) {
        let change = json!({ "range": self.range_at(&file, bytes.clone()), "text": new });
        let buffer = self.buffers.get_mut(&self.root.join(&file)).unwrap();
        buffer.text.replace_range(bytes, new);
        buffer.version += 1;
        let version = buffer.version;
        let document = json!({ "uri": self.uri(file), "version": version });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [change] }),
        );
    }

    /// The LSP range of the first `needle`.
    #[track_caller]
    pub fn range_of(&self, file: impl AsRef<Path>, needle: &str) -> Value {
        self.range_at(&file, self.find(&file, needle))
    }

    /// The text in an LSP range.
    #[track_caller]
    pub fn text_in(&self, file: impl AsRef<Path>, range: &Value) -> &str {
        let text = self.text(file);
        &text[self.offset(text, &range["start"])..self.offset(text, &range["end"])]
    }

    /// Sends a request such as hover or completion, with the cursor just after the first `needle`.
    #[track_caller]
    pub fn request_after(&mut self, method: &str, file: impl AsRef<Path>, needle: &str) -> Value {
        let position = self.range_of(&file, needle)["end"].take();
        self.request(
            method,
            json!({ "textDocument": { "uri": self.uri(file) }, "position": position }),
        )
    }

    /// Sends a request such as inlay hints or lenses, for the whole file.
    #[track_caller]
    pub fn request_all(&mut self, method: &str, file: impl AsRef<Path>) -> Vec<Value> {
        let range = self.range_at(&file, 0..self.text(&file).len());
        let params = json!({ "textDocument": { "uri": self.uri(file) }, "range": range });
        to_vec(&self.request(method, params))
    }

    /// The code actions with the cursor at the start of the first `needle`.
    #[track_caller]
    pub fn code_actions(&mut self, file: impl AsRef<Path>, needle: &str) -> Vec<Value> {
        let start = self.find(&file, needle).start;
        let range = self.range_at(&file, start..start);
        let document = json!({ "uri": self.uri(file) });
        let params =
            json!({ "textDocument": document, "range": range, "context": { "diagnostics": [] } });
        to_vec(&self.request("textDocument/codeAction", params))
    }

    /// Takes the first code action at `needle` whose title contains `title`: applies its edit, runs
    /// its command, and returns the command's result.
    #[track_caller]
    pub fn take_action(&mut self, file: impl AsRef<Path>, needle: &str, title: &str) -> Value {
        let actions = self.code_actions(file, needle);
        let Some(action) = actions
            .iter()
            .find(|action| action["title"].as_str().is_some_and(|text| text.contains(title)))
        else {
            self.fail(&format!("no action has {title:?} in its title"));
        };
        self.apply_edit(&action["edit"]);
        match action.get("command") {
            Some(command) => self.request("workspace/executeCommand", command.clone()),
            None => Value::Null,
        }
    }

    /// Applies a `WorkspaceEdit` to the buffers, opening files as needed. Nothing is saved.
    #[track_caller]
    pub fn apply_edit(&mut self, edit: &Value) {
        if let Some(changes) = edit["changes"].as_object() {
            for (uri, edits) in changes {
                self.apply_text_edits(&LspClient::path_of(&json!(uri)), edits);
            }
        }
        for change in to_vec(&edit["documentChanges"]) {
            if change["kind"] == "create" {
                self.open_with(LspClient::path_of(&change["uri"]), "");
            } else {
                self.apply_text_edits(
                    &LspClient::path_of(&change["textDocument"]["uri"]),
                    &change["edits"],
                );
            }
        }
    }

    #[track_caller]
    fn apply_text_edits(&mut self, file: &Path, edits: &Value) {
        if !self.buffers.contains_key(file) {
            self.open(file);
        }

        let text = self.text(file);
        let mut replacements = Vec::new();
        for edit in to_vec(edits) {
            let start = self.offset(text, &edit["range"]["start"]);
            let end = self.offset(text, &edit["range"]["end"]);
            replacements.push((start..end, edit));
        }

        // The last edit goes first, so that the offsets of the others stay valid.
        replacements.sort_by_key(|(bytes, _)| bytes.start);
        for (bytes, edit) in replacements.into_iter().rev() {
            self.edit(file, bytes, edit["newText"].as_str().unwrap());
        }
    }

    #[track_caller]
    fn find(&self, file: impl AsRef<Path>, needle: &str) -> Range<usize> {
        let Some(start) = self.text(file).find(needle) else {
            panic!("the buffer has no {needle:?}")
        };
        start..start + needle.len()
    }

    fn range_at(&self, file: impl AsRef<Path>, bytes: Range<usize>) -> Value {
        let text = self.text(file);
        json!({ "start": self.position(text, bytes.start), "end": self.position(text, bytes.end) })
    }

    fn position(&self, text: &str, offset: usize) -> Value {
        let before = &text[..offset];
        let line = before.rsplit('\n').next().unwrap();
        let column: usize = line.chars().map(|character| self.width(character)).sum();
        json!({ "line": before.matches('\n').count(), "character": column })
    }

    fn offset(&self, text: &str, position: &Value) -> usize {
        let line = position["line"].as_u64().unwrap() as usize;
        let target_column = position["character"].as_u64().unwrap() as usize;

        let mut offset: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
        let mut column = 0;
        for character in text[offset..].chars() {
            column += self.width(character);
            if character == '\n' || column > target_column {
                break;
            }
            offset += character.len_utf8();
        }
        offset
    }

    /// The number of columns that the character takes in the negotiated position encoding.
    fn width(&self, character: char) -> usize {
        match self.initialized["capabilities"]["positionEncoding"].as_str() {
            Some("utf-8") => character.len_utf8(),
            Some("utf-32") => 1,
            _ => character.len_utf16(),
        }
    }
}

fn to_vec(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_default()
}
