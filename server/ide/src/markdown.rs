//! Writes Markdown for hovers and completions. What a cluster, a CRD or a user wrote is escaped, so
//! that it stays plain text.

/// Escapes text so that it shows exactly as it is written, with its paragraphs and line breaks.
pub(crate) fn text(source: &str) -> String {
    let lines: Vec<_> = source.trim().split(['\n', '\r']).map(|line| escape(line.trim())).collect();
    lines.join("\n")
}

/// Escapes text like [`text`], and breaks each line where the text does. The comments of a chart
/// hold lists and examples, which would run together.
pub(crate) fn lines(source: &str) -> String {
    text(source)
        .split("\n\n")
        .map(|part| part.replace('\n', "  \n"))
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// Escapes text like [`text`], and puts it on one line.
pub fn line(source: &str) -> String {
    escape(&source.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn code(source: &str) -> String {
    let source = source.replace(char::is_control, " ");
    let longest_run = source.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || source.is_empty() { " " } else { "" };
    format!("{fence}{padding}{source}{padding}{fence}")
}

/// A list of items that are Markdown already.
pub(crate) fn bullets(items: &[String]) -> String {
    items.iter().map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

/// Escapes no more than it must, since some editors show the backslashes.
fn escape(line: &str) -> String {
    let is_rule = line.chars().all(|c| "-= ".contains(c));
    let mut escaped = String::with_capacity(line.len());
    for (offset, character) in line.char_indices() {
        let before = &line[..offset];
        let after = &line[offset + character.len_utf8()..];
        let needs_escape = match character {
            '\\' | '`' | '*' | '[' | '<' | '~' | '|' => true,
            '_' => {
                !before.ends_with(char::is_alphanumeric)
                    || !after.starts_with(char::is_alphanumeric)
            }
            '&' => after.starts_with(|c: char| c.is_ascii_alphabetic() || c == '#'),
            '#' | '>' => !before.contains(char::is_alphabetic),
            '-' | '=' => is_rule && offset == 0,
            _ => false,
        };
        if needs_escape {
            escaped.push('\\');
        }
        if !character.is_control() {
            escaped.push(character);
        }
    }
    escaped
}
