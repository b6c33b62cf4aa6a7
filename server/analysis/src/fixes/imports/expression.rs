//! Writes a value from anywhere in a configuration as an expression of the root module, where
//! `import` blocks go.
//!
//! It works on an evaluation with no inputs. What is known there is written out. What is unknown
//! leads by its origin to the expression that made it, whose references are then replaced in the
//! same way.

use std::path::Path;

use kubetf_hcl::ast::{Block, Expr, ExprKind};
use kubetf_hcl::files::is_json;
use kubetf_hcl::references::{Accessor, Reference};
use kubetf_hcl::syntax::parse_expression;
use kubetf_hcl::value::{ListKind, PieceKind, TextSource};
use kubetf_hcl::{Address, Data, Evaluation, InstanceKey, ModulePath, Span, Value, types, write};

use crate::fixes::configuration::{self, instance_keys, module_prefix};
use crate::fixes::syntax;

/// At most this many references are followed from one value. A longer chain would give code that
/// nobody can read.
const MAX_DEPTH: usize = 12;
const MAX_LENGTH: usize = 2_000;

/// A part of a string template.
pub(super) enum Part {
    Text(String),
    Code(String),
}

pub(super) fn template(mut parts: Vec<Part>) -> String {
    parts.retain(|part| !matches!(part, Part::Text(text) if text.is_empty()));
    if let [Part::Code(only)] = &parts[..] {
        return only.clone();
    }

    let mut code = String::from('"');
    for part in parts {
        match part {
            Part::Text(text) => {
                let quoted = write::quote(&text);
                code += &quoted[1..quoted.len() - 1];
            }
            Part::Code(expression) => code += &format!("${{{expression}}}"),
        }
    }
    code + "\""
}

/// The `count` or the `for_each` of a block.
pub(super) struct Repetition {
    pub is_count: bool,
    pub value: Value,
}

/// Translates the values of one instance. Its methods return `None` for what is sensitive, or has
/// no name in the root module.
#[derive(Clone, Copy)]
pub(super) struct RootScope<'a> {
    evaluation: &'a Evaluation,
    /// The instance that the values belong to. Its unknown key, if it has one, becomes the import's
    /// own `each`.
    address: &'a Address,
    references_followed: usize,
}

/// The place of an expression that is being translated.
struct ExpressionSite<'a> {
    module: &'a ModulePath,
    /// The top-level block that holds the expression.
    block: &'a Block,
    /// The variables of the `for` expressions inside it.
    loop_variables: Vec<&'a str>,
}

/// What becomes of one part of an expression in an `import` block.
enum Translation {
    Keep,
    Replace(String),
    /// Each of its children is translated by itself.
    Descend,
}

