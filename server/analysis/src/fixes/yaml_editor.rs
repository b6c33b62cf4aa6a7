//! Edits YAML and JSON as text, in files, templates and heredocs. All that an edit does not name
//! stays as it is.
//!
//! Block YAML is cut by indentation, which holds around interpolations too. Flow YAML and JSON are
//! cut by spans.

mod format;

use std::ops::Range;
use std::sync::Arc;

use kubetf_hcl::syntax::token::{line_end, line_start, next_line};
use kubetf_hcl::write::{self, SourceEditor};
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::Json;

use super::edit_builder::EditBuilder;
use super::syntax::{self, Language};

/// A key, a scalar or a collection, in the file that holds it.
pub(super) struct YamlEditor<'e> {
    editor: &'e mut SourceEditor,
    text: Arc<str>,
    span: Span,
    range: Range<usize>,
    is_json: bool,
    is_template: bool,
}

impl<'e> YamlEditor<'e> {
    pub fn at(draft: &'e mut EditBuilder<'_>, span: Span) -> Option<YamlEditor<'e>> {
        let Language::Markup { is_json, is_template } = syntax::language(draft.sources(), span)?
        else {
            return None;
        };
        let (editor, range) = draft.editor_at(span)?;
        Some(YamlEditor { text: editor.text().clone(), editor, span, range, is_json, is_template })
    }

    pub fn rename(mut self, name: &str) -> Option<()> {
        let name = format::inline(&name.into(), self.is_quoted());
        self.overwrite(self.range.clone(), &name)
    }

    pub fn set_scalar(mut self, new: &Json) -> Option<()> {
        let is_plain = !self.text[self.range.clone()].contains(['\n', '$', '%']);
        let new = format::inline(new, self.is_quoted());
        is_plain.then(|| self.overwrite(self.range.clone(), &new))?
    }

    /// At a key: replaces its value, which ends with `value`.
    pub fn set_member(mut self, value: Span, new: &Json) -> Option<()> {
        let (colon, old) = (self.after_colon()?, self.value_range(value)?);
        let was_quoted = self.is_json || self.text[old.clone()].starts_with('"');
        if self.is_flow(self.range.start) || !format::takes_lines(new) {
            let is_own_line = self.text[colon..old.start].trim().is_empty()
                && self.text[colon..old.start].contains('\n');
            let (start, space) = if is_own_line || colon == old.start && !self.is_json {
                (colon, " ")
            } else {
                (old.start, "")
            };
            return self
                .overwrite(start..old.end, &format!("{space}{}", format::inline(new, was_quoted)));
        }
        let margin = self.column(self.range.start) + 2;
        self.overwrite(colon..old.end, &indented(&format!("\n{}", format::block(new)), margin))
    }

    /// At a key, or else at a list's item: removes it up to the end of `value`.
    pub fn remove(self, value: Span, has_key: bool, is_only: bool) -> Option<()> {
        if self.is_flow(self.range.start) {
            let end = self.range_of(value)?.end;
            let rest = self.text[end..].trim_start();
            let before = self.text[..self.range.start].trim_end();
            let range = match rest.strip_prefix(',') {
                Some(rest) => self.range.start..self.text.len() - rest.trim_start().len(),
                None => before.strip_suffix(',').unwrap_or(before).len()..end,
            };
            self.editor.splice(range, "");
            return Some(());
        }
        let start = if has_key { self.range.start } else { self.dash_before(self.range.start)? };
        let end = self.block_end(start);
        let before = self.text[..start].trim_end();
        // A directive below may write more members with other variables.
        let is_last =
            is_only && !(self.is_template && self.text[end..].trim_start().starts_with("%{"));
        let (range, text) = if is_last && before.ends_with([':', '-']) {
            (before.len()..end, if has_key { " {}" } else { " []" })
        } else if self.text[line_start(&self.text, start)..start].trim().is_empty() {
            (line_start(&self.text, start)..next_line(&self.text, end), "")
        } else {
            (start..self.text.len() - self.text[end..].trim_start().len(), "")
        };
        self.editor.splice(range, text);
        Some(())
    }

    /// At a key: removes the member, and returns what followed its colon, as if the key stood at
    /// the margin.
    pub fn cut(self, value: Span, is_only: bool) -> Option<String> {
        if self.is_flow(self.range.start) {
            return None;
        }
        let margin = format!("\n{}", " ".repeat(self.column(self.range.start)));
        let member =
            self.text[self.after_colon()?..self.block_end(self.range.start)].replace(&margin, "\n");
        self.remove(value, true, is_only).map(|()| member)
    }

    /// At a mapping: adds what [`Markup::cut`] gave, below `keys`.
    pub fn paste(self, mapping: &Value, keys: &[&str], member: &str) -> Option<()> {
        let key = |key: &str| format::inline(&key.into(), false);
        let (own, outer) = keys.split_last()?;
        let nest = |inner: String, name: &&str| {
            format!("{}:{}", key(name), indented(&format!("\n{inner}"), 2))
        };
        let lines = outer.iter().rfold(format!("{}:{member}", key(own)), nest);
        let sibling = self.last_member(mapping).filter(|start| !self.is_flow(*start))?;
        self.add_lines(sibling, &lines)
    }

    pub fn add_member(self, mapping: &Value, key: &str, new: &Json) -> Option<()> {
        let member = Json::Map([(key.into(), new.clone())].into_iter().collect());
        if self.text[self.range.clone()].starts_with('{') {
            let spelt = format!(
                "{}: {}",
                format::inline(&key.into(), self.is_json),
                format::inline(new, self.is_json)
            );
            return self.add_to_flow(&spelt);
        }
        let (sibling, lines) = (self.last_member(mapping)?, self.escaped(&format::block(&member)));
        self.add_lines(sibling, &lines)
    }

    pub fn add_item(self, list: &Value, new: &Json) -> Option<()> {
        if self.text[self.range.clone()].starts_with('[') {
            let spelt = format::inline(new, self.is_json);
            return self.add_to_flow(&spelt);
        }
        let last = self.dash_before(self.range_of(list.as_items()?.last()?.origin)?.start)?;
        let lines = self.escaped(&format::block(&Json::List([new.clone()].into())));
        self.add_lines(last, &lines)
    }

    /// At a key: makes its value the one item of a list.
    pub fn wrap(self, value: Span) -> Option<()> {
        let old = self.value_range(value)?;
        let written = &self.text[old.clone()];
        let is_on_key_line = !self.text[self.range.end..old.start].contains('\n');
        let fits_brackets = written.starts_with(['"', '\'', '{'])
            || !written.contains([',', '[', ']', '{', '}', '\n']);
        if self.is_flow(self.range.start) || (is_on_key_line && fits_brackets) {
            self.editor.splice(old.start..old.start, "[");
            self.editor.splice(old.end..old.end, "]");
            return Some(());
        }
        let dash = if is_on_key_line {
            indented("\n- ", self.column(self.range.start) + 2)
        } else {
            "- ".into()
        };
        let start = if is_on_key_line { self.after_colon()? } else { old.start };
        self.editor.splice(start..old.start, &dash);
        for (index, _) in written
            .match_indices('\n')
            .filter(|(index, _)| !written[index + 1..].starts_with(['\r', '\n']))
        {
            self.editor.splice(old.start + index + 1..old.start + index + 1, "  ");
        }
        Some(())
    }

    fn add_to_flow(self, member: &str) -> Option<()> {
        let inside = self.text[..self.range.end].strip_suffix(['}', ']'])?.trim_end();
        let first = self.text.len() - self.text[self.range.start + 1..].trim_start().len();
        let gap = &self.text[self.range.start + 1..first];
        let separator = match inside.chars().last()? {
            '{' | '[' if inside.len() == self.range.start + 1 => String::new(),
            ',' => gap.into(),
            _ => format!(",{}", if gap.contains('\n') { gap } else { " " }),
        };
        let added = format!("{separator}{}", self.escaped(member));
        self.editor.splice(inside.len()..inside.len(), &added);
        Some(())
    }

    /// Adds lines after the member or item that starts at `sibling`, in its column.
    fn add_lines(self, sibling: usize, lines: &str) -> Option<()> {
        let end = self.block_end(sibling);
        let (at, lines) =
            (next_line(&self.text, end), indented(&format!("\n{lines}"), self.column(sibling)));
        self.editor
            .splice(at..at, &if at == end { lines } else { format!("{}\n", lines.get(1..)?) });
        Some(())
    }

    /// The last key of the mapping that no directive makes conditional.
    fn last_member(&self, mapping: &Value) -> Option<usize> {
        let keys =
            mapping.as_object()?.entries().iter().filter_map(|entry| self.range_of(entry.key_span));
        let is_unconditional = |start: &usize| {
            let before = self.text.get(self.range.start..*start).unwrap_or_default();
            let count = |word: &str| {
                before
                    .split("%{")
                    .skip(1)
                    .filter(|it| it.trim_start_matches(['~', ' ']).starts_with(word))
                    .count()
            };
            *start >= self.range.start && count("if") + count("for") == count("end")
        };
        keys.map(|key| key.start).filter(is_unconditional).max()
    }

    fn overwrite(&mut self, range: Range<usize>, new: &str) -> Option<()> {
        let old = self.text.get(range.clone())?;
        let has_comment = old.contains('\n')
            && old.lines().any(|line| line.trim_start().starts_with('#') || line.contains(" #"));
        let new = self.escaped(new);
        (!has_comment && !old.contains("%{")).then(|| self.editor.splice(range, &new))
    }

    /// At a key: all that is written as its value, with the `${ }` and the quotes that `value` may
    /// lack.
    fn value_range(&self, value: Span) -> Option<Range<usize>> {
        if self.is_flow(self.range.start) {
            return self.range_of(value).filter(|range| !self.text[..range.start].ends_with("${"));
        }
        let (colon, end) = (self.after_colon()?, self.block_end(self.range.start));
        let start = end - self.text.get(colon..end)?.trim_start().len();
        let known_end = self.range_of(value).map_or(start, |range| range.end.clamp(start, end));
        let rest = &self.text[known_end..end];
        let rest = if rest.contains('\n') { rest } else { rest.split(" #").next()? };
        Some(start..known_end + rest.trim_end().len())
    }

    /// The end of the last line of the member or item that starts at `start`.
    fn block_end(&self, start: usize) -> usize {
        let (column, is_item) = (self.column(start), self.text[start..].starts_with('-'));
        let (mut end, mut line) = (line_end(&self.text, start), next_line(&self.text, start));
        let mut open_directives = 0_usize;
        while line < self.text.len() {
            let whole = &self.text[line..line_end(&self.text, line)];
            let (content, indent) = (whole.trim_start(), whole.len() - whole.trim_start().len());
            let directive = content
                .strip_prefix("%{")
                .map(|it| it.trim_start_matches(['~', ' ']))
                .filter(|_| self.is_template);
            let is_below = indent > column
                || (indent == column && !is_item && (content == "-" || content.starts_with("- ")));
            match directive {
                Some(word) if word.starts_with("if") || word.starts_with("for") => {
                    open_directives += 1
                }
                Some(_) if open_directives == 0 => break,
                Some(word) => {
                    open_directives -= usize::from(word.starts_with("end"));
                    end = line + whole.len();
                }
                None if content.is_empty() || (content.starts_with('#') && !is_below) => {}
                None if is_below => end = line + whole.len(),
                None => break,
            }
            line = next_line(&self.text, line);
        }
        end
    }

    fn dash_before(&self, item: usize) -> Option<usize> {
        self.text[..item].trim_end().strip_suffix('-').map(str::len)
    }

    fn after_colon(&self) -> Option<usize> {
        let rest = self.text[self.range.end..].trim_start_matches([' ', '\t']).strip_prefix(':')?;
        Some(self.text.len() - rest.len())
    }

    /// Whether what starts at `start` is inside brackets.
    fn is_flow(&self, start: usize) -> bool {
        let own_line = self.text[line_start(&self.text, start)..start].trim();
        let previous = self.text[..start].trim_end();
        let is_first_on_line = own_line.is_empty()
            && previous.rsplit('\n').next().is_some_and(|line| !line.contains('#'));
        self.is_json
            || ((is_first_on_line || !own_line.is_empty()) && previous.ends_with(['{', '[', ',']))
    }

    fn is_quoted(&self) -> bool {
        self.is_json || self.text[self.range.clone()].starts_with('"')
    }

    fn column(&self, at: usize) -> usize {
        at - line_start(&self.text, at)
    }

    fn range_of(&self, span: Span) -> Option<Range<usize>> {
        let base = self.range.start.checked_sub(self.span.start as usize)?;
        let range = base + span.start as usize..base + span.end as usize;
        (span.anchor == self.span.anchor && self.text.get(range.clone()).is_some()).then_some(range)
    }

    fn escaped(&self, text: &str) -> String {
        if self.is_template { write::escape_sequences(text) } else { text.into() }
    }
}

/// Indents every line but the first.
fn indented(text: &str, columns: usize) -> String {
    let lines = text.split('\n').enumerate().map(|(index, line)| {
        match index == 0 || line.trim().is_empty() {
            true => line.to_owned(),
            false => " ".repeat(columns) + line,
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}
