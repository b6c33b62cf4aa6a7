//! Whether an edit to a local, a variable or a file would change something that kubetf does not
//! analyse.
//!
//! A second analysis shows every Kubernetes field that changes, but not a database's size, a
//! provider's host or a field that is unknown. So references are followed by name, and any that may
//! lead to one of those counts.

use std::path::Path;

use kubetf_hcl::ast::{Attribute, Block, Expr, ExprKind, TemplatePart};
use kubetf_hcl::evaluation::{Expansion, Module};
use kubetf_hcl::{Evaluation, Span, Value};

use super::operation::Verb;
use super::syntax;

/// How far an edit reaches.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coverage {
    /// Only objects that the analysis has.
    Analysed,
    /// Also a resource or a module with no instances, which other variables may switch on.
    UnusedBlock,
    Unanalysed,
}

pub(super) fn coverage(evaluation: &Evaluation, touched: &[Span], verb: &Verb) -> Coverage {
    let mut reach = Propagation { evaluation, changed: Vec::new(), has_met_unused_block: false };
    if touched.iter().any(|span| reach.start_at(*span).is_none()) {
        return Coverage::Unanalysed;
    }
    let mut done = 0;
    while let Some((folder, names)) = reach.changed.get(done).cloned() {
        let is_affected = |value: &Expr| reads(value, &names);
        if reach
            .modules()
            .filter(|it| it.folder == folder)
            .any(|module| reach.follow(module, &is_affected).is_none())
        {
            return Coverage::Unanalysed;
        }
        done += 1;
    }
    // A key or a shape that is wrong for one field is hardly right for another, but a value may be.
    let is_shared_value = matches!(verb, Verb::Set(_)) && !reach.changed.is_empty();
    if is_shared_value
        && evaluation.instances.iter().any(|it| reach.feeds_unknown(&it.body, Span::NOWHERE))
    {
        return Coverage::Unanalysed;
    }
    if reach.has_met_unused_block { Coverage::UnusedBlock } else { Coverage::Analysed }
}

/// Its methods give `None` where the change gets out.
struct Propagation<'a> {
    evaluation: &'a Evaluation,
    /// What changes, as a reference in that folder starts.
    changed: Vec<(&'a Path, Vec<&'a str>)>,
    has_met_unused_block: bool,
}

impl<'a> Propagation<'a> {
    fn start_at(&mut self, span: Span) -> Option<()> {
        let sources = &self.evaluation.sources;
        let file = sources.locate(span)?.file;
        if sources.file(&file.path).is_none() {
            let name = file.path.file_name()?.to_str()?;
            let names_it = |value: &Expr| {
                sources.locate(value.span).is_some_and(|at| at.text().contains(name))
            };
            let reads_it = |value: &Expr| names_it(value) || may_open(value, &file.path);
            return self.modules().try_for_each(|module| self.follow(module, &reads_it));
        }
        let (attribute, keys) =
            (syntax::attribute_around(sources, span), keys_around(self.evaluation, span));
        let Some(block) = syntax::blocks_around(sources, span).first().copied() else {
            self.add(&self.evaluation.root, [&["var", &*attribute?.name.text], &keys[..]].concat());
            return Some(());
        };
        self.pass_on(syntax::module(self.evaluation, &file.path)?, block, attribute, &keys)
    }

    fn follow(&mut self, module: &'a Module, is_affected: &dyn Fn(&Expr) -> bool) -> Option<()> {
        for block in module
            .files
            .iter()
            .flat_map(|file| &file.body.blocks)
            .filter(|it| it.kind.text != "variable")
        {
            let arguments = block
                .body
                .attributes
                .iter()
                .filter(|attribute| attribute.name.text != "depends_on");
            for attribute in arguments.filter(|attribute| is_affected(&attribute.value)) {
                self.pass_on(module, block, Some(attribute), &[])?;
            }
            if block
                .body
                .blocks
                .iter()
                .any(|inner| inner.body.values().into_iter().any(is_affected))
            {
                self.pass_on(module, block, None, &[])?;
            }
        }
        Some(())
    }

