//! Lowers strings and templates. Their literal text is whatever the source has between the
//! interpolations and directives in the tree.

use std::ops::Range;

use smol_str::SmolStr;

use super::{Lowering, NodeId};
use crate::ast::{ExprKind, TemplatePart};
use crate::syntax::literal;

/// A part of a template in source order, before directives are nested.
enum FlatPart {
    /// Literal text of at most one line.
    Text(SmolStr, Range<usize>),
    Sequence(NodeId),
}

impl Lowering<'_> {
    pub(super) fn template(&self, id: NodeId) -> Option<ExprKind> {
        let opener = id + 1;
        let closer = self.children(id).last()?;
        let is_quoted = self.source(opener) == "\"";
        let content = self.nodes[opener].source.end..self.nodes[closer].source.start;
        if is_quoted && closer == opener + 1 {
            return Some(ExprKind::String(literal::text(&self.text[content], true)));
        }

        let mut flat = self.flat_parts(id, content, is_quoted);
        self.apply_strip_markers(&mut flat);
        if self.source(opener).starts_with("<<-") {
            remove_indentation(&mut flat);
        }
        let (parts, _) = self.parts(&mut flat.into_iter())?;
        Some(ExprKind::Template(parts))
    }

    fn flat_parts(&self, id: NodeId, content: Range<usize>, is_quoted: bool) -> Vec<FlatPart> {
        let mut flat = Vec::new();
        let mut next = id + 1;
        let mut text_start = content.start;
        while next < self.nodes[id].after {
            let node = &self.nodes[next];
            match node.kind {
                "template_directive" | "template_if" | "template_for" => next += 1,
                "quoted_template_start" | "quoted_template_end" => next = node.after,
                _ => {
                    self.push_lines(&mut flat, text_start..node.source.start, is_quoted);
                    flat.push(FlatPart::Sequence(next));
                    next = node.after;
                    text_start = node.source.end;
                }
            }
        }
        self.push_lines(&mut flat, text_start..content.end, is_quoted);
        flat
    }

    fn push_lines(&self, flat: &mut Vec<FlatPart>, range: Range<usize>, is_quoted: bool) {
        let mut start = range.start;
        for line in self.text[range].split_inclusive('\n') {
            flat.push(FlatPart::Text(literal::text(line, is_quoted), start..start + line.len()));
            start += line.len();
        }
    }

    /// As in Terraform, a `~` reaches no further than the one line next to it.
    fn apply_strip_markers(&self, flat: &mut [FlatPart]) {
        for index in 1..flat.len() {
            match &mut flat[index - 1..=index] {
                [FlatPart::Text(text, range), FlatPart::Sequence(id)]
                    if self.source(*id)[2..].starts_with('~') =>
                {
                    range.end = range.start + self.text[range.clone()].trim_end().len();
                    *text = text.trim_end().into();
                }
                [FlatPart::Sequence(id), FlatPart::Text(text, range)]
                    if self.source(*id).ends_with("~}") =>
                {
                    range.start = range.end - self.text[range.clone()].trim_start().len();
                    *text = text.trim_start().into();
                }
                _ => {}
            }
        }
    }

    /// Nests the parts up to the directive that ends them. Also returns whether that directive is
    /// `else`.
    fn parts(
        &self,
        flat: &mut impl Iterator<Item = FlatPart>,
    ) -> Option<(Vec<TemplatePart>, bool)> {
        let mut parts = Vec::new();
        while let Some(part) = flat.next() {
            let id = match part {
                FlatPart::Text(text, range) => {
                    parts.push(TemplatePart::Literal(text, self.spans.span(range)));
                    continue;
                }
                FlatPart::Sequence(id) => id,
            };
            parts.push(match self.nodes[id].kind {
                "template_interpolation" => {
                    TemplatePart::Interpolation(self.expression(self.child(id, "expression")?)?)
                }
                "template_if_intro" => {
                    let condition = self.expression(self.child(id, "expression")?)?.into();
                    let (then, has_else) = self.parts(flat)?;
                    let (otherwise, _) =
                        if has_else { self.parts(flat)? } else { Default::default() };
                    TemplatePart::If { condition, then, otherwise }
                }
                "template_for_start" => {
                    let (key_name, value_name, collection) = self.for_clause(id)?;
                    let (body, _) = self.parts(flat)?;
                    TemplatePart::For { key_name, value_name, collection: collection.into(), body }
                }
                end => return Some((parts, end == "template_else_intro")),
            });
        }
        parts.shrink_to_fit();
        Some((parts, false))
    }
}

/// Removes the indentation of the least indented line from every line of a `<<-` heredoc. Blank
/// lines stay as they are.
fn remove_indentation(flat: &mut [FlatPart]) {
    let mut lines = Vec::new();
    let mut starts_line = true;
    for part in flat {
        let FlatPart::Text(text, range) = part else {
            // A line that starts with a sequence has no indentation, so there is none to remove.
            if starts_line {
                return;
            }
            continue;
        };
        let ends_line = text.ends_with('\n');
        if starts_line && !(ends_line && text.trim_start().is_empty()) {
            lines.push((text, range));
        }
        starts_line = ends_line;
    }

    let indents =
        lines.iter().map(|(text, _)| text.chars().take_while(|c| c.is_whitespace()).count());
    let least = indents.min().unwrap_or(0);
    for (text, range) in lines {
        let length: usize = text.chars().take(least).map(char::len_utf8).sum();
        *text = text[length..].into();
        range.start = range.end.min(range.start + length);
    }
}
