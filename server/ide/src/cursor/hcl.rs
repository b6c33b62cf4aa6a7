//! Finds the cursor in a Terraform file.

use std::ops::Range;

use kubetf_hcl::syntax::lexemes::{self, Lexeme, LexemeKind};
use kubetf_hcl::syntax::token::{self, Token, TokenKind, line_end, line_start, next_line};

use super::{Cursor, Language, PROBE, Quotes, replaced, with_quotes, yaml};

pub(super) fn cursor(text: &str, offset: usize) -> Option<Cursor> {
    let mut closers = Vec::new();
    let mut previous = LexemeKind::Newline;
    let mut current = None;
    for lexeme in lexemes::of_block(text, offset) {
        if lexeme.range.start > offset {
            break;
        }
        if is_at_cursor(&lexeme, offset) {
            current = Some(lexeme);
            break;
        }
        if lexeme.range.start == offset {
            break;
        }
        lexeme.track_brackets(&mut closers);
        previous = lexeme.kind;
    }

    let (word, quotes) = match current {
        None => (offset..offset, Quotes::None),
        Some(Lexeme { kind, range }) => match kind {
            LexemeKind::Word => (range, Quotes::None),
            LexemeKind::Quoted { is_closed: true } => {
                (range.start + 1..range.end - 1, Quotes::Closed('"'))
            }
            LexemeKind::Quoted { is_closed: false } => {
                (range.start + 1..offset, Quotes::Unclosed('"'))
            }
            LexemeKind::Heredoc { marker, is_closed } => {
                return in_heredoc(text, offset, range, marker, is_closed);
            }
            LexemeKind::Newline | LexemeKind::Symbol(_) => return None,
        },
    };
    if text[word.clone()].contains("${") || text[word.clone()].contains("%{") {
        return None;
    }

    let quoted = with_quotes(&word, quotes);
    let next = token::next(text, quoted.end);
    let probe = probe_text(previous, closers.last().copied(), &next)?;
    let patched = replaced(text, quoted.clone(), &probe);
    Some(Cursor {
        language: Language::Hcl,
        word,
        quotes,
        has_separator: is_separator(&next),
        patched: with_brackets_closed(&patched, quoted.start, line_end(&patched, quoted.start)),
        repaired: None,
    })
}

/// Whether the user is typing in this lexeme, which starts at or before `offset`.
fn is_at_cursor(Lexeme { kind, range }: &Lexeme, offset: usize) -> bool {
    let is_inside = range.start < offset && offset < range.end;
    match kind {
        LexemeKind::Word => offset <= range.end,
        LexemeKind::Quoted { is_closed: false } => range.start < offset && offset <= range.end,
        LexemeKind::Heredoc { is_closed: false, .. } => true,
        // Inside a `Newline`, the cursor is in the comment before it.
        LexemeKind::Quoted { .. } | LexemeKind::Heredoc { .. } | LexemeKind::Newline => is_inside,
        LexemeKind::Symbol(_) => false,
    }
}

fn is_separator(token: &Token) -> bool {
    matches!(token.text, "=" | ":")
}

/// The code that makes a valid key or value between `previous` and `next`. `closer` closes the
/// innermost open bracket.
fn probe_text(previous: LexemeKind, closer: Option<&str>, next: &Token) -> Option<String> {
    let is_at_key = closer == Some("}")
        && matches!(previous, LexemeKind::Symbol("{" | ",") | LexemeKind::Newline);
    if is_at_key {
        if is_separator(next) {
            return Some(PROBE.to_owned());
        }
        let comma = if next.kind == TokenKind::Name { "," } else { "" };
        return Some(format!("{PROBE} = \"\"{comma}"));
    }

    let is_at_value = matches!(
        previous,
        LexemeKind::Symbol("=" | ":" | "?" | "[" | "," | "(" | "=>") | LexemeKind::Newline
    );
    let starts_reference_or_call = matches!(next.text, "." | "(");
    if !is_at_value || starts_reference_or_call {
        return None;
    }
    let comma = if closer == Some("]") && next.text != "," { "," } else { "" };
    Some(format!("\"{PROBE}\"{comma}"))
}

fn in_heredoc(
    text: &str,
    offset: usize,
    heredoc: Range<usize>,
    marker: &str,
    is_closed: bool,
) -> Option<Cursor> {
    let is_on_first_line = line_start(text, offset) <= heredoc.start;
    let is_on_marker_line = is_closed && line_end(text, offset) >= heredoc.end;
    if is_on_first_line || is_on_marker_line {
        return None;
    }

    let mut cursor = yaml::cursor(text, offset)?;
    let mut end = (heredoc.end + cursor.patched.len()).checked_sub(text.len())?;
    if !is_closed {
        let cursor_line_end = line_end(&cursor.patched, cursor.word.start);
        cursor.patched.insert_str(cursor_line_end, &format!("\n{marker}\n"));
        end = cursor_line_end + marker.len() + 1;
    }
    cursor.patched = with_brackets_closed(&cursor.patched, cursor.word.start, end);

    let body = next_line(text, heredoc.start)..line_start(&cursor.patched, end);
    cursor.repaired = yaml::repaired(&cursor, body);
    Some(cursor)
}

/// Closes at `line_end` as many brackets as the block around `offset` leaves open. They are taken
/// to be the innermost ones there, which the user has just typed.
fn with_brackets_closed(text: &str, offset: usize, line_end: usize) -> String {
    let mut unclosed = Vec::new();
    let mut open_at_line_end = None;
    for lexeme in lexemes::of_block(text, offset) {
        if lexeme.range.start >= line_end && open_at_line_end.is_none() {
            open_at_line_end = Some(unclosed.clone());
        }
        lexeme.track_brackets(&mut unclosed);
    }

    let open = open_at_line_end.as_ref().unwrap_or(&unclosed);
    let missing: String =
        open.iter().rev().take(unclosed.len()).flat_map(|closer| ["\n", closer]).collect();
    replaced(text, line_end..line_end, &missing) + "\n"
}
