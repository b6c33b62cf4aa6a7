//! Finds the cursor on a line of YAML, in a file, a template or a heredoc.

use std::ops::Range;

use kubetf_hcl::syntax::token::{line_end, line_start};

use super::{Cursor, Language, PROBE, Quotes, replaced, with_quotes};

/// After `- `, and on the line below a key, a scalar looks like the start of a key. It is probed as
/// one.
pub(super) fn cursor(text: &str, offset: usize) -> Option<Cursor> {
    let line = line_start(text, offset)..line_end(text, offset);
    let state = scan_line(text.get(line.start..offset)?)?;
    let scalar_start = line.start + state.scalar_start?;
    let (word, quotes) = word_at(&text[..line.end], scalar_start, offset, state.is_key)?;

    let typed = &text[word.clone()];
    if typed.contains([' ', '$', '%']) || typed.starts_with(['-', '|', '>', '&', '*', '!']) {
        return None;
    }

    let scalar = with_quotes(&word, quotes);
    let rest_of_line = &text[scalar.end..line.end];
    let has_separator = rest_of_line.trim_start().starts_with(':');
    let mut probe = PROBE.to_owned();
    if state.is_key && !has_separator {
        probe.push_str(": ");
    }
    if rest_of_line.trim().is_empty() {
        probe.extend(state.closers.iter().rev());
    }

    Some(Cursor {
        language: if state.closers.is_empty() { Language::Yaml } else { Language::FlowYaml },
        word,
        quotes,
        has_separator,
        patched: replaced(text, scalar, &probe),
        repaired: None,
    })
}

/// The word of the scalar that starts at `start`. `text` ends with the cursor's line. Returns
/// `None` if the cursor is past the closing quote.
fn word_at(
    text: &str,
    start: usize,
    offset: usize,
    is_key: bool,
) -> Option<(Range<usize>, Quotes)> {
    if let Some(quote @ ('"' | '\'')) = text[start..offset].chars().next() {
        let inside = start + 1;
        return match text[inside..].find(quote) {
            Some(length) if inside + length < offset => None,
            Some(length) => Some((inside..inside + length, Quotes::Closed(quote))),
            None => Some((inside..offset, Quotes::Unclosed(quote))),
        };
    }

    let rest = &text[offset..];
    let length = rest.find(|c: char| c.is_whitespace() || ",]}".contains(c) || is_key && c == ':');
    Some((start..offset + length.unwrap_or(rest.len()), Quotes::None))
}

/// Blanks out what seems unfinished on the other lines in `yaml`. A valid line of a block scalar or
/// of a long flow collection seems unfinished too, so this text is only tried second.
pub(super) fn repaired(cursor: &Cursor, yaml: Range<usize>) -> Option<String> {
    let mut text = cursor.patched.clone();
    let mut start = yaml.start;
    for line in cursor.patched.get(yaml)?.split_inclusive('\n') {
        let content = line.trim_end_matches(['\r', '\n']);
        let has_cursor = (start..start + line.len()).contains(&cursor.word.start);
        if !has_cursor && let Some(column) = unfinished_from(content) {
            let blanks = " ".repeat(content.len() - column);
            text.replace_range(start + column..start + content.len(), &blanks);
        }
        start += line.len();
    }
    if text == cursor.patched { None } else { Some(text) }
}

/// The column of a line's unclosed bracket, unclosed quote, or key with no colon.
fn unfinished_from(line: &str) -> Option<usize> {
    let state = scan_line(line)?;
    if !state.closers.is_empty() {
        return Some(state.flow_start);
    }

    let start = state.scalar_start?;
    let scalar = &line[start..];
    let has_open_quote = ['"', '\'']
        .into_iter()
        .any(|quote| scalar.strip_prefix(quote).is_some_and(|rest| !rest.contains(quote)));
    let is_bare_key = state.is_key && !scalar.starts_with('-') && !scalar.contains(['$', '%']);
    if has_open_quote || is_bare_key { Some(start) } else { None }
}

/// What is open at the end of a line.
struct LineState {
    /// Where the scalar starts that the line ends in. There is none after a closing bracket.
    scalar_start: Option<usize>,
    is_key: bool,
    /// The closing brackets of the flow collections that are open, the innermost last.
    closers: Vec<char>,
    /// Where the outermost of those collections starts.
    flow_start: usize,
}

/// Returns `None` if the line ends in a comment or an interpolation.
fn scan_line(line: &str) -> Option<LineState> {
    let mut state =
        LineState { scalar_start: Some(0), is_key: true, closers: Vec::new(), flow_start: 0 };
    let mut offset = 0;
    while let Some(character) = line[offset..].chars().next() {
        let rest = &line[offset..];
        let starts_scalar = Some(offset) == state.scalar_start;
        let is_in_flow = !state.closers.is_empty();
        offset += character.len_utf8();

        // After an arm that does not `continue`, a new scalar can start.
        match character {
            '#' if starts_scalar || line[..offset - 1].ends_with(' ') => return None,
            '$' | '%' if rest[1..].starts_with('{') => {
                offset += rest.find('}')?;
                continue;
            }
            '"' | '\'' if starts_scalar => {
                offset += rest[1..].find(character).map_or(rest.len() - 1, |length| length + 1);
                continue;
            }
            ' ' | '\t' if starts_scalar => {}
            '-' if starts_scalar && rest.starts_with("- ") => {}
            ':' if rest.starts_with(": ") => state.is_key = false,
            // With no space yet, a value would run into its key.
            ':' if rest == ":" && state.is_key => return None,
            '[' | '{' if starts_scalar => {
                if !is_in_flow {
                    state.flow_start = offset - 1;
                }
                state.closers.push(if character == '[' { ']' } else { '}' });
                state.is_key = character == '{';
            }
            ',' if is_in_flow => state.is_key = state.closers.last() == Some(&'}'),
            ']' | '}' if is_in_flow => {
                state.closers.pop();
                state.scalar_start = None;
                continue;
            }
            _ => continue,
        }
        state.scalar_start = Some(offset);
    }
    Some(state)
}
