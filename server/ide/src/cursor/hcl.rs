//! The cursor in a Terraform file.

use std::ops::Range;

use kubetf_hcl::syntax::token::{self, TokenKind, line_end, line_start, next_line};

use super::lexemes::{self, Form, Lexeme};
use super::{Cursor, Language, PROBE, Quotes, replaced, with_quotes, yaml};

pub(super) fn cursor(text: &str, offset: usize) -> Option<Cursor> {
    let (mut closers, mut previous) = (Vec::new(), Form::Newline);
    let (mut word, mut quotes) = (offset..offset, Quotes::None);
    for Lexeme { form, range } in
        lexemes::of_block(text, offset).take_while(|lexeme| lexeme.range.start <= offset)
    {
        let is_inside = range.start < offset && offset < range.end;
        match form {
            Form::Word if offset <= range.end => word = range,
            Form::Quoted { is_closed: true } if is_inside => {
                (word, quotes) = (range.start + 1..range.end - 1, Quotes::Closed('"'))
            }
            Form::Quoted { is_closed: false } if range.start < offset && offset <= range.end => {
                (word, quotes) = (range.start + 1..offset, Quotes::Unclosed('"'));
            }
            Form::Heredoc { marker, is_closed } if is_inside || !is_closed => {
                let line = line_start(text, offset);
                let is_in_body =
                    range.start < line && (!is_closed || line_end(text, offset) < range.end);
                return is_in_body
                    .then(|| in_heredoc(text, offset, (!is_closed).then_some(marker), range))?;
            }
            Form::Newline if is_inside => return None,
            _ if range.start == offset => {}
            _ => {
                Lexeme { form, range }.track(&mut closers);
                previous = form;
                continue;
            }
        }
        break;
    }
    if text[word.clone()].contains("${") || text[word.clone()].contains("%{") {
        return None;
    }
    let whole = with_quotes(&word, quotes);
    let next = token::next(text, whole.end);
    let has_separator = matches!(next.text, "=" | ":");
    let probe = match (previous, closers.last().copied()) {
        (Form::Symbol("{" | ",") | Form::Newline, Some("}")) if has_separator => PROBE.to_owned(),
        (Form::Symbol("{" | ",") | Form::Newline, Some("}")) => {
            format!("{PROBE} = \"\"{}", if next.kind == TokenKind::Name { "," } else { "" })
        }
        (Form::Symbol("=" | ":" | "?" | "[" | "," | "(" | "=>") | Form::Newline, _)
            if !matches!(next.text, "." | "(") =>
        {
            format!(
                "\"{PROBE}\"{}",
                if closers.last() == Some(&"]") && next.text != "," { "," } else { "" }
            )
        }
        _ => return None,
    };
    let patched = replaced(text, whole.clone(), &probe);
    let patched = with_brackets_closed(&patched, whole.start, line_end(&patched, whole.start));
    Some(Cursor { language: Language::Hcl, word, quotes, has_separator, patched, repaired: None })
}

fn in_heredoc(
    text: &str,
    offset: usize,
    missing_marker: Option<&str>,
    heredoc: Range<usize>,
) -> Option<Cursor> {
    let mut cursor = yaml::cursor(text, offset)?;
    let mut end = (heredoc.end + cursor.patched.len()).checked_sub(text.len())?;
    if let Some(marker) = missing_marker {
        let at = line_end(&cursor.patched, cursor.word.start);
        cursor.patched.insert_str(at, &format!("\n{marker}\n"));
        end = at + marker.len() + 1;
    }
    cursor.patched = with_brackets_closed(&cursor.patched, cursor.word.start, end);
    let body = next_line(text, heredoc.start)..line_start(&cursor.patched, end);
    Some(Cursor { repaired: yaml::repaired(&cursor, body), ..cursor })
}

/// Brackets that the block leaves open are taken to be the innermost at `line_end`, the ones just
/// typed.
fn with_brackets_closed(text: &str, offset: usize, line_end: usize) -> String {
    let (mut closers, mut at_line_end) = (Vec::new(), None);
    for lexeme in lexemes::of_block(text, offset) {
        if lexeme.range.start >= line_end {
            at_line_end.get_or_insert_with(|| closers.clone());
        }
        lexeme.track(&mut closers);
    }
    let open = at_line_end.as_ref().unwrap_or(&closers);
    let missing: String =
        open.iter().rev().take(closers.len()).flat_map(|closer| ["\n", closer]).collect();
    replaced(text, line_end..line_end, &missing) + "\n"
}