    /// Notes that an argument of a top-level block changes, at `keys` inside its value.
    fn pass_on(
        &mut self,
        module: &'a Module,
        block: &'a Block,
        at: Option<&'a Attribute>,
        keys: &[&'a str],
    ) -> Option<()> {
        let label = block.labels.first().map_or("", |label| &label.text);
        let calls = self.evaluation.calls.iter();
        match (block.kind.text.as_str(), at.map(|attribute| attribute.name.text.as_str())) {
            ("locals", Some(name)) => self.add(&module.folder, [&["local", name], keys].concat()),
            ("variable", Some("default")) => {
                self.add(&module.folder, [&["var", label], keys].concat())
            }
            ("variable", _) => self.add(&module.folder, vec!["var", label]),
            // A change to the keys shows in the addresses of the module's objects.
            ("module", Some("for_each")) if self.has_objects(module, label) => {
                let arguments =
                    block.body.attributes.iter().filter(|it| it.name.text != "for_each");
                for argument in arguments.filter(|it| reads(&it.value, &["each"])) {
                    self.pass_on(module, block, Some(argument), &[])?;
                }
            }
            ("module", Some("count" | "for_each")) => return None,
            ("module", Some(name)) => {
                let call = calls.clone().find(|call| call.block.span == block.span)?;
                self.has_met_unused_block |= has_no_instances(&call.expansion);
                self.add(call.folder.as_ref().ok()?, [&["var", name], keys].concat());
            }
            ("output", _) => {
                for call in calls.filter(|call| call.folder.as_ref() == Ok(&module.folder)) {
                    let caller =
                        self.evaluation.modules.iter().find(|caller| caller.path == call.caller)?;
                    self.add(&caller.folder, vec!["module", &call.name, label]);
                }
            }
            ("check" | "import", _) => {}
            ("resource", _) if kubetf_provider::handles(label) => {
                let mut repetitions =
                    self.evaluation.resources.iter().filter(|it| it.block.header == block.header);
                self.has_met_unused_block |=
                    is_repeated(block) && repetitions.all(|it| has_no_instances(&it.expansion));
            }
            ("data", _) if label.starts_with("kubectl_") => {
                self.add(&module.folder, vec!["data", label, &block.labels.get(1)?.text]);
            }
            _ => return None,
        }
        Some(())
    }

    fn has_objects(&self, caller: &Module, call: &str) -> bool {
        self.evaluation.instances.iter().filter(|instance| instance.existence_known).any(
            |instance| {
                let below = instance.address.module.0.strip_prefix(&caller.path.0[..]);
                below.and_then(<[_]>::first).is_some_and(|step| step.name == call)
            },
        )
    }

    /// `written` is the expression that gave the value.
    fn feeds_unknown(&self, value: &Value, written: Span) -> bool {
        let sources = &self.evaluation.sources;
        match (value.as_object(), value.as_items()) {
            // What is known of a string shows the change.
            _ if value.is_wholly_known() || value.as_text().is_some() => false,
            (Some(object), _) => object
                .entries()
                .iter()
                .any(|entry| self.feeds_unknown(&entry.value, entry.value_span)),
            (_, Some(items)) => items.iter().any(|item| self.feeds_unknown(item, item.origin)),
            _ => syntax::expression(sources, written).zip(sources.locate(written)).is_some_and(
                |(expression, at)| {
                    let mut here = self
                        .changed
                        .iter()
                        .filter(|(folder, _)| at.file.path.parent() == Some(folder));
                    here.any(|(_, names)| reads(expression, names))
                },
            ),
        }
    }

    fn add(&mut self, folder: &'a Path, names: Vec<&'a str>) {
        let change = (folder, names);
        if !self.changed.contains(&change) {
            self.changed.push(change);
        }
    }

    /// One instance for each folder.
    fn modules(&self) -> impl Iterator<Item = &'a Module> + use<'a> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.evaluation.modules.iter().filter(move |module| seen.insert(&module.folder))
    }
}

fn is_repeated(block: &Block) -> bool {
    block.body.attribute("count").or(block.body.attribute("for_each")).is_some()
}

fn has_no_instances(repetition: &Expansion) -> bool {
    matches!(repetition, Expansion::Repeated { keys: Some(keys), .. } if keys.is_empty())
}

/// Whether it refers to what `names` lead to, to a part of that, or to something that holds it.
fn reads(expression: &Expr, names: &[&str]) -> bool {
    syntax::references(expression)
        .iter()
        .any(|reference| reference.iter().zip(names).all(|(a, b)| a == b))
}

/// Whether it reads a file by a computed name that may be `path`, as
/// `file("config/${var.stage}.yaml")` does. A name of which nothing is written out counts only
/// where the text is decoded: otherwise it is a key or a script.
fn may_open(expression: &Expr, path: &Path) -> bool {
    let calls = |names: [&'static str; 2]| {
        expression.descendants().filter_map(move |part| match &part.kind {
            ExprKind::Call(call) if names.contains(&call.name.text.as_str()) => {
                call.arguments.first()
            }
            _ => None,
        })
    };
    let (path, is_decoded) =
        (path.to_string_lossy(), calls(["yamldecode", "jsondecode"]).next().is_some());
    calls(["file", "templatefile"]).any(|name| {
        let parts = match &name.kind {
            ExprKind::String(_) => return false,
            ExprKind::Template(parts) => &parts[..],
            _ => &[],
        };
        let texts = parts.iter().filter_map(|part| {
            if let TemplatePart::Literal(text, _) = part { Some(text) } else { None }
        });
        let steps: Vec<_> = texts
            .flat_map(|text| text.split('/'))
            .filter(|step| !matches!(*step, "" | "." | ".."))
            .collect();
        if steps.is_empty() { is_decoded } else { steps.iter().all(|step| path.contains(step)) }
    })
}

/// The keys that lead to the span through the object literals that open an attribute's value.
fn keys_around(evaluation: &Evaluation, span: Span) -> Vec<&str> {
    let key_towards = |outer| -> Option<&str> {
        let &Expr { kind: ExprKind::Object(ref items), .. } = outer else { return None };
        match &items
            .iter()
            .find(|item| item.key.span.start <= span.start && span.end <= item.value.span.end)?
            .key
            .kind
        {
            ExprKind::String(key) => Some(key),
            _ => None,
        }
    };
    syntax::expressions_around(&evaluation.sources, span)
        .into_iter()
        .map_while(key_towards)
        .collect()
}