impl<'a> RootScope<'a> {
    pub fn new(evaluation: &'a Evaluation, address: &'a Address) -> RootScope<'a> {
        RootScope { evaluation, address, references_followed: 0 }
    }

    /// Writes a string as the parts of a template.
    pub fn template_parts(&self, value: &Value) -> Option<Vec<Part>> {
        if value.sensitive {
            return None;
        }
        if !value.is_unknown() {
            return Some(vec![Part::Text(types::to_text(value).ok()??.to_string())]);
        }

        // A call says more than the pieces of its result, and reads as the user wrote it.
        if !syntax::is_call(&self.evaluation.sources, value.origin)
            && let Some(text) = value.as_text()
            && let Some(TextSource::Pieces(pieces)) = text.source.as_deref()
        {
            let mut parts = Vec::new();
            let mut done = 0;
            for piece in pieces {
                match &piece.kind {
                    PieceKind::UnknownLines(_) => return None,
                    PieceKind::Interpolated(hole) if hole.is_unknown() => {
                        let known = text.text.get(done..piece.range.start as usize)?;
                        parts.push(Part::Text(known.into()));
                        parts.push(Part::Code(self.code(hole)?));
                        done = piece.range.end as usize;
                    }
                    _ => {}
                }
            }
            parts.push(Part::Text(text.text.get(done..)?.into()));
            return Some(parts);
        }
        Some(vec![Part::Code(self.code_at(value.origin)?)])
    }

    /// The repetition of the block at this depth of the address.
    pub fn repetition(&self, depth: usize) -> Option<Repetition> {
        let block = configuration::block_at_depth(self.evaluation, self.address, depth)?;
        let count = block.body.attribute("count");
        let argument = count.or(block.body.attribute("for_each"))?;
        let module = module_prefix(&self.address.module, depth);
        let value = configuration::value_of(self.evaluation, &module, &argument.value);
        Some(Repetition { is_count: count.is_some(), value })
    }

    pub fn code(&self, value: &Value) -> Option<String> {
        if value.contains_sensitive() || self.references_followed > MAX_DEPTH {
            return None;
        }
        let inner = RootScope { references_followed: self.references_followed + 1, ..*self };
        let code = match &value.data {
            Data::Unknown(_) => template(inner.template_parts(value)?),
            Data::List(list) if list.has_known_length() => {
                let items: Vec<_> =
                    list.items.iter().map(|item| inner.code(item)).collect::<Option<_>>()?;
                let tuple = format!("[{}]", items.join(", "));
                if list.kind == ListKind::Set { format!("toset({tuple})") } else { tuple }
            }
            Data::Object(object) if !object.is_open => {
                let mut items = Vec::new();
                for entry in object.entries() {
                    let value = inner.code(&entry.value)?;
                    items.push(format!("{} = {value}", write::key(&entry.key)));
                }
                if items.is_empty() { "{}".into() } else { format!("{{ {} }}", items.join(", ")) }
            }
            Data::List(_) | Data::Object(_) => inner.code_at(value.origin)?,
            _ => write::value(value)?,
        };
        (code.len() <= MAX_LENGTH).then_some(code)
    }

    /// Translates what is written at a value's origin: an expression, or a root variable's block.
    fn code_at(&self, origin: Span) -> Option<String> {
        let sources = &self.evaluation.sources;
        let location = sources.locate(origin)?;
        if is_json(&location.file.path) {
            return None;
        }
        let module = self.module_of(&location.file.path)?;
        let block = syntax::top_level_block(sources, origin)?;
        if block.header == origin {
            if block.kind.text != "variable" || !module.is_root() {
                return None;
            }
            return Some(format!("var.{}", block.labels.first()?.text));
        }
        if location.text().contains("<<") {
            return None;
        }

        let expression = syntax::expression(sources, origin)?;
        let site = ExpressionSite { module, block, loop_variables: loop_variables(expression) };
        let mut replacements = Vec::new();
        self.collect_replacements(&site, expression, &mut replacements)?;

        let mut code = location.text().to_owned();
        for (span, replacement) in replacements.iter().rev() {
            let range = (span.start - origin.start) as usize..(span.end - origin.start) as usize;
            code.replace_range(range, replacement);
        }
        Some(code.replace('\r', ""))
    }

    /// Adds, in source order, the code for each reference that means nothing in an `import` block.
    fn collect_replacements(
        &self,
        site: &ExpressionSite,
        expression: &Expr,
        replacements: &mut Vec<(Span, String)>,
    ) -> Option<()> {
        match self.translate(site, expression)? {
            Translation::Keep => {}
            Translation::Replace(code) => replacements.push((expression.span, parenthesised(code))),
            Translation::Descend => {
                for child in expression.children() {
                    self.collect_replacements(site, child, replacements)?;
                }
            }
        }
        Some(())
    }

    fn translate(&self, site: &ExpressionSite, expression: &Expr) -> Option<Translation> {
        let Some(reference) = Reference::of(expression).filter(has_only_literal_keys) else {
            return Some(Translation::Descend);
        };
        let root = reference.root.as_str();
        match (root, &reference.steps[..]) {
            _ if site.loop_variables.contains(&root) => Some(Translation::Keep),
            ("terraform" | "tofu", _) => Some(Translation::Keep),
            ("var" | "local", _) if site.module.is_root() => Some(Translation::Keep),
            ("each" | "count", [step]) => {
                let attribute = step.attribute().map_or("", |name| &name.text);
                Some(Translation::Replace(self.iterator_code(site, root, attribute)?))
            }
            ("each", _) => Some(Translation::Descend),
            (_, []) => None,
            _ => self.translate_by_value(site, root, expression),
        }
    }

    fn translate_by_value(
        &self,
        site: &ExpressionSite,
        root: &str,
        reference: &Expr,
    ) -> Option<Translation> {
        let value = configuration::value_of(self.evaluation, site.module, reference);
        let becomes_unknown_here =
            !value.is_wholly_known() && reference.span.contains(value.origin);
        if !becomes_unknown_here {
            Some(Translation::Replace(self.code(&value)?))
        } else if matches!(root, "var" | "local") {
            Some(Translation::Descend)
        } else if site.module.is_root() {
            // Only the state knows the value, as for a data source or a `random_id`.
            Some(Translation::Keep)
        } else {
            None
        }
    }

    /// Translates `each.key`, `each.value` or `count.index` in a block on the way to the instance.
    fn iterator_code(&self, site: &ExpressionSite, root: &str, attribute: &str) -> Option<String> {
        if !self.address.module.0.starts_with(&site.module.0) {
            return None;
        }
        let depth = site.module.0.len();
        let block = configuration::block_at_depth(self.evaluation, self.address, depth)?;
        if block.header != site.block.header {
            return None;
        }

        match instance_keys(self.address).nth(depth)? {
            InstanceKey::Unknown if root == "count" => Some("each.value".into()),
            InstanceKey::Unknown => Some(format!("each.{attribute}")),
            InstanceKey::Index(index) => Some(index.to_string()),
            InstanceKey::Name(key) => {
                let for_each = &site.block.body.attribute("for_each")?.value;
                match configuration::value_of(self.evaluation, site.module, for_each).get(key) {
                    Some(element) if attribute == "value" => self.code(element),
                    _ => Some(write::quote(key)),
                }
            }
            InstanceKey::None => None,
        }
    }

    /// The module instance in which a file's expressions were evaluated: the one around the
    /// instance, or else the module's only instance.
    fn module_of(&self, file: &Path) -> Option<&'a ModulePath> {
        if let Some(module) =
            configuration::enclosing_module_of_file(self.evaluation, self.address, file)
        {
            return Some(&module.path);
        }
        let modules = self.evaluation.modules.iter();
        let mut instances = modules.filter(|module| configuration::has_file(module, file));
        match (instances.next(), instances.next()) {
            (Some(only), None) => Some(&only.path),
            _ => None,
        }
    }
}

fn has_only_literal_keys(reference: &Reference) -> bool {
    reference.steps.iter().all(|step| match step.accessor {
        Accessor::Attribute(_) => true,
        Accessor::Index(key) => syntax::is_literal(key),
    })
}

fn loop_variables(expression: &Expr) -> Vec<&str> {
    let mut names = Vec::new();
    for part in expression.descendants() {
        if let ExprKind::For(for_expr) = &part.kind {
            names.extend(for_expr.key_name.as_ref().map(|name| name.text.as_str()));
            names.push(for_expr.value_name.text.as_str());
        }
    }
    names
}

/// Makes code fit in the place of a reference, whatever operator is next to it.
fn parenthesised(code: String) -> String {
    match parse_expression(&code).map(|expression| expression.kind) {
        Ok(ExprKind::Binary(..) | ExprKind::Unary(..) | ExprKind::Conditional(..)) | Err(_) => {
            format!("({code})")
        }
        Ok(_) => code,
    }
}
