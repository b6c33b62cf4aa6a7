//! Text that can be addressed both ways: by byte, as kubetf does, and by line and character, as the
//! client does.

use std::ops::Range;

use kubetf_hcl::files::bom_length;
use ropey::{Rope, RopeSlice};
use tower_lsp::lsp_types::{self as lsp, ClientCapabilities, Position, PositionEncodingKind};

#[derive(Clone)]
pub struct Text {
    rope: Rope,
    encoding: Encoding,
    /// The length of a byte order mark that the client does not count.
    bom_length: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    /// Takes the client's first choice, or else the protocol's default.
    pub fn negotiate(client: &ClientCapabilities) -> Encoding {
        let offered = client.general.as_ref().and_then(|all| all.position_encodings.as_deref());
        let known = [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32];
        offered
            .unwrap_or_default()
            .iter()
            .find_map(|kind| known.into_iter().find(|encoding| encoding.kind() == *kind))
            .unwrap_or(Encoding::Utf16)
    }

    pub fn kind(self) -> PositionEncodingKind {
        match self {
            Encoding::Utf8 => PositionEncodingKind::UTF8,
            Encoding::Utf16 => PositionEncodingKind::UTF16,
            Encoding::Utf32 => PositionEncodingKind::UTF32,
        }
    }
}

impl Text {
    pub fn of_buffer(text: &str, encoding: Encoding) -> Text {
        Text { rope: Rope::from_str(text), encoding, bom_length: 0 }
    }

    /// An editor that opens the file will drop its byte order mark.
    pub fn of_file(text: &str, encoding: Encoding) -> Text {
        let bom_length = bom_length(text);
        Text { bom_length, ..Text::of_buffer(&text[bom_length..], encoding) }
    }

    pub fn line_count(&self) -> usize {
        self.rope.len_lines()
    }

    pub fn contents(&self) -> String {
        String::from(&self.rope)
    }

    /// The line break that ends the text, with its offset.
    pub fn final_line_break(&self) -> Option<(usize, &'static str)> {
        let tail = self.rope.slice(self.rope.len_chars().saturating_sub(2)..).to_string();
        let line_break = ["\r\n", "\n"].into_iter().find(|ending| tail.ends_with(ending))?;
        Some((self.bom_length + self.rope.len_bytes() - line_break.len(), line_break))
    }

    /// With no range, this replaces everything.
    pub fn edit(&mut self, range: Option<lsp::Range>, text: &str) {
        let Some(range) = range else {
            self.rope = Rope::from_str(text);
            return;
        };
        let start = self.char_at(range.start);
        let end = self.char_at(range.end);
        self.rope.remove(start.min(end)..start.max(end));
        self.rope.insert(start.min(end), text);
    }

    pub fn offset(&self, position: Position) -> usize {
        self.bom_length + self.rope.char_to_byte(self.char_at(position))
    }

    pub fn position(&self, offset: usize) -> Position {
        let byte = offset.saturating_sub(self.bom_length).min(self.rope.len_bytes());
        let index = self.rope.byte_to_char(byte);
        let line = self.rope.char_to_line(index);
        let before = self.rope.slice(self.rope.line_to_char(line)..index);
        Position::new(line as u32, self.width(before) as u32)
    }

    pub fn range(&self, bytes: &Range<usize>) -> lsp::Range {
        lsp::Range::new(self.position(bytes.start), self.position(bytes.end))
    }

    /// A position past the end of its line, or of the text, means that end.
    fn char_at(&self, position: Position) -> usize {
        let Some(line) = self.rope.get_line(position.line as usize) else {
            return self.rope.len_chars();
        };
        let ending_length = line
            .chars_at(line.len_chars())
            .reversed()
            .take_while(|c| matches!(c, '\n' | '\r'))
            .count();
        let line = line.slice(..line.len_chars() - ending_length);

        let units = self.width(line).min(position.character as usize);
        let column = match self.encoding {
            Encoding::Utf8 => line.byte_to_char(units),
            Encoding::Utf16 => line.utf16_cu_to_char(units),
            Encoding::Utf32 => units,
        };
        self.rope.line_to_char(position.line as usize) + column
    }

    fn width(&self, text: RopeSlice<'_>) -> usize {
        match self.encoding {
            Encoding::Utf8 => text.len_bytes(),
            Encoding::Utf16 => text.len_utf16_cu(),
            Encoding::Utf32 => text.len_chars(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_in_each_encoding() {
        let source = "a\r\né😀x\n";
        let offset = source.find('x').unwrap();
        for (encoding, character) in
            [(Encoding::Utf8, 6), (Encoding::Utf16, 3), (Encoding::Utf32, 2)]
        {
            let text = Text::of_buffer(source, encoding);
            assert_eq!(text.position(offset), Position::new(1, character));
            assert_eq!(text.offset(Position::new(1, character)), offset);
        }
    }

    /// Fails if any dependency turns ropey's `unicode_lines` feature back on.
    #[test]
    fn lines_end_only_where_the_protocol_says() {
        let source = "a\u{2028}b\u{85}c\u{c}d\re\r\nf\ng";
        assert_eq!(
            Text::of_buffer(source, Encoding::Utf16).position(source.len()),
            Position::new(3, 1)
        );
    }

    #[test]
    fn positions_out_of_bounds_are_clamped() {
        let mut text = Text::of_buffer("a😀\r\nb", Encoding::Utf16);
        for (line, character, inserted) in [(0, 99, "!"), (99, 0, "?"), (0, 2, "-")] {
            let position = Position::new(line, character);
            text.edit(Some(lsp::Range::new(position, position)), inserted);
        }
        assert_eq!(text.contents(), "a-😀!\r\nb?");
    }

    #[test]
    fn the_byte_order_mark_of_an_unopened_file_is_not_counted() {
        let text = Text::of_file("\u{feff}ab", Encoding::Utf16);
        assert_eq!((text.position(4), text.offset(Position::new(0, 1))), (Position::new(0, 1), 4));
    }
}
