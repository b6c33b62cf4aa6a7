//! The lines that a template can write, each with what it is made from.

use std::ops::Range;
use std::sync::Arc;

use kubetf_hcl::Span;

use super::outline::{self, HOLE, Key, Line};
use super::parser::Source;
use super::term::{Inputs, ValuePattern};

/// Named templates that include each other can multiply their lines without end.
const MAX_LINES: usize = 200_000;

/// What one template writes for one argument.
pub(crate) struct Output {
    pub(super) source: Arc<Source>,
    pub(super) writes: Vec<Write>,
    /// Everything that the output depends on, its conditions included.
    pub inputs: Inputs,
}

pub(super) struct Write {
    pub lines: Range<u32>,
    /// What decides whether the lines are written.
    pub conditions: Arc<Inputs>,
    /// This is set if an action writes into the line.
    pub action: Option<Box<Written>>,
}

pub(super) struct Written {
    pub inputs: Inputs,
    /// These values are written as they are, or as YAML.
    pub copies: Vec<ValuePattern>,
    pub outputs: Vec<Arc<Output>>,
}

/// One line of the output, or one action in it.
pub(crate) struct OutputLine<'a> {
    /// The keys from the top of the document down to the line.
    pub keys: Vec<Key>,
    pub document: u32,
    pub conditions: Vec<&'a Inputs>,
    /// For each list item around the line: its depth, and its first line's key and value.
    pub items: Vec<(usize, &'a str, &'a str)>,
    source: &'a Source,
    line: &'a Line,
    action: Option<&'a Written>,
}

impl Output {
    /// Lists the lines, those of included templates too, as long as `wants` takes their keys.
    pub fn lines(&self, wants: &dyn Fn(&[Key]) -> bool) -> Vec<OutputLine<'_>> {
        let mut lines = Vec::new();
        self.collect(None, wants, &mut lines, &mut 0);
        lines
    }

    fn collect<'a>(
        &'a self,
        caller: Option<&OutputLine<'a>>,
        wants: &dyn Fn(&[Key]) -> bool,
        out: &mut Vec<OutputLine<'a>>,
        visited: &mut usize,
    ) {
        for write in &self.writes {
            for index in write.lines.clone() {
                *visited += 1;
                if *visited > MAX_LINES {
                    return;
                }
                let line = self.line(index, write, caller);
                if !wants(&line.keys) {
                    continue;
                }
                let included = line.action.map_or(&[][..], |action| &action.outputs);
                if included.is_empty() {
                    out.push(line);
                    continue;
                }
                for output in included {
                    output.collect(Some(&line), wants, out, visited);
                }
            }
        }
    }

    fn line<'a>(
        &'a self,
        index: u32,
        write: &'a Write,
        caller: Option<&OutputLine<'a>>,
    ) -> OutputLine<'a> {
        let lines = &self.source.lines;
        let line = &lines[index as usize];
        let mut found = OutputLine {
            keys: caller.map(|caller| caller.keys.clone()).unwrap_or_default(),
            document: caller.map_or(line.document, |caller| caller.document),
            conditions: caller.map(|caller| caller.conditions.clone()).unwrap_or_default(),
            items: caller.map(|caller| caller.items.clone()).unwrap_or_default(),
            source: &self.source,
            line,
            action: write.action.as_deref(),
        };
        found.conditions.push(&write.conditions);

        let enclosing = std::iter::successors(Some(line), |line| lines.get(line.parent? as usize));
        for line in enclosing.collect::<Vec<_>>().into_iter().rev() {
            if let Some(first) = line.item.map(|item| &lines[item as usize])
                && let Some(Some(key)) = &first.key
                && is_plain(&first.value)
            {
                found.items.push((found.keys.len(), key, &first.value));
            }
            found.keys.extend(line.key.clone());
        }
        found
    }

    /// `number` counts the lines of the template's file, from 1.
    pub fn inputs_of_line(&self, number: usize) -> Option<[Inputs; 2]> {
        let text = self.source.file.text();
        let start: usize =
            text.split_inclusive('\n').take(number.checked_sub(1)?).map(str::len).sum();
        let end = start + text[start..].find('\n').unwrap_or(text.len() - start);

        let mut found: Option<[Inputs; 2]> = None;
        for write in &self.writes {
            let range = &self.source.lines[write.lines.start as usize].range;
            if let Some(action) = &write.action
                && range.start as usize <= end
                && start < range.end as usize
            {
                let [inputs, conditions] = found.get_or_insert_default();
                inputs.add(&action.inputs);
                conditions.add(&write.conditions);
            }
        }
        found
    }

    /// Whether the template writes YAML keys, and not just a scalar such as a name.
    pub(super) fn is_structured(&self) -> bool {
        self.writes.iter().any(|write| {
            let mut lines = write.lines.clone().map(|index| &self.source.lines[index as usize]);
            lines.any(|line| line.key.is_some())
                || write.action.as_ref().is_some_and(|action| !action.outputs.is_empty())
        })
    }
}

impl<'a> OutputLine<'a> {
    /// Returns where the line is, if the user can open its file.
    pub fn span(&self) -> Option<Span> {
        self.source.file.span(self.line.range.start as usize..self.line.range.end as usize)
    }

    pub fn is_unconditional(&self) -> bool {
        self.conditions.iter().all(|inputs| **inputs == Inputs::default())
    }

    pub fn has_key(&self) -> bool {
        self.line.key.is_some()
    }

    /// Returns what the line's action is made from, or `None` for the line's own text.
    pub fn inputs(&self) -> Option<&'a Inputs> {
        Some(&self.action?.inputs)
    }

    pub fn copies(&self) -> &'a [ValuePattern] {
        self.action.map_or(&[], |action| &action.copies)
    }

    /// Returns the value after the line's key, if no action has a part in it.
    pub fn literal(&self) -> Option<&'a str> {
        Some(self.line.value.as_str()).filter(|value| is_plain(value) && !value.contains(HOLE))
    }

    /// Whether the line could have written this scalar.
    pub fn may_write(&self, text: &str) -> bool {
        may_stand_for(&self.line.value, text)
    }

    /// Whether the first line of one of [`Self::items`] could have written this scalar.
    pub fn item_may_write(value: &str, text: &str) -> bool {
        may_stand_for(value, text)
    }
}

fn may_stand_for(value: &str, text: &str) -> bool {
    !is_plain(value) || outline::matches(value, text)
}

/// Whether the text is a whole scalar that reads as it is written.
fn is_plain(value: &str) -> bool {
    !value.is_empty() && !value.starts_with(['|', '>', '{', '[', '&', '*']) && !value.contains('\\')
}
