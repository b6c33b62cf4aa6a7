//! Lines and columns as reports give them. Both count from 1, columns count characters, and a byte
//! order mark does not count.

use std::ops::Range;

use kubetf_hcl::files::bom_length;

pub struct LineIndex<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineColumn {
    pub line: usize,
    pub column: usize,
}

impl<'a> LineIndex<'a> {
    pub fn new(text: &'a str) -> LineIndex<'a> {
        let mut starts = vec![bom_length(text)];
        starts.extend(text.match_indices('\n').map(|(offset, _)| offset + 1));
        LineIndex { text, starts }
    }

    pub fn position(&self, offset: usize) -> LineColumn {
        let line = self.starts.partition_point(|start| *start <= offset).max(1);
        let before = self.text.get(self.starts[line - 1]..offset).unwrap_or("");
        LineColumn { line, column: before.chars().count() + 1 }
    }

    /// Returns `None` if there is no such line. A column past the end of its line means that end.
    pub fn offset(&self, LineColumn { line, column }: LineColumn) -> Option<usize> {
        if !(1..=self.starts.len()).contains(&line) {
            return None;
        }
        let range = self.range(line);
        let character = self.text[range.clone()].char_indices().nth(column.saturating_sub(1));
        Some(character.map_or(range.end, |(within, _)| range.start + within))
    }

    /// Returns the bytes of a line, without its ending. The line must exist.
    pub fn range(&self, line: usize) -> Range<usize> {
        let start = self.starts[line - 1];
        start..start + self.text[start..].lines().next().map_or(0, str::len)
    }
}

/// Returns the number of the first line that contains `needle`, or 1 if none does.
pub fn first_line_with(text: &str, needle: &str) -> usize {
    1 + text.lines().position(|line| line.contains(needle)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_characters_from_one() {
        let text = "\u{feff}a\r\né😀 = x\r\n";
        let lines = LineIndex::new(text);

        assert_eq!(lines.position(text.find('a').unwrap()), LineColumn { line: 1, column: 1 });
        assert_eq!(lines.position(text.find('x').unwrap()), LineColumn { line: 2, column: 6 });

        assert_eq!(lines.offset(LineColumn { line: 2, column: 6 }), text.find('x'));
        assert_eq!(lines.offset(LineColumn { line: 1, column: 9 }), text.find('\r'));
        assert_eq!(lines.offset(LineColumn { line: 4, column: 1 }), None);

        assert_eq!([1, 2, 3].map(|line| &text[lines.range(line)]), ["a", "é😀 = x", ""]);
    }
}
