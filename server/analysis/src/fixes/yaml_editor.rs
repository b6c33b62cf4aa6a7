//! Edits YAML and JSON as text, in files, templates and heredocs. All that an edit does not name
//! stays as it is.
//!
//! The extent of block YAML is told by its indentation, which holds around interpolations too. That
//! of flow YAML and JSON is told by spans.

mod format;
mod layout;

use std::ops::Range;

use kubetf_hcl::syntax::token::{line_start, next_line};
use kubetf_hcl::write::{self, SourceEditor};
use kubetf_hcl::{Span, Value};
use kubetf_kubernetes::Json;

use super::edit_builder::EditBuilder;
use super::syntax::{self, Language};
use format::indented;
use layout::Layout;

/// Makes one edit at a key, a scalar or a collection. Each method says which of these it expects,
/// and returns `None` if the edit cannot be made.
pub(super) struct YamlEditor<'e> {
    editor: &'e mut SourceEditor,
    layout: Layout,
    span: Span,
    /// The span's bytes in the file.
    range: Range<usize>,
}

impl<'e> YamlEditor<'e> {
    pub fn at(builder: &'e mut EditBuilder<'_>, span: Span) -> Option<YamlEditor<'e>> {
        let Language::Yaml { is_json, is_template } = syntax::language(builder.sources(), span)?
        else {
            return None;
        };
        let (editor, range) = builder.editor_at(span)?;
        let layout = Layout { text: editor.text().clone(), is_json, is_template };
        Some(YamlEditor { editor, layout, span, range })
    }

    /// At a key, gives it another name.
    pub fn rename(self, name: &str) -> Option<()> {
        let range = self.range.clone();
        let name = format::inline(&name.into(), self.layout.is_quoted(&range));
        self.overwrite(range, &name)
    }

    /// At a scalar, replaces it, unless it spans lines or may hold an interpolation.
    pub fn set_scalar(self, new: &Json) -> Option<()> {
        if self.own_text().contains(['\n', '$', '%']) {
            return None;
        }
        let range = self.range.clone();
        let new = format::inline(new, self.layout.is_quoted(&range));
        self.overwrite(range, &new)
    }

    /// At a key, replaces its value.
    pub fn set_member(self, value: Span, new: &Json) -> Option<()> {
        let colon = self.after_colon()?;
        let old = self.value_range(value)?;
        if !self.is_in_flow() && format::takes_lines(new) {
            let margin = self.layout.column(self.range.start) + 2;
            let lines = indented(&format!("\n{}", format::block(new)), margin);
            return self.overwrite(colon..old.end, &lines);
        }

        let new = format::inline(new, self.layout.is_quoted(&old));
        let gap = &self.layout.text[colon..old.start];
        let was_on_own_line = gap.trim().is_empty() && gap.contains('\n');
        let lacks_space = gap.is_empty() && !self.layout.is_json;
        if was_on_own_line || lacks_space {
            self.overwrite(colon..old.end, &format!(" {new}"))
        } else {
            self.overwrite(old, &new)
        }
    }

    /// At a key, removes it with its value. `is_only` says that the mapping has no other key.
    pub fn remove_member(self, value: Span, is_only: bool) -> Option<()> {
        let start = self.range.start;
        if self.is_in_flow() {
            let end = self.range_of(value)?.end;
            self.remove_from_flow(start..end);
        } else {
            self.remove_from_block(start, is_only, " {}");
        }
        Some(())
    }

    /// At an item of a list, removes it. `is_only` says that the list has no other item.
    pub fn remove_item(self, is_only: bool) -> Option<()> {
        if self.is_in_flow() {
            let range = self.range_of(self.span)?;
            self.remove_from_flow(range);
        } else {
            let dash = self.layout.dash_before(self.range.start)?;
            self.remove_from_block(dash, is_only, " []");
        }
        Some(())
    }

    /// Takes the comma after the member along, or else the one before it.
    fn remove_from_flow(self, member: Range<usize>) {
        let text = &self.layout.text;
        let next = self.layout.skip_whitespace(member.end);
        let range = if text[next..].starts_with(',') {
            member.start..self.layout.skip_whitespace(next + 1)
        } else {
            let before = text[..member.start].trim_end();
            before.strip_suffix(',').unwrap_or(before).len()..member.end
        };
        self.editor.splice(range, "");
    }

    /// A collection that loses its only member is written as `empty`, since it would become null.
    fn remove_from_block(self, start: usize, is_only: bool, empty: &str) {
        let text = &self.layout.text;
        let end = self.layout.block_end(start);
        let next = self.layout.skip_whitespace(end);
        let before = text[..start].trim_end();
        // With other variables, a directive below may write more members.
        let may_have_more = self.layout.is_template && text[next..].starts_with("%{");

        if is_only && !may_have_more && before.ends_with([':', '-']) {
            self.editor.splice(before.len()..end, empty);
        } else if self.layout.starts_its_line(start) {
            self.editor.splice(line_start(text, start)..next_line(text, end), "");
        } else {
            // The member follows a dash, which the next member now takes over.
            self.editor.splice(start..next, "");
        }
    }

    /// At a key, removes the member. Returns what followed its colon, indented as if the key stood
    /// at the margin.
    pub fn cut(self, value: Span, is_only: bool) -> Option<String> {
        if self.is_in_flow() {
            return None;
        }
        let margin = format!("\n{}", " ".repeat(self.layout.column(self.range.start)));
        let after_colon = self.after_colon()?..self.layout.block_end(self.range.start);
        let text = self.layout.text[after_colon].replace(&margin, "\n");
        self.remove_member(value, is_only)?;
        Some(text)
    }

    /// At a mapping, adds the text that [`YamlEditor::cut`] gave below `keys`.
    pub fn paste(self, mapping: &Value, keys: &[&str], value: &str) -> Option<()> {
        let (own_key, outer_keys) = keys.split_last()?;
        let mut lines = format!("{}:{value}", format::key(own_key));
        for key in outer_keys.iter().rev() {
            lines = format!("{}:{}", format::key(key), indented(&format!("\n{lines}"), 2));
        }

        let sibling = self.last_unconditional_key(mapping)?;
        if self.layout.is_in_flow(sibling) {
            return None;
        }
        self.add_lines(sibling, &lines)
    }

    /// At a mapping, adds a key with its value.
    pub fn add_member(self, mapping: &Value, key: &str, new: &Json) -> Option<()> {
        if self.own_text().starts_with('{') {
            let key = format::inline(&key.into(), self.layout.is_json);
            let value = format::inline(new, self.layout.is_json);
            return self.add_to_flow(&format!("{key}: {value}"));
        }
        let sibling = self.last_unconditional_key(mapping)?;
        let member = Json::Map([(key.into(), new.clone())].into_iter().collect());
        let lines = self.escaped(&format::block(&member));
        self.add_lines(sibling, &lines)
    }

    /// At a list, adds an item to its end.
    pub fn add_item(self, list: &Value, new: &Json) -> Option<()> {
        if self.own_text().starts_with('[') {
            let item = format::inline(new, self.layout.is_json);
            return self.add_to_flow(&item);
        }
        let last_item = self.range_of(list.as_items()?.last()?.origin)?;
        let sibling = self.layout.dash_before(last_item.start)?;
        let lines = self.escaped(&format::block(&Json::List([new.clone()].into())));
        self.add_lines(sibling, &lines)
    }

    /// At a key, makes its value the only item of a list.
    pub fn wrap_in_list(self, value: Span) -> Option<()> {
        let old = self.value_range(value)?;
        let written = &self.layout.text[old.clone()];
        let is_on_key_line = !self.layout.text[self.range.end..old.start].contains('\n');
        let fits_brackets = written.starts_with(['"', '\'', '{'])
            || !written.contains([',', '[', ']', '{', '}', '\n']);
        if self.is_in_flow() || (is_on_key_line && fits_brackets) {
            self.editor.splice(old.start..old.start, "[");
            self.editor.splice(old.end..old.end, "]");
            return Some(());
        }

        if is_on_key_line {
            let colon = self.after_colon()?;
            let dash = indented("\n- ", self.layout.column(self.range.start) + 2);
            self.editor.splice(colon..old.start, &dash);
        } else {
            self.editor.splice(old.start..old.start, "- ");
        }
        for (index, _) in written.match_indices('\n') {
            if !written[index + 1..].starts_with(['\r', '\n']) {
                let line = old.start + index + 1;
                self.editor.splice(line..line, "  ");
            }
        }
        Some(())
    }

    /// Adds a member before the closing bracket, with the spacing that the first member has.
    fn add_to_flow(self, member: &str) -> Option<()> {
        let text = &self.layout.text;
        let up_to_last_member = text[..self.range.end].strip_suffix(['}', ']'])?.trim_end();
        let end = up_to_last_member.len();
        let inside = self.range.start + 1;
        let gap = &text[inside..self.layout.skip_whitespace(inside)];

        let separator = match up_to_last_member.chars().last()? {
            '{' | '[' if end == inside => String::new(),
            ',' => gap.into(),
            _ if gap.contains('\n') => format!(",{gap}"),
            _ => ", ".into(),
        };
        let added = separator + &self.escaped(member);
        self.editor.splice(end..end, &added);
        Some(())
    }

    /// Adds lines after the member or item that starts at `sibling`, in its column.
    fn add_lines(self, sibling: usize, lines: &str) -> Option<()> {
        let end = self.layout.block_end(sibling);
        let next = next_line(&self.layout.text, end);
        let after_break = indented(&format!("\n{lines}"), self.layout.column(sibling));
        if next == end {
            // The file does not end with a line break.
            self.editor.splice(end..end, &after_break);
        } else {
            self.editor.splice(next..next, &format!("{}\n", after_break.get(1..)?));
        }
        Some(())
    }

    /// The offset of the mapping's last key that is not inside a template directive.
    fn last_unconditional_key(&self, mapping: &Value) -> Option<usize> {
        let entries = mapping.as_object()?.entries().iter();
        entries
            .filter_map(|entry| Some(self.range_of(entry.key_span)?.start))
            .filter(|key| *key >= self.range.start)
            .filter(|key| self.layout.has_balanced_directives(self.range.start..*key))
            .max()
    }

    /// Replaces text, unless that would lose a comment or a directive.
    fn overwrite(self, range: Range<usize>, new: &str) -> Option<()> {
        let old = self.layout.text.get(range.clone())?;
        let has_comment = old.contains('\n')
            && old.lines().any(|line| line.trim_start().starts_with('#') || line.contains(" #"));
        if has_comment || old.contains("%{") {
            return None;
        }
        let new = self.escaped(new);
        self.editor.splice(range, &new);
        Some(())
    }

    /// At a key, gives all that is written as its value. That includes the `${ }` and the quotes,
    /// which the span `value` may lack.
    fn value_range(&self, value: Span) -> Option<Range<usize>> {
        let text = &self.layout.text;
        if self.is_in_flow() {
            return self.range_of(value).filter(|range| !text[..range.start].ends_with("${"));
        }

        let end = self.layout.block_end(self.range.start);
        let start = end - text.get(self.after_colon()?..end)?.trim_start().len();
        let known_end = self.range_of(value).map_or(start, |range| range.end.clamp(start, end));
        let mut rest = &text[known_end..end];
        if !rest.contains('\n')
            && let Some((before_comment, _)) = rest.split_once(" #")
        {
            rest = before_comment;
        }
        Some(start..known_end + rest.trim_end().len())
    }

    fn own_text(&self) -> &str {
        &self.layout.text[self.range.clone()]
    }

    fn is_in_flow(&self) -> bool {
        self.layout.is_in_flow(self.range.start)
    }

    /// At a key, gives the offset after its colon.
    fn after_colon(&self) -> Option<usize> {
        let text = &self.layout.text;
        let rest = text[self.range.end..].trim_start_matches([' ', '\t']).strip_prefix(':')?;
        Some(text.len() - rest.len())
    }

    /// The bytes of another span, if it is in the same block or file as this editor's.
    fn range_of(&self, span: Span) -> Option<Range<usize>> {
        if span.anchor != self.span.anchor {
            return None;
        }
        let base = self.range.start.checked_sub(self.span.start as usize)?;
        let range = base + span.start as usize..base + span.end as usize;
        self.layout.text.get(range.clone()).is_some().then_some(range)
    }

    fn escaped(&self, text: &str) -> String {
        if self.layout.is_template { write::escape_sequences(text) } else { text.into() }
    }
}
