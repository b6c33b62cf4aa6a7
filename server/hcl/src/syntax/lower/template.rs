//! Lowers strings and templates. Their literal text is whatever the source has between the tree's
//! sequences.

use std::ops::Range;

use smol_str::SmolStr;

use super::{Lowering, NodeId};
use crate::ast::{ExprKind, TemplatePart};
use crate::syntax::literal;

/// A template in source order, before its directives are nested.
enum FlatPart {
    /// At most one line.
    Text(SmolStr, Range<usize>),
    Sequence(NodeId),
}

impl Lowering<'_> {
    pub(super) fn template(&self, id: NodeId) -> Option<ExprKind> {
        let (opener, closer) = (id + 1, self.children(id).last()?);
        let is_quoted = self.source(opener) == "\"";
        let content = self.nodes[opener].source.end..self.nodes[closer].source.start;
        if is_quoted && closer == opener + 1 {
            return Some(ExprKind::String(literal::text(&self.text[content], true)));
        }
        let mut pieces = self.pieces(id, content, is_quoted);
        self.apply_strip_markers(&mut pieces);
        if self.source(opener).starts_with("<<-") {
            remove_indentation(&mut pieces);
        }
        Some(ExprKind::Template(self.parts(&mut pieces.into_iter())?.0))
    }

    fn pieces(&self, id: NodeId, content: Range<usize>, is_quoted: bool) -> Vec<FlatPart> {
        let mut pieces = Vec::new();
        let push_text = |pieces: &mut Vec<FlatPart>, mut start: usize, end: usize| {
            for line in self.text[start..end].split_inclusive('\n') {
                pieces.push(FlatPart::Text(
                    literal::text(line, is_quoted),
                    start..start + line.len(),
                ));
                start += line.len();
            }
        };
        let (mut next, mut at) = (id + 1, content.start);
        while next < self.nodes[id].after {
            let node = &self.nodes[next];
            match node.kind {
                "template_directive" | "template_if" | "template_for" => next += 1,
                "quoted_template_start" | "quoted_template_end" => next = node.after,
                _ => {
                    push_text(&mut pieces, at, node.source.start);
                    pieces.push(FlatPart::Sequence(next));
                    (next, at) = (node.after, node.source.end);
                }
            }
        }
        push_text(&mut pieces, at, content.end);
        pieces
    }

    /// As in Terraform, a `~` reaches no further than the one line next to it.
    fn apply_strip_markers(&self, pieces: &mut [FlatPart]) {
        for index in 1..pieces.len() {
            match &mut pieces[index - 1..=index] {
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

    /// The parts up to the directive that ends them, and whether that is an `else`.
    fn parts(
        &self,
        pieces: &mut impl Iterator<Item = FlatPart>,
    ) -> Option<(Vec<TemplatePart>, bool)> {
        let mut parts = Vec::new();
        while let Some(piece) = pieces.next() {
            let id = match piece {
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
                    let (then, has_else) = self.parts(pieces)?;
                    let otherwise = if has_else { self.parts(pieces)?.0 } else { Vec::new() };
                    TemplatePart::If { condition, then, otherwise }
                }
                "template_for_start" => {
                    let (key_name, value_name, collection) = self.for_clause(id)?;
                    TemplatePart::For {
                        key_name,
                        value_name,
                        collection: collection.into(),
                        body: self.parts(pieces)?.0,
                    }
                }
                end => return Some((parts, end == "template_else_intro")),
            });
        }
        parts.shrink_to_fit();
        Some((parts, false))
    }
}

/// Takes from each line of a `<<-` heredoc the indentation of the least indented. Blank lines stay
/// as they are.
fn remove_indentation(pieces: &mut [FlatPart]) {
    let mut lines = Vec::new();
    let mut starts_line = true;
    for piece in pieces {
        let FlatPart::Text(text, range) = piece else {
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
