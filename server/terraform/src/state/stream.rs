//! Walks JSON in constant memory. It only finds where values end, and serde_json parses those that
//! are needed.
//!
//! serde_json's own reader goes byte by byte, which takes ten times as long over what is skipped.

use std::io::BufRead;

use memchr::{memchr_iter, memchr2, memchr3};
use serde::de::DeserializeOwned;
use smol_str::SmolStr;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) struct JsonStream<R> {
    input: R,
    position: u64,
    /// The text of the value that is being parsed.
    text: Vec<u8>,
}

/// What becomes of the bytes that are consumed.
#[derive(Clone, Copy, PartialEq)]
enum Bytes {
    Keep,
    Discard,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum StreamError {
    #[error("it ends early")]
    UnexpectedEnd,
    #[error("it is malformed")]
    Malformed,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl<R: BufRead> JsonStream<R> {
    pub fn new(input: R) -> JsonStream<R> {
        JsonStream { input, position: 0, text: Vec::new() }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// Calls `member` with each key of an object. It must consume the value. `null` has no keys.
    pub fn members(
        &mut self,
        mut member: impl FnMut(&mut Self, &str) -> Result<(), StreamError>,
    ) -> Result<(), StreamError> {
        self.sequence(b'{', b'}', |stream| {
            let key: SmolStr = stream.parse()?;
            stream.expect(b':')?;
            member(stream, &key)
        })
    }

    /// Calls `item` at each item of an array. It must consume the item. `null` has no items.
    pub fn items(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<(), StreamError>,
    ) -> Result<(), StreamError> {
        self.sequence(b'[', b']', item)
    }

    pub fn parse<T: DeserializeOwned>(&mut self) -> Result<T, StreamError> {
        self.text.clear();
        self.consume_value(Bytes::Keep)?;
        serde_json::from_slice(&self.text).map_err(|_| StreamError::Malformed)
    }

    pub fn skip(&mut self) -> Result<(), StreamError> {
        self.consume_value(Bytes::Discard)
    }

    /// Returns the next byte that is not white space or part of a byte order mark.
    pub fn peek(&mut self) -> Result<u8, StreamError> {
        let mut next = 0;
        self.consume_until(Bytes::Discard, |chunk| {
            let offset = chunk
                .iter()
                .position(|byte| !byte.is_ascii_whitespace() && !BYTE_ORDER_MARK.contains(byte))?;
            next = chunk[offset];
            Some(offset)
        })?;
        Ok(next)
    }

    fn sequence(
        &mut self,
        open: u8,
        close: u8,
        mut each: impl FnMut(&mut Self) -> Result<(), StreamError>,
    ) -> Result<(), StreamError> {
        if self.peek()? == b'n' {
            return self.parse();
        }
        self.expect(open)?;
        while self.peek()? != close {
            each(self)?;
            if self.peek()? != close {
                self.expect(b',')?;
            }
        }
        self.expect(close)
    }

    fn expect(&mut self, byte: u8) -> Result<(), StreamError> {
        if self.peek()? != byte {
            return Err(StreamError::Malformed);
        }
        self.consume_until(Bytes::Discard, |_| Some(1))
    }

    fn consume_value(&mut self, bytes: Bytes) -> Result<(), StreamError> {
        match self.peek()? {
            b'"' => self.consume_until(bytes, end_of_string()),
            b'{' => self.consume_until(bytes, end_of_brackets(b'{', b'}')),
            b'[' => self.consume_until(bytes, end_of_brackets(b'[', b']')),
            _ => self
                .consume_until(bytes, |chunk| chunk.iter().position(|byte| b",]}".contains(byte))),
        }
    }

    /// Consumes chunks up to the offset that `end` finds in one.
    fn consume_until(
        &mut self,
        bytes: Bytes,
        mut end: impl FnMut(&[u8]) -> Option<usize>,
    ) -> Result<(), StreamError> {
        loop {
            let chunk = self.input.fill_buf()?;
            if chunk.is_empty() {
                return Err(StreamError::UnexpectedEnd);
            }
            let found = end(chunk);
            let length = found.unwrap_or(chunk.len());
            if bytes == Bytes::Keep {
                self.text.extend_from_slice(&chunk[..length]);
            }
            self.input.consume(length);
            self.position += length as u64;
            if found.is_some() {
                return Ok(());
            }
        }
    }
}

fn end_of_string() -> impl FnMut(&[u8]) -> Option<usize> {
    // The search starts past the opening quote, or past a byte that the last chunk escaped.
    let mut from = 1;
    move |chunk| {
        while let Some(offset) = chunk.get(from..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
            if chunk[from + offset] == b'"' {
                return Some(from + offset + 1);
            }
            from += offset + 2;
        }
        from = from.saturating_sub(chunk.len());
        None
    }
}

/// Stops only at one kind of bracket and at escapes. Whether a stop is inside a string follows from
/// counting quotes.
fn end_of_brackets(open: u8, close: u8) -> impl FnMut(&[u8]) -> Option<usize> {
    let mut from = 0;
    let mut depth = 0_usize;
    let mut quotes = 0_usize;
    move |chunk| {
        while let Some(rest) = chunk.get(from..) {
            let stop = memchr3(open, close, b'\\', rest);
            quotes += memchr_iter(b'"', &rest[..stop.unwrap_or(rest.len())]).count();
            let Some(offset) = stop else { break };
            from += offset + 1;
            match rest[offset] {
                b'\\' => from += 1,
                _ if quotes % 2 == 1 => {}
                byte if byte == open => depth += 1,
                _ if depth == 1 => return Some(from),
                _ => depth -= 1,
            }
        }
        from = from.saturating_sub(chunk.len());
        None
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use serde_json::{Value, json};

    use super::*;

    fn random_text(random: &mut fastrand::Rng) -> String {
        (0..random.usize(..5))
            .filter_map(|_| random.choice(['"', '\\', '[', ']', '{', '}', ',', 'é']))
            .collect()
    }

    fn random_value(random: &mut fastrand::Rng, depth: u32) -> Value {
        match random.u32(..if depth == 0 { 3 } else { 5 }) {
            0 => Value::Null,
            1 => json!(random.i32(..)),
            2 => json!(random_text(random)),
            3 => (0..random.usize(..4)).map(|_| random_value(random, depth - 1)).collect(),
            _ => (0..random.usize(..4))
                .map(|_| (random_text(random), random_value(random, depth - 1)))
                .collect(),
        }
    }

    #[test]
    fn finds_the_same_values_as_serde_wherever_the_chunks_end() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..2000 {
            let values: Vec<_> = (0..4).map(|_| random_value(&mut random, 4)).collect();
            let text = if round % 2 == 0 {
                json!(values).to_string()
            } else {
                format!("{:#}", json!(values))
            };
            let mut stream =
                JsonStream::new(BufReader::with_capacity(random.usize(1..20), text.as_bytes()));
            let mut expected = values.iter();
            let result = stream.items(|stream| {
                let value = expected.next().unwrap();
                if random.bool() {
                    return stream.skip();
                }
                assert_eq!(&stream.parse::<Value>()?, value, "{text}");
                Ok(())
            });
            assert!(result.is_ok() && expected.next().is_none(), "{text}");
        }
    }
}
