//! Lines and columns as reports give them: from 1, in characters, with a byte order mark not
//! counted.

use std::ops::Range;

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
        let first = text.len() - text.trim_start_matches('\u{feff}').len();
        LineIndex {
            text,
            starts: [first]
                .into_iter()
                .chain(text.match_indices('\n').map(|(at, _)| at + 1))
                .collect(),
        }
    }

    pub fn position(&self, offset: usize) -> LineColumn {
        let line = self.starts.partition_point(|start| *start <= offset).max(1);
        let before = self.text.get(self.starts[line - 1]..offset).unwrap_or("");
        LineColumn { line, column: before.chars().count() + 1 }
    }

    /// A column past the end of its line stands for that end. `None` if there is no such line.
    pub fn offset(&self, LineColumn { line, column }: LineColumn) -> Option<usize> {
        let range = (1..=self.starts.len()).contains(&line).then(|| self.range(line))?;
        let character = self.text[range.clone()].char_indices().nth(column.saturating_sub(1));
        Some(character.map_or(range.end, |(within, _)| range.start + within))
    }

    /// The bytes of a line that `position` gave, without its ending.
    pub fn range(&self, line: usize) -> Range<usize> {
        let start = self.starts[line - 1];
        start..start + self.text[start..].lines().next().map_or(0, str::len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_characters_from_one() {
        let text = "\u{feff}a\r\né😀 = x\r\n";
        let lines = LineIndex::new(text);
        let at = |needle| lines.position(text.find(needle).unwrap());
        assert_eq!(
            [at("a"), at("x")],
            [LineColumn { line: 1, column: 1 }, LineColumn { line: 2, column: 6 }]
        );
        let offset = |line, column| lines.offset(LineColumn { line, column });
        assert_eq!(
            [offset(2, 6), offset(1, 9), offset(4, 1)],
            [text.find('x'), text.find('\r'), None]
        );
        assert_eq!([1, 2, 3].map(|line| &text[lines.range(line)]), ["a", "é😀 = x", ""]);
    }
}
