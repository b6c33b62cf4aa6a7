//! Reads the structure of YAML from its text, which may hold template directives.

use std::ops::Range;
use std::sync::Arc;

use kubetf_hcl::syntax::token::{line_end, line_start, next_line};

/// The text of a file that holds YAML or JSON. Positions are byte offsets in it.
pub(super) struct Layout {
    pub text: Arc<str>,
    pub is_json: bool,
    pub is_template: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Directive {
    /// `if` or `for`.
    Open,
    /// `endif` or `endfor`.
    Close,
    Else,
}

impl Directive {
    /// `text` is what follows a `%{`.
    fn parse(text: &str) -> Directive {
        let word = text.trim_start_matches(['~', ' ']);
        if word.starts_with("if") || word.starts_with("for") {
            Directive::Open
        } else if word.starts_with("end") {
            Directive::Close
        } else {
            Directive::Else
        }
    }
}

impl Layout {
    /// The end of the last line of the member or item that starts at `start`.
    pub fn block_end(&self, start: usize) -> usize {
        let text = &*self.text;
        let column = self.column(start);
        let is_item = text[start..].starts_with('-');
        let mut end = line_end(text, start);
        let mut open_directives = 0_usize;

        let mut offset = next_line(text, start);
        while offset < text.len() {
            let line = &text[offset..line_end(text, offset)];
            let content = line.trim_start();
            let indent = line.len() - content.len();
            // The items of a list may stand in the same column as its key.
            let is_unindented_item =
                indent == column && !is_item && (content == "-" || content.starts_with("- "));
            let is_nested = indent > column || is_unindented_item;

            match self.leading_directive(content) {
                Some(Directive::Open) => open_directives += 1,
                Some(Directive::Close | Directive::Else) if open_directives == 0 => break,
                Some(Directive::Close) => {
                    open_directives -= 1;
                    end = offset + line.len();
                }
                Some(Directive::Else) => end = offset + line.len(),
                None if content.is_empty() => {}
                None if is_nested => end = offset + line.len(),
                None if content.starts_with('#') => {}
                None => break,
            }
            offset = next_line(text, offset);
        }
        end
    }

    fn leading_directive(&self, line: &str) -> Option<Directive> {
        if self.is_template { line.strip_prefix("%{").map(Directive::parse) } else { None }
    }

    /// Whether the range closes as many directives as it opens.
    pub fn has_balanced_directives(&self, range: Range<usize>) -> bool {
        let text = self.text.get(range).unwrap_or_default();
        let mut depth = 0_isize;
        for directive in text.split("%{").skip(1).map(Directive::parse) {
            match directive {
                Directive::Open => depth += 1,
                Directive::Close => depth -= 1,
                Directive::Else => {}
            }
        }
        depth == 0
    }

    /// Whether what starts at `start` is inside brackets.
    pub fn is_in_flow(&self, start: usize) -> bool {
        if self.is_json {
            return true;
        }
        let before = self.text[..start].trim_end();
        // A bracket or a comma at the end of a comment says nothing.
        let follows_comment = self.starts_its_line(start)
            && before.rsplit('\n').next().is_some_and(|line| line.contains('#'));
        !follows_comment && before.ends_with(['{', '[', ','])
    }

    pub fn is_quoted(&self, range: &Range<usize>) -> bool {
        self.is_json || self.text[range.clone()].starts_with('"')
    }

    pub fn starts_its_line(&self, offset: usize) -> bool {
        self.text[line_start(&self.text, offset)..offset].trim().is_empty()
    }

    pub fn column(&self, offset: usize) -> usize {
        offset - line_start(&self.text, offset)
    }

    /// The offset of the dash that starts a list's item.
    pub fn dash_before(&self, item: usize) -> Option<usize> {
        self.text[..item].trim_end().strip_suffix('-').map(str::len)
    }

    /// The first offset from `offset` on that has no whitespace.
    pub fn skip_whitespace(&self, offset: usize) -> usize {
        self.text.len() - self.text[offset..].trim_start().len()
    }
}
