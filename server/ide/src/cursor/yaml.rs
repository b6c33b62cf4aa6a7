//! The cursor on a line of YAML, in a file, a template or a heredoc.

use std::ops::Range;

use kubetf_hcl::syntax::token::{line_end, line_start};

use super::{Cursor, Language, PROBE, Quotes, replaced, with_quotes};

/// After `- `, and on the line below a key, a scalar looks like the start of a key. It is probed as
/// one.
pub(super) fn cursor(text: &str, offset: usize) -> Option<Cursor> {
    let line = line_start(text, offset)..line_end(text, offset);
    let before = text.get(line.start..offset)?;
    let LineState { start, is_key, closers, .. } = scan_line(before)?;
    let start = line.start + start?;
    let language = if closers.is_empty() { Language::Yaml } else { Language::FlowYaml };
    let (word, quotes) = match text[start..offset].chars().next() {
        Some(quote @ ('"' | '\'')) => match text[start + 1..line.end].find(quote) {
            Some(length) if start + 1 + length < offset => return None,
            Some(length) => (start + 1..start + 1 + length, Quotes::Closed(quote)),
            None => (start + 1..offset, Quotes::Unclosed(quote)),
        },
        _ => {
            let rest = &text[offset..line.end];
            let ends_word = |c: char| c.is_whitespace() || ",]}".contains(c) || is_key && c == ':';
            (start..offset + rest.find(ends_word).unwrap_or(rest.len()), Quotes::None)
        }
    };
    if text[word.clone()].contains([' ', '$', '%'])
        || text[word.clone()].starts_with(['-', '|', '>', '&', '*', '!'])
    {
        return None;
    }
    let whole = with_quotes(&word, quotes);
    let rest = &text[whole.end..line.end];
    let has_separator = rest.trim_start().starts_with(':');
    let missing =
        if rest.trim().is_empty() { closers.iter().rev().collect() } else { String::new() };
    let probe = format!("{PROBE}{}{missing}", if is_key && !has_separator { ": " } else { "" });
    Some(Cursor {
        language,
        word,
        quotes,
        has_separator,
        patched: replaced(text, whole, &probe),
        repaired: None,
    })
}

/// A sound line of a block scalar or of a long flow collection seems unfinished too, so this is a
/// second choice.
pub(super) fn repaired(cursor: &Cursor, yaml: Range<usize>) -> Option<String> {
    let (mut text, mut end) = (cursor.patched.clone(), yaml.start);
    for line in cursor.patched.get(yaml)?.split_inclusive('\n') {
        let (start, content) = (end, line.trim_end_matches(['\r', '\n']));
        end += line.len();
        if let Some(from) =
            unfinished(content).filter(|_| !(start..end).contains(&cursor.word.start))
        {
            text.replace_range(
                start + from..start + content.len(),
                &" ".repeat(content.len() - from),
            );
        }
    }
    (text != cursor.patched).then_some(text)
}

/// Where a line's open bracket, open quote or key with no colon starts.
fn unfinished(line: &str) -> Option<usize> {
    let place = scan_line(line)?;
    if !place.closers.is_empty() {
        return Some(place.flow_start);
    }
    let scalar = &line[place.start?..];
    let is_open =
        |quote| scalar.strip_prefix(quote).is_some_and(|rest: &str| !rest.contains(quote));
    let is_bare_key = place.is_key && !scalar.starts_with('-') && !scalar.contains(['$', '%']);
    place.start.filter(|_| is_open('"') || is_open('\'') || is_bare_key)
}

struct LineState {
    /// Of the scalar that the line ends in. There is none after a closing bracket.
    start: Option<usize>,
    is_key: bool,
    /// Of the flow collections that are open.
    closers: Vec<char>,
    /// Of the outermost of those.
    flow_start: usize,
}

/// `None` in a comment or an interpolation.
fn scan_line(line: &str) -> Option<LineState> {
    let mut place = LineState { start: Some(0), is_key: true, closers: Vec::new(), flow_start: 0 };
    let mut at = 0;
    while let Some(next) = line[at..].chars().next() {
        let (rest, is_first, is_flow) =
            (&line[at..], Some(at) == place.start, !place.closers.is_empty());
        at += next.len_utf8();
        match next {
            '#' if is_first || line[..at - 1].ends_with(' ') => return None,
            '$' | '%' if rest[1..].starts_with('{') => {
                at += rest.find('}')?;
                continue;
            }
            '"' | '\'' if is_first => {
                at += rest[1..].find(next).map_or(rest.len() - 1, |length| length + 1);
                continue;
            }
            ' ' | '\t' if is_first => {}
            '-' if is_first && rest.starts_with("- ") => {}
            ':' if rest.starts_with(": ") => place.is_key = false,
            // With no space yet, a value would run into its key.
            ':' if rest == ":" && place.is_key => return None,
            '[' | '{' if is_first => {
                if !is_flow {
                    place.flow_start = at - 1;
                }
                place.closers.push(if next == '[' { ']' } else { '}' });
                place.is_key = next == '{';
            }
            ',' if is_flow => place.is_key = place.closers.last() == Some(&'}'),
            ']' | '}' if is_flow => {
                place.closers.pop();
                place.start = None;
                continue;
            }
            _ => continue,
        }
        place.start = Some(at);
    }
    Some(place)
}
