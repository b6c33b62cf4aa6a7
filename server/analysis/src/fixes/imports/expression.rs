//! Writes a value from anywhere in a configuration as an expression of the root module, where
//! `import` blocks stand.
//!
//! It works on an evaluation with no inputs. What is known there is written out. What is unknown
//! leads by its origin to the expression that made it, whose references are then replaced in the
//! same way.

use kubetf_hcl::ast::{Block, Expr, ExprKind};
use kubetf_hcl::files::is_json;
use kubetf_hcl::value::{ListKind, PieceKind, TextSource};
use kubetf_hcl::{Address, Data, Evaluation, InstanceKey, ModulePath, Span, Value, types, write};

use crate::fixes::syntax;

/// How many references are followed from one value. A longer chain would give code that nobody can
/// read.
const MAX_DEPTH: usize = 12;
const MAX_LENGTH: usize = 2_000;

/// A part of a string template.
pub(super) enum Part {
    Text(String),
    Code(String),
}

pub(super) fn template(parts: &[Part]) -> String {
    let is_empty = |part: &&Part| matches!(part, Part::Text(text) if text.is_empty());
    let parts: Vec<&Part> = parts.iter().filter(|part| !is_empty(part)).collect();
    if let [Part::Code(only)] = parts[..] {
        return only.clone();
    }
    let mut code = String::from('"');
    for part in parts {
        match part {
            Part::Text(text) => {
                let quoted = write::quote(text);
                code += &quoted[1..quoted.len() - 1];
            }
            Part::Code(expression) => code += &format!("${{{expression}}}"),
        }
    }
    code + "\""
}

/// Its methods give `None` for what is sensitive, or has no name in the root module.
#[derive(Clone, Copy)]
pub(super) struct RootScope<'a> {
    evaluation: &'a Evaluation,
    /// The instance that the values belong to. Its unknown key, if it has one, is the import's own
    /// `each`.
    address: &'a Address,
    depth: usize,
}

