//! From a span back to the syntax that stands there.

use std::path::Path;

use kubetf_hcl::ast::{Attribute, Block, Body, Expr, ExprKind, TemplatePart};
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::files::is_json;
use kubetf_hcl::syntax::parse_expression;
use kubetf_hcl::{Evaluation, ModulePath, Sources, Span, Value, write};
use kubetf_provider::ResourceValues;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Hcl,
    /// YAML or JSON, in a file or a heredoc.
    Markup {
        is_json: bool,
        is_template: bool,
    },
}

/// `None` inside a quoted string, whose escapes an edit would have to follow.
pub(crate) fn language(sources: &Sources, span: Span) -> Option<Language> {
    let path = &sources.locate(span)?.file.path;
    if sources.file(path).is_none() || is_json(path) {
        let is_template = sources.is_template(path) || path.to_string_lossy().ends_with(".tf.json");
        return Some(Language::Markup { is_json: is_json(path), is_template });
    }
    match expressions_around(sources, span).last() {
        Some(text @ Expr { kind: ExprKind::String(_) | ExprKind::Template(_), .. })
            if text.span != span =>
        {
            let is_heredoc = sources.locate(text.span)?.text().starts_with("<<");
            is_heredoc.then_some(Language::Markup { is_json: false, is_template: true })
        }
        _ => Some(Language::Hcl),
    }
}

/// The first instance of the module that the file is part of.
pub(crate) fn module<'a>(evaluation: &'a Evaluation, path: &Path) -> Option<&'a Module> {
    evaluation
        .modules
        .iter()
        .find(|module| module.files.iter().any(|file| file.source.path == path))
}

/// The blocks that hold the span, the outermost first.
pub(crate) fn blocks_around(sources: &Sources, span: Span) -> Vec<&Block> {
    let inner = |body| -> Option<&Block> {
        let body: &Body = body;
        body.blocks.iter().find(|block| block.span.contains(span)).map(|block| &**block)
    };
    std::iter::successors(file_body(sources, span).and_then(inner), |block| inner(&block.body))
        .collect()
}

pub(crate) fn attribute_around(sources: &Sources, span: Span) -> Option<&Attribute> {
    let body =
        blocks_around(sources, span).pop().map(|block| &block.body).or(file_body(sources, span))?;
    body.attributes.iter().find(|attribute| attribute_span(attribute).contains(span))
}

/// The expressions that hold the span, the outermost first.
pub(crate) fn expressions_around(sources: &Sources, span: Span) -> Vec<&Expr> {
    let outermost = attribute_around(sources, span)
        .map(|it| &it.value)
        .filter(|value| value.span.contains(span));
    std::iter::successors(outermost, |outer| {
        outer.children().into_iter().find(|it| it.span.contains(span))
    })
    .collect()
}

pub(crate) fn expression(sources: &Sources, span: Span) -> Option<&Expr> {
    expressions_around(sources, span).into_iter().find(|expression| expression.span == span)
}

/// The block with this header; for a `dynamic` block, its content.
pub(crate) fn block(sources: &Sources, header: Span) -> Option<&Block> {
    let block =
        blocks_around(sources, header).pop().filter(|block| block.header.contains(header))?;
    if block.kind.text == "dynamic" {
        block.body.blocks_of("content").next().map(|it| &**it)
    } else {
        Some(block)
    }
}

/// An argument or an object's item, by the span of its literal key: all of it, and its value.
pub(crate) fn member(sources: &Sources, key: Span) -> Option<(Span, &Expr)> {
    let attribute = attribute_around(sources, key)?;
    if attribute.name.span == key {
        return Some((attribute_span(attribute), &attribute.value));
    }
    let ExprKind::Object(items) =
        &expressions_around(sources, key).into_iter().rfind(|it| it.span != key)?.kind
    else {
        return None;
    };
    let item = items
        .iter()
        .find(|item| item.key.span == key && matches!(item.key.kind, ExprKind::String(_)))?;
    Some((Span { end: item.value.span.end, ..key }, &item.value))
}

pub(crate) fn attribute_span(attribute: &Attribute) -> Span {
    Span { end: attribute.value.span.end, ..attribute.name.span }
}

/// Whether it is a value written out, with nothing to evaluate.
pub(crate) fn is_literal(expression: &Expr) -> bool {
    expression.descendants().all(|part| match &part.kind {
        ExprKind::Template(parts) => {
            parts.iter().all(|part| matches!(part, TemplatePart::Literal(..)))
        }
        ExprKind::Null | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) => true,
        other => matches!(other, ExprKind::Tuple(_) | ExprKind::Object(_) | ExprKind::Unary(..)),
    })
}

/// Whether writing over the expression at `span` would lose a comment.
pub(crate) fn holds_comment(sources: &Sources, span: Span) -> Option<bool> {
    let location = sources.locate(span)?;
    let tokens = write::tokens(location.text()).map(|token| token.text);
    let code: String =
        tokens.filter(|token| !token.starts_with('#') && !token.starts_with("//")).collect();
    let visible = |text: &str| text.split_whitespace().map(str::len).sum::<usize>();
    Some(visible(&code) < visible(location.text()))
}

/// The value of an expression in a module instance, as far as the configuration alone tells it.
pub(crate) fn value_of(evaluation: &Evaluation, module: &ModulePath, expression: &Expr) -> Value {
    evaluation.value_of(module, None, expression, &ResourceValues::new(None))
}

pub(crate) fn value_of_code(
    evaluation: &Evaluation,
    module: &ModulePath,
    code: &str,
) -> Option<Value> {
    Some(value_of(evaluation, module, &parse_expression(code).ok()?))
}

/// The names of each reference, as far as they are written out: `local.a.b[count.index]` gives
/// `local a b`.
pub(crate) fn references(expression: &Expr) -> Vec<Vec<&str>> {
    match names(expression) {
        Some(names) => vec![names],
        None => expression.children().into_iter().flat_map(references).collect(),
    }
}

fn names(expression: &Expr) -> Option<Vec<&str>> {
    let (base, last) = match &expression.kind {
        ExprKind::Variable(name) => return Some(vec![name]),
        ExprKind::Attribute(base, name) => (base, &name.text),
        ExprKind::Index(base, key) => match &key.kind {
            ExprKind::String(key) => (base, key),
            _ => return None,
        },
        _ => return None,
    };
    let mut names = names(base)?;
    names.push(last);
    Some(names)
}

fn file_body(sources: &Sources, span: Span) -> Option<&Body> {
    Some(&sources.file(&sources.locate(span)?.file.path)?.body)
}
