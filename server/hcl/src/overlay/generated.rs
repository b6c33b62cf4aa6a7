//! Makes a Terraform file of a text that a wrapper generates, and of which parts may be unknown or
//! sensitive.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::{GeneratedFile, Origins};
use crate::files::is_json;
use crate::module::is_configuration_file;
use crate::span::Span;
use crate::syntax::lexemes::{self, LexemeKind};
use crate::value::{MappedText, Piece, TextBuilder, Value};
use crate::write;

/// The evaluator answers a call of this function with an unknown, for the reason that it is given.
pub(crate) const UNKNOWN_FUNCTION: &str = "kubetf::unknown";

impl GeneratedFile {
    /// `contents` is a string, or an unknown. `at` is where the wrapper is told to write the file.
    pub fn new(name: PathBuf, path: PathBuf, contents: &Value, at: Span) -> GeneratedFile {
        let contents = if contents.is_wholly_sensitive() {
            &Value::unknown("the generated file is sensitive", at)
        } else {
            contents
        };
        let mapped = MappedText::of(contents);
        let hidden: Vec<_> = mapped.pieces().iter().filter(|piece| is_hidden(piece)).collect();
        let is_code = is_native_code(&name);

        let mut text = TextBuilder::default();
        let mut has_holes = false;
        let mut copied = 0;
        for (piece, quoting) in hidden.iter().zip(quotings(&mapped.text, &hidden)) {
            let Range { start, end } = piece.bytes();
            text.copy_with_holes(&mapped, copied..start, |_| false);
            copied = end;

            let is_kept = is_code && quoting == Quoting::Quoted && piece.hole().is_none();
            has_holes |= !is_kept;
            let code = if is_kept {
                format!("sensitive(\"{}\")", &mapped.text[start..end])
            } else {
                unknown_call(piece)
            };
            match quoting {
                Quoting::None => text.literal(&code, piece.span),
                Quoting::Quoted | Quoting::Heredoc => {
                    text.literal(&format!("${{{code}}}"), piece.span);
                }
            }
        }
        text.copy_with_holes(&mapped, copied..mapped.text.len(), |_| false);

        let origins = Origins { text: MappedText::from_builder(text), fallback: at };
        let text = origins.text.text.as_str().into();
        GeneratedFile { name, path, text, has_holes, is_verbatim: hidden.is_empty(), origins }
    }

    /// Whether the evaluator may parse the text. Only native syntax can say that a part is unknown.
    pub(crate) fn is_readable_as_code(&self) -> bool {
        !self.has_holes || !is_json(&self.name)
    }
}

impl Origins {
    /// Returns where a range of the text was written, or else where its start was.
    pub fn span_of(&self, range: Range<usize>) -> Span {
        let mut pieces = self.text.pieces_touching(&range).iter();
        let Some(piece) = pieces.find(|piece| piece.bytes().contains(&range.start)) else {
            return self.fallback;
        };
        piece.span_of(range.start..range.end.min(piece.bytes().end)).or(self.fallback)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    None,
    Quoted,
    Heredoc,
}

fn is_hidden(piece: &Piece) -> bool {
    piece.hole().is_some() || piece.is_sensitive()
}

fn is_native_code(name: &Path) -> bool {
    let name = name.to_string_lossy();
    !name.ends_with(".json") && (is_configuration_file(&name) || name.ends_with(".tfvars"))
}

fn unknown_call(piece: &Piece) -> String {
    let reason = piece.hole().and_then(Value::unknown_reason);
    let reason = reason.as_deref().unwrap_or("it is generated from a sensitive value");
    format!("{UNKNOWN_FUNCTION}({})", write::quote(reason))
}

/// Tells for each piece, in order, whether it starts inside a string.
fn quotings(text: &str, pieces: &[&Piece]) -> Vec<Quoting> {
    let mut lexemes = lexemes::of_text(text).peekable();
    let mut quotings = Vec::new();
    for piece in pieces {
        let at = piece.bytes().start;
        while lexemes.next_if(|lexeme| lexeme.range.end <= at).is_some() {}
        let around = lexemes.peek().filter(|lexeme| lexeme.range.start < at);
        quotings.push(match around.map(|lexeme| lexeme.kind) {
            Some(LexemeKind::Quoted { .. }) => Quoting::Quoted,
            Some(LexemeKind::Heredoc { .. }) => Quoting::Heredoc,
            _ => Quoting::None,
        });
    }
    quotings
}
