//! The client capabilities that each supported editor announces.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Editor {
    /// VS Code uses UTF-16, and supports prompts, lenses, refreshes and file watching.
    VsCode,
    /// Neovim prefers UTF-8, and watches no files on Linux. Otherwise it is like VS Code.
    Neovim,
    /// Helix prefers UTF-8, and has no prompts, lenses or refreshes. It supports
    /// `window/showDocument`, but does not announce that.
    Helix,
}

impl Editor {
    pub const ALL: [Editor; 3] = [Editor::VsCode, Editor::Neovim, Editor::Helix];

    pub fn name(self) -> &'static str {
        match self {
            Editor::VsCode => "Visual Studio Code",
            Editor::Neovim => "Neovim",
            Editor::Helix => "helix",
        }
    }

    pub fn capabilities(self) -> Value {
        let encodings = match self {
            Editor::VsCode => json!(["utf-16"]),
            Editor::Neovim => json!(["utf-8", "utf-16", "utf-32"]),
            Editor::Helix => json!(["utf-8", "utf-32", "utf-16"]),
        };
        let kinds = [
            "",
            "quickfix",
            "refactor",
            "refactor.extract",
            "refactor.inline",
            "refactor.rewrite",
            "source",
        ];
        let mut capabilities = json!({
            "general": { "positionEncodings": encodings },
            "window": { "workDoneProgress": true },
            "workspace": {
                "applyEdit": true,
                "configuration": true,
                "workspaceFolders": true,
                "workspaceEdit": {
                    "documentChanges": true,
                    "resourceOperations": ["create", "rename", "delete"],
                },
                "didChangeWatchedFiles": { "dynamicRegistration": self != Editor::Neovim },
                "inlayHint": { "refreshSupport": self != Editor::Helix },
            },
            "textDocument": {
                "synchronization": { "didSave": true },
                "publishDiagnostics": {
                    "versionSupport": true,
                    "tagSupport": { "valueSet": [1, 2] },
                },
                "completion": {
                    "completionItem": {
                        "snippetSupport": true,
                        "documentationFormat": ["markdown"],
                    },
                },
                "hover": { "contentFormat": ["markdown", "plaintext"] },
                "inlayHint": {},
                "codeAction": {
                    "codeActionLiteralSupport": { "codeActionKind": { "valueSet": kinds } },
                    "isPreferredSupport": true,
                    "disabledSupport": true,
                    "dataSupport": true,
                    "resolveSupport": { "properties": ["edit", "command"] },
                },
            },
        });
        if self != Editor::Helix {
            capabilities["window"]["showMessage"] =
                json!({ "messageActionItem": { "additionalPropertiesSupport": true } });
            capabilities["window"]["showDocument"] = json!({ "support": true });
            capabilities["workspace"]["codeLens"] = json!({ "refreshSupport": true });
            capabilities["textDocument"]["codeLens"] = json!({});
            capabilities["textDocument"]["publishDiagnostics"]["relatedInformation"] = json!(true);
            capabilities["textDocument"]["publishDiagnostics"]["codeDescriptionSupport"] =
                json!(true);
        }
        capabilities
    }

    /// Whether the editor answers this request with "method not found".
    pub(super) fn rejects_request(self, method: &str) -> bool {
        let unsupported = [
            "window/showMessageRequest",
            "workspace/inlayHint/refresh",
            "workspace/codeLens/refresh",
        ];
        self == Editor::Helix && unsupported.contains(&method)
    }
}
