//! Goes from a span back to the syntax that is written there.

use std::ops::Range;
use std::path::Path;

use kubetf_hcl::ast::{Attribute, Block, Body, Expr, ExprKind, TemplatePart};
use kubetf_hcl::files::is_json;
use kubetf_hcl::references::{Reference, Step};
use kubetf_hcl::{Sources, Span, write};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    Hcl,
    /// YAML or JSON, in a file or a heredoc.
    Yaml {
        is_json: bool,
        is_template: bool,
    },
}

/// Returns `None` inside a quoted string, whose escapes an edit would have to follow.
pub(super) fn language(sources: &Sources, span: Span) -> Option<Language> {
    let path = &sources.locate(span)?.file.path;
    if sources.file(path).is_none() || is_json(path) {
        let is_template = sources.is_template(path) || path.to_string_lossy().ends_with(".tf.json");
        return Some(Language::Yaml { is_json: is_json(path), is_template });
    }

    if let Some(innermost) = expressions_around(sources, span).last()
        && matches!(innermost.kind, ExprKind::String(_) | ExprKind::Template(_))
        && innermost.span != span
    {
        let is_heredoc = sources.locate(innermost.span)?.text().starts_with("<<");
        return is_heredoc.then_some(Language::Yaml { is_json: false, is_template: true });
    }
    Some(Language::Hcl)
}

pub(super) fn span_of(sources: &Sources, file: &Path, range: Range<usize>) -> Option<Span> {
    let start = sources.span_at(file, range.start)?;
    Some(Span { end: start.start + range.len() as u32, ..start })
}

pub(super) fn top_level_block(sources: &Sources, span: Span) -> Option<&Block> {
    let body = file_body(sources, span)?;
    let start_of = |span| sources.locate(span).map(|location| location.range.start);
    let start = start_of(span);
    let before = body.blocks.partition_point(|block| start_of(block.span) <= start);
    match body.blocks[..before].last() {
        Some(block) if block.span.contains(span) => Some(block),
        // The blocks of a JSON file are in no order.
        _ => child_block(body, span),
    }
}

fn innermost_block(sources: &Sources, span: Span) -> Option<&Block> {
    let mut block = top_level_block(sources, span)?;
    while let Some(inner) = child_block(&block.body, span) {
        block = inner;
    }
    Some(block)
}

fn child_block(body: &Body, span: Span) -> Option<&Block> {
    body.blocks.iter().find(|block| block.span.contains(span)).map(|block| &**block)
}

fn file_body(sources: &Sources, span: Span) -> Option<&Body> {
    Some(&sources.file(&sources.locate(span)?.file.path)?.body)
}

/// The block with this header. For a `dynamic` block, that is its `content`.
pub(super) fn block_with_header(sources: &Sources, header: Span) -> Option<&Block> {
    let block = innermost_block(sources, header).filter(|block| block.header.contains(header))?;
    if block.kind.text == "dynamic" {
        block.body.blocks_of("content").next().map(|content| &**content)
    } else {
        Some(block)
    }
}

pub(super) fn attribute_around(sources: &Sources, span: Span) -> Option<&Attribute> {
    let body = match innermost_block(sources, span) {
        Some(block) => &block.body,
        None => file_body(sources, span)?,
    };
    body.attributes.iter().find(|attribute| attribute_span(attribute).contains(span))
}

/// The span from an attribute's name to the end of its value.
pub(super) fn attribute_span(attribute: &Attribute) -> Span {
    Span { end: attribute.value.span.end, ..attribute.name.span }
}

/// The expressions that hold the span, the outermost first.
pub(super) fn expressions_around(sources: &Sources, span: Span) -> Vec<&Expr> {
    let value = attribute_around(sources, span).map(|attribute| &attribute.value);
    let outermost = value.filter(|value| value.span.contains(span));
    std::iter::successors(outermost, |outer| {
        outer.children().into_iter().find(|child| child.span.contains(span))
    })
    .collect()
}

/// The expression with exactly this span.
pub(super) fn expression(sources: &Sources, span: Span) -> Option<&Expr> {
    expressions_around(sources, span).into_iter().find(|expression| expression.span == span)
}

pub(super) fn is_call(sources: &Sources, span: Span) -> bool {
    expression(sources, span).is_some_and(|expression| matches!(expression.kind, ExprKind::Call(_)))
}

/// The span of the whole argument or object item that has this key. Returns `None` if the key is
/// computed.
pub(super) fn member_span(sources: &Sources, key: Span) -> Option<Span> {
    let attribute = attribute_around(sources, key)?;
    if attribute.name.span == key {
        return Some(attribute_span(attribute));
    }

    let parent = expressions_around(sources, key).into_iter().rfind(|outer| outer.span != key)?;
    let ExprKind::Object(items) = &parent.kind else { return None };
    let item = items
        .iter()
        .find(|item| item.key.span == key && matches!(item.key.kind, ExprKind::String(_)))?;
    Some(Span { end: item.value.span.end, ..key })
}

/// Whether the expression is a value that is written out, with nothing to evaluate.
pub(super) fn is_literal(expression: &Expr) -> bool {
    expression.descendants().all(|part| match &part.kind {
        ExprKind::Template(parts) => {
            parts.iter().all(|part| matches!(part, TemplatePart::Literal(..)))
        }
        ExprKind::Null
        | ExprKind::Bool(_)
        | ExprKind::Number(_)
        | ExprKind::String(_)
        | ExprKind::Tuple(_)
        | ExprKind::Object(_)
        | ExprKind::Unary(..) => true,
        _ => false,
    })
}

/// Whether writing over this code would lose a comment.
pub(super) fn contains_comment(code: &str) -> bool {
    // The tokens leave out block comments, and line comments are filtered out here.
    let tokens = write::tokens(code).map(|token| token.text);
    let without_comments =
        tokens.filter(|token| !token.starts_with('#') && !token.starts_with("//"));
    without_comments.map(visible_length).sum::<usize>() < visible_length(code)
}

fn visible_length(text: &str) -> usize {
    text.split_whitespace().map(str::len).sum()
}

/// The object literal whose items win in `expression`: the expression itself, or the last argument
/// of a `merge`.
pub(super) fn winning_object_literal(expression: &Expr) -> Option<&Expr> {
    match &expression.kind {
        ExprKind::Object(_) => Some(expression),
        ExprKind::Call(call) if call.name.text == "merge" && !call.expands_last_argument => {
            winning_object_literal(call.arguments.last()?)
        }
        _ => None,
    }
}

/// The names in an address, without its keys.
pub(super) fn names_in(address: &Expr) -> Vec<(&str, Span)> {
    let Some(reference) = Reference::of(address) else { return Vec::new() };
    let attributes = reference.steps.iter().filter_map(Step::attribute);
    let attributes = attributes.map(|name| (name.text.as_str(), name.span));
    [(reference.root.as_str(), reference.root_span)].into_iter().chain(attributes).collect()
}