impl<'a> RootScope<'a> {
    pub fn new(evaluation: &'a Evaluation, address: &'a Address) -> RootScope<'a> {
        RootScope { evaluation, address, depth: 0 }
    }

    /// A string as the parts of a template.
    pub fn parts(&self, value: &Value) -> Option<Vec<Part>> {
        if value.sensitive {
            return None;
        }
        if !value.is_unknown() {
            return Some(vec![Part::Text(types::to_text(value).ok()??.to_string())]);
        }
        // The call says more than the pieces of its result, and reads as the user wrote it.
        let origin = syntax::expression(&self.evaluation.sources, value.origin);
        if origin.is_some_and(|it| matches!(it.kind, ExprKind::Call(_))) {
            return Some(vec![Part::Code(self.at(value.origin)?)]);
        }
        let pieces = value.as_text().and_then(|text| match text.source.as_deref()? {
            TextSource::Pieces(pieces) => Some((&text.text, pieces)),
            TextSource::Encoded(..) => None,
        });
        let Some((text, pieces)) = pieces else {
            return Some(vec![Part::Code(self.at(value.origin)?)]);
        };
        let (mut parts, mut done) = (Vec::new(), 0);
        for piece in pieces {
            match &piece.kind {
                PieceKind::UnknownLines(_) => return None,
                PieceKind::Interpolated(hole) if hole.is_unknown() => {
                    parts.push(Part::Text(text.get(done..piece.range.start as usize)?.into()));
                    parts.push(Part::Code(self.code(hole)?));
                    done = piece.range.end as usize;
                }
                _ => {}
            }
        }
        parts.push(Part::Text(text.get(done..)?.into()));
        Some(parts)
    }

    /// Whether the block at this level of the address has `count`, and the value of its `count` or
    /// `for_each`.
    pub fn repetition(&self, level: usize) -> Option<(bool, Value)> {
        let (module, block) = self.block_at(level)?;
        let count = block.body.attribute("count");
        let argument = count.or(block.body.attribute("for_each"))?;
        Some((count.is_some(), syntax::value_of(self.evaluation, &module, &argument.value)))
    }

    pub fn code(&self, value: &Value) -> Option<String> {
        if value.contains_sensitive() || self.depth > MAX_DEPTH {
            return None;
        }
        let inner = RootScope { depth: self.depth + 1, ..*self };
        let code = match &value.data {
            Data::Unknown(_) => template(&inner.parts(value)?),
            Data::List(list) if list.has_known_length() => {
                let items: Vec<_> =
                    list.items.iter().map(|item| inner.code(item)).collect::<Option<_>>()?;
                let tuple = format!("[{}]", items.join(", "));
                if list.kind == ListKind::Set { format!("toset({tuple})") } else { tuple }
            }
            Data::Object(object) if !object.is_open => {
                let mut items = Vec::new();
                for entry in object.entries() {
                    items.push(format!(
                        "{} = {}",
                        write::key(&entry.key),
                        inner.code(&entry.value)?
                    ));
                }
                if items.is_empty() {
                    "{}".to_owned()
                } else {
                    format!("{{ {} }}", items.join(", "))
                }
            }
            Data::List(_) | Data::Object(_) => inner.at(value.origin)?,
            _ => write::value(value)?,
        };
        (code.len() <= MAX_LENGTH).then_some(code)
    }

    /// What is written at a value's origin: an expression, or the block of a root variable.
    fn at(&self, origin: Span) -> Option<String> {
        let sources = &self.evaluation.sources;
        let location = sources.locate(origin).filter(|at| !is_json(&at.file.path))?;
        let module = self.module_of(&location.file.path)?;
        let block = *syntax::blocks_around(sources, origin).first()?;
        if block.header == origin {
            let name = &block.labels.first()?.text;
            return (block.kind.text == "variable" && module.is_root())
                .then(|| format!("var.{name}"));
        }
        let expression = syntax::expression(sources, origin)?;
        if location.text().contains("<<") {
            return None;
        }
        let mut replacements = Vec::new();
        self.replace_references(
            &module,
            block,
            expression,
            &bound_names(expression),
            &mut replacements,
        )?;
        let mut code = location.text().to_owned();
        for (span, text) in replacements.iter().rev() {
            code.replace_range(
                (span.start - origin.start) as usize..(span.end - origin.start) as usize,
                text,
            );
        }
        Some(code.replace('\r', ""))
    }

    /// Adds, in order, the code that takes the place of each reference that means nothing in an
    /// `import` block.
    fn replace_references(
        &self,
        module: &ModulePath,
        block: &Block,
        expression: &Expr,
        bound: &[&str],
        replacements: &mut Vec<(Span, String)>,
    ) -> Option<()> {
        let code = match traversal(expression).as_deref() {
            None => None,
            Some([first, ..]) if bound.contains(first) => return Some(()),
            Some(["terraform" | "tofu", ..]) => return Some(()),
            Some(["var" | "local", ..]) if module.is_root() => return Some(()),
            Some([iterator @ ("each" | "count"), member]) => {
                Some(self.iterator(module, block, iterator, member)?)
            }
            Some(["each", ..]) => None,
            Some([] | [_]) => return None,
            Some(names) => {
                let value = syntax::value_of(self.evaluation, module, expression);
                let is_made_here =
                    !value.is_wholly_known() && expression.span.contains(value.origin);
                match names[0] {
                    _ if !is_made_here => Some(self.code(&value)?),
                    "var" | "local" => None,
                    // It is known only from the state, as a data source or a `random_id` is.
                    _ => return module.is_root().then_some(()),
                }
            }
        };
        match code {
            Some(code) => replacements.push((expression.span, parenthesised(code))),
            None => {
                for child in expression.children() {
                    self.replace_references(module, block, child, bound, replacements)?;
                }
            }
        }
        Some(())
    }

    /// `each.key`, `each.value` or `count.index` in a block on the way to the instance.
    fn iterator(
        &self,
        module: &ModulePath,
        block: &Block,
        iterator: &str,
        member: &str,
    ) -> Option<String> {
        let level = module.0.len();
        let (owner, own_block) = self.block_at(level)?;
        if owner != *module || own_block.header != block.header {
            return None;
        }
        match super::keys(self.address).nth(level)? {
            InstanceKey::Unknown if iterator == "count" => Some("each.value".into()),
            InstanceKey::Unknown => Some(format!("each.{member}")),
            InstanceKey::Index(index) => Some(index.to_string()),
            InstanceKey::Name(key) => {
                let collection = syntax::value_of(
                    self.evaluation,
                    module,
                    &block.body.attribute("for_each")?.value,
                );
                match collection.get(key) {
                    Some(element) if member == "value" => self.code(element),
                    _ => Some(write::quote(key)),
                }
            }
            InstanceKey::None => None,
        }
    }

    /// The module call at a level of the address, or past them the resource, with the module that
    /// it is written in.
    fn block_at(&self, level: usize) -> Option<(ModulePath, &'a Block)> {
        let steps = &self.address.module.0;
        let module = ModulePath(steps.get(..level)?.to_vec());
        let block = match steps.get(level) {
            Some(step) => {
                &self
                    .evaluation
                    .calls
                    .iter()
                    .find(|it| it.caller == module && it.name == step.name)?
                    .block
            }
            None => {
                &self
                    .evaluation
                    .resources
                    .iter()
                    .find(|it| it.address == self.address.without_key())?
                    .block
            }
        };
        Some((module, block))
    }

    /// The module instance in which a file's expressions were evaluated: one around the instance,
    /// or the only one.
    fn module_of(&self, file: &std::path::Path) -> Option<ModulePath> {
        let modules = self.evaluation.modules.iter();
        let holders: Vec<_> =
            modules.filter(|it| it.files.iter().any(|own| own.source.path == file)).collect();
        let around = holders.iter().find(|it| self.address.module.0.starts_with(&it.path.0));
        match (around, &holders[..]) {
            (Some(module), _) | (None, [module]) => Some(module.path.clone()),
            _ => None,
        }
    }
}

/// The names of a reference with constant keys, such as `a.b[0].c`. An index has an empty name.
fn traversal(expression: &Expr) -> Option<Vec<&str>> {
    let (base, last) = match &expression.kind {
        ExprKind::Variable(name) => return Some(vec![name]),
        ExprKind::Attribute(base, name) => (base, name.text.as_str()),
        ExprKind::Index(base, key) if syntax::is_literal(key) => (base, ""),
        _ => return None,
    };
    let mut names = traversal(base)?;
    names.push(last);
    Some(names)
}

/// The names that the `for` expressions inside it give a meaning.
fn bound_names(expression: &Expr) -> Vec<&str> {
    let mut names = Vec::new();
    for part in expression.descendants() {
        if let ExprKind::For(it) = &part.kind {
            names.extend(it.key_name.iter().chain([&it.value_name]).map(|name| name.text.as_str()));
        }
    }
    names
}

/// So that it can stand in place of a reference, whatever operator is next to it.
fn parenthesised(code: String) -> String {
    let parsed = kubetf_hcl::syntax::parse_expression(&code).map(|expression| expression.kind);
    match parsed {
        Ok(ExprKind::Binary(..) | ExprKind::Unary(..) | ExprKind::Conditional(..)) | Err(_) => {
            format!("({code})")
        }
        Ok(_) => code,
    }
}
