//! Writes Markdown for a pull request's comment or a job's summary. What a user or a cluster wrote
//! stays plain text, and mentions no one.

use kubetf_ide::markdown::{code as code_span, line};

use crate::output::printable;

/// GitHub takes 65,536 characters in a comment. The rest is room for what follows the last item.
const MAX_BYTES: usize = 60_000;
const MAX_ITEM_BYTES: usize = 6_000;
const MAX_TEXT_BYTES: usize = 1_000;

/// Items are left out once the document is full, so the most important must be added first.
pub struct Document {
    text: String,
    left_out: usize,
}

impl Document {
    /// `verdict` and `summary` are Markdown.
    pub fn new(verdict: &str, summary: &str) -> Document {
        Document { text: format!("## kubetf: {verdict}\n\n{summary}\n"), left_out: 0 }
    }

    pub fn section(&mut self, title: &str, items: Vec<String>) {
        self.add(&format!("\n### {title}\n\n"), items, "");
    }

    /// Adds a section that is folded away.
    pub fn details(&mut self, title: &str, items: Vec<String>) {
        let start = format!("\n<details>\n<summary>{title}</summary>\n\n");
        self.add(&start, items, "\n</details>\n");
    }

    fn add(&mut self, start: &str, items: Vec<String>, end: &str) {
        let mut body = String::new();
        for item in items {
            if self.left_out == 0 && self.text.len() + body.len() + item.len() <= MAX_BYTES {
                body += &item;
            } else {
                self.left_out += 1;
            }
        }
        if !body.is_empty() {
            self.text.extend([start, &body, end]);
        }
    }

    pub fn finish(self) -> String {
        match self.left_out {
            0 => self.text,
            count => {
                format!("{}\n{count} more did not fit. The text report has them all.\n", self.text)
            }
        }
    }
}

/// `text` is Markdown.
pub fn bullet(text: &str) -> String {
    format!("- {text}\n")
}

pub fn code(text: &str) -> String {
    code_span(&shortened(text, MAX_TEXT_BYTES))
}

/// Escapes a message, and keeps what it has between backticks as code.
pub fn sentence(message: &str) -> String {
    let message = shortened(message, MAX_TEXT_BYTES);
    let parts: Vec<_> = message.split('`').collect();
    if parts.len() % 2 == 0 || parts.iter().skip(1).rev().skip(1).any(|part| part.is_empty()) {
        return plain(&message);
    }
    let parts = parts.iter().enumerate();
    parts.map(|(index, part)| if index % 2 == 0 { plain(part) } else { code_span(part) }).collect()
}

/// An empty comment keeps GitHub from making a mention, a link or an emoji of what is around it.
fn plain(text: &str) -> String {
    let mut escaped = line(text);
    for (trigger, inert) in
        [("@", "@<!---->"), ("#", "#<!---->"), (":/", ":<!---->/"), ("www.", "www<!---->.")]
    {
        escaped = escaped.replace(trigger, inert);
    }
    let space = |is_there| if is_there { " " } else { "" };
    [space(text.starts_with(' ')), &escaped, space(text.ends_with(' ') && !escaped.is_empty())]
        .concat()
}

pub fn diff_block(text: &str) -> String {
    let lines: Vec<_> = text.trim_end().lines().map(printable).collect();
    let text = shortened(&lines.join("\n"), MAX_ITEM_BYTES);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}diff\n{text}\n{fence}\n")
}

fn shortened(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("{} ...", &text[..text.floor_char_boundary(max_bytes)])
}
