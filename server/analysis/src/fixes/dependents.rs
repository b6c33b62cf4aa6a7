//! Tells whether an edit to a local, a variable or a file would change something that kubetf does
//! not analyse.
//!
//! A second analysis shows every Kubernetes field that changes. It does not show a database's size,
//! a provider's host or a field that is unknown. So this module follows references by name, and
//! counts any that may lead to one of those.

use std::path::Path;

use kubetf_conversion::entries;
use kubetf_hcl::ast::{Attribute, Block, Expr, ExprKind, TemplatePart};
use kubetf_hcl::evaluation::{Expansion, Module};
use kubetf_hcl::{Evaluation, Overlay, Sources, Span, Value, references};
use kubetf_kubernetes::Step;
use rustc_hash::FxHashSet;

use super::operation::ArgumentEdit;
use super::values::changed_paths;
use super::{configuration, syntax};
use crate::Analysis;

/// How much of an edit's effect a second analysis shows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coverage {
    /// The edit reaches only objects that the analysis has.
    Analysed,
    /// It also reaches a resource or a module with no instances, which other variables may switch
    /// on.
    UnusedBlock,
    /// It may reach something that kubetf does not analyse.
    Unanalysed,
}

pub(super) fn coverage(analysis: &Analysis, touched: &[Span], edit: &ArgumentEdit) -> Coverage {
    let mut propagation = Propagation::new(analysis);
    if propagation.run(touched).is_none() {
        return Coverage::Unanalysed;
    }

    // A key or a shape that is wrong for one field is hardly right for another, but a value may be.
    let is_shared_value = matches!(edit, ArgumentEdit::Set(_)) && !propagation.changed.is_empty();
    let mut bodies = analysis.input.evaluation.instances.iter().map(|instance| &instance.body);
    if is_shared_value && bodies.any(|body| propagation.feeds_unknown(body, Span::NOWHERE)) {
        Coverage::Unanalysed
    } else if propagation.reaches_unused_block {
        Coverage::UnusedBlock
    } else {
        Coverage::Analysed
    }
}

/// Whether all that an edit changes of a Terragrunt unit is inputs, which reach only objects that
/// the analysis has. The same local may also name the source, the state or the cluster.
pub(super) fn changes_only_analysed_inputs(before: &Analysis, after: &Analysis) -> bool {
    let overlays = [before, after].map(|analysis| analysis.input.evaluation.overlay());
    let [Some(old), Some(new)] = overlays else { return true };
    if std::ptr::eq(old, new) {
        return true;
    }
    let changed = changed_paths(&old.inputs, &new.inputs);
    let mut propagation = Propagation::new(before);
    for path in &changed {
        let keys: Vec<_> = path.0.iter().map_while(Step::as_key).collect();
        propagation.add(&before.input.evaluation.root, &["var"], &keys);
    }
    old.has_same_settings(new) && propagation.run(&[]).is_some()
}

/// Follows a change through the configuration. A method that returns an `Option` gives `None` once
/// the change reaches something that is not analysed.
struct Propagation<'a> {
    analysis: &'a Analysis,
    evaluation: &'a Evaluation,
    changed: Vec<ChangedName<'a>>,
    reaches_unused_block: bool,
}

/// Something whose value changes, as a reference in one module folder spells it.
#[derive(Clone, PartialEq)]
struct ChangedName<'a> {
    folder: &'a Path,
    /// For `local.db.size`, these are `local`, `db` and `size`.
    names: Vec<&'a str>,
}

impl<'a> Propagation<'a> {
    fn new(analysis: &'a Analysis) -> Propagation<'a> {
        let evaluation = &analysis.input.evaluation;
        Propagation { analysis, evaluation, changed: Vec::new(), reaches_unused_block: false }
    }

    fn run(&mut self, touched: &[Span]) -> Option<()> {
        for span in touched {
            self.start_at(*span)?;
        }

        // Following one name can add more to the list.
        let mut next = 0;
        while let Some(ChangedName { folder, names }) = self.changed.get(next).cloned() {
            let mut modules = self.evaluation.modules.iter();
            if let Some(module) = modules.find(|module| module.folder == folder) {
                let readers = self.analysis.readers().of(folder, &names);
                self.follow(module, readers, &|value| reads(value, &names))?;
            }
            next += 1;
        }
        Some(())
    }

    fn start_at(&mut self, span: Span) -> Option<()> {
        let sources = &self.evaluation.sources;
        let file = sources.locate(span)?.file;
        if let Some(overlay) = self.evaluation.overlay()
            && overlay.sources.locate(span).is_some()
        {
            self.start_at_unknown_inputs(overlay, span);
            return Some(());
        }
        if sources.file(&file.path).is_none() {
            return self.start_at_data_file(&file.path);
        }

        let attribute = syntax::attribute_around(sources, span);
        let keys = keys_around(sources, span);
        match syntax::top_level_block(sources, span) {
            Some(block) => {
                let module = configuration::module_of_file(self.evaluation, &file.path)?;
                self.propagate(module, block, attribute, &keys)
            }
            // An attribute outside any block is in a variable file.
            None => {
                self.add(&self.evaluation.root, &["var", &attribute?.name.text], &keys);
                Some(())
            }
        }
    }

    /// [`changes_only_analysed_inputs`] follows the inputs that are seen to change. An unknown one may change
    /// unseen, unless the edit is inside another input.
    fn start_at_unknown_inputs(&mut self, overlay: &'a Overlay, span: Span) {
        let sources = &self.evaluation.sources;
        let attribute = syntax::attribute_around(sources, span);
        let is_in_inputs = attribute.is_some_and(|attribute| attribute.name.text == "inputs");
        for input in entries(&overlay.inputs) {
            if !input.value.is_wholly_known() && (!is_in_inputs || input.value_span.contains(span))
            {
                self.add(&self.evaluation.root, &["var", &input.key], &[]);
            }
        }
    }

    /// Starts at every expression that may read a file such as a template.
    fn start_at_data_file(&mut self, path: &Path) -> Option<()> {
        let evaluation = self.evaluation;
        let file_name = path.file_name()?.to_str()?;
        let mut seen_folders = FxHashSet::default();
        for module in evaluation.modules.iter() {
            if seen_folders.insert(&module.folder) {
                self.follow(module, configuration::blocks(module), &|value| {
                    let location = evaluation.sources.locate(value.span);
                    location.is_some_and(|location| location.text().contains(file_name))
                        || may_open(value, path)
                })?;
            }
        }
        Some(())
    }

    /// Propagates the change from each expression of these blocks that `is_affected`.
    fn follow(
        &mut self,
        module: &'a Module,
        blocks: impl Iterator<Item = &'a Block>,
        is_affected: &dyn Fn(&Expr) -> bool,
    ) -> Option<()> {
        for block in blocks {
            if block.kind.text == "variable" {
                continue;
            }
            for argument in &block.body.attributes {
                if argument.name.text != "depends_on" && is_affected(&argument.value) {
                    self.propagate(module, block, Some(argument), &[])?;
                }
            }
            let mut nested_values = block.body.blocks.iter().flat_map(|inner| inner.body.values());
            if nested_values.any(is_affected) {
                self.propagate(module, block, None, &[])?;
            }
        }
        Some(())
    }

    /// Records that an argument of a top-level block changes, at `keys` inside its value. With no
    /// argument, the change is in a nested block.
    fn propagate(
        &mut self,
        module: &'a Module,
        block: &'a Block,
        argument: Option<&'a Attribute>,
        keys: &[&'a str],
    ) -> Option<()> {
        let label = block.labels.first().map_or("", |label| &label.text);
        let argument_name = argument.map(|argument| argument.name.text.as_str());
        match (block.kind.text.as_str(), argument_name) {
            ("locals", Some(name)) => self.add(&module.folder, &["local", name], keys),
            ("variable", Some("default")) => self.add(&module.folder, &["var", label], keys),
            ("variable", _) => self.add(&module.folder, &["var", label], &[]),
            // A change to the keys shows in the addresses of the module's objects.
            ("module", Some("for_each")) if self.has_instances(module, label) => {
                for other in &block.body.attributes {
                    if other.name.text != "for_each" && reads(&other.value, &["each"]) {
                        self.propagate(module, block, Some(other), &[])?;
                    }
                }
            }
            ("module", Some("count" | "for_each")) => return None,
            ("module", Some(name)) => {
                let call =
                    self.evaluation.calls.iter().find(|call| call.block.span == block.span)?;
                self.reaches_unused_block |= is_empty(&call.expansion);
                self.add(call.folder.as_ref().ok()?, &["var", name], keys);
            }
            ("output", _) => self.propagate_to_callers(module, label)?,
            ("check" | "import", _) => {}
            ("resource", _) if kubetf_provider::handles(label) => {
                self.reaches_unused_block |= self.is_unused_resource(block);
            }
            ("data", _) if kubetf_provider::is_manifest_data_source(label) => {
                self.add(&module.folder, &["data", label, &block.labels.get(1)?.text], &[]);
            }
            _ => return None,
        }
        Some(())
    }

    fn propagate_to_callers(&mut self, module: &Module, output: &'a str) -> Option<()> {
        let evaluation = self.evaluation;
        for call in evaluation.calls.iter() {
            if call.folder.as_ref() == Ok(&module.folder) {
                let caller = configuration::module_at(evaluation, &call.caller)?;
                self.add(&caller.folder, &["module", &call.name, output], &[]);
            }
        }
        Some(())
    }

    fn add(&mut self, folder: &'a Path, target: &[&'a str], keys: &[&'a str]) {
        let changed = ChangedName { folder, names: [target, keys].concat() };
        if !self.changed.contains(&changed) {
            self.changed.push(changed);
        }
    }

    /// Whether a resource instance is known to exist below this module call.
    fn has_instances(&self, caller: &Module, call: &str) -> bool {
        self.evaluation.instances.iter().any(|instance| {
            let below = instance.address.module.0.strip_prefix(&caller.path.0[..]);
            instance.existence_known && matches!(below, Some([step, ..]) if step.name == call)
        })
    }

    fn is_unused_resource(&self, block: &Block) -> bool {
        let is_repeated =
            block.body.attribute("count").is_some() || block.body.attribute("for_each").is_some();
        let resources = self.evaluation.resources.iter();
        is_repeated
            && resources
                .filter(|resource| resource.block.header == block.header)
                .all(|resource| is_empty(&resource.expansion))
    }

    /// Whether an unknown part of `value` reads something that changes. `expression` is where the
    /// value is written.
    fn feeds_unknown(&self, value: &Value, expression: Span) -> bool {
        // The known part of a string would show the change.
        if value.is_wholly_known() || value.as_text().is_some() {
            return false;
        }
        if let Some(object) = value.as_object() {
            let mut entries = object.entries().iter();
            return entries.any(|entry| self.feeds_unknown(&entry.value, entry.value_span));
        }
        if let Some(items) = value.as_items() {
            return items.iter().any(|item| self.feeds_unknown(item, item.origin));
        }

        let sources = &self.evaluation.sources;
        let Some(location) = sources.locate(expression) else { return false };
        let Some(expression) = syntax::expression(sources, expression) else { return false };
        self.changed.iter().any(|changed| {
            location.file.path.parent() == Some(changed.folder) && reads(expression, &changed.names)
        })
    }
}

fn is_empty(expansion: &Expansion) -> bool {
    matches!(expansion, Expansion::Repeated { keys: Some(keys), .. } if keys.is_empty())
}

/// Whether an expression refers to what `names` lead to, to a part of that, or to something that
/// holds it.
fn reads(expression: &Expr, names: &[&str]) -> bool {
    references::in_expr(expression)
        .iter()
        .any(|reference| reference.names().zip(names).all(|(a, b)| a == *b))
}

/// Whether an expression reads a file by a computed name that may be `path`, as
/// `file("config/${var.stage}.yaml")` does.
fn may_open(expression: &Expr, path: &Path) -> bool {
    let path = path.to_string_lossy();
    let is_decoded = first_arguments(expression, ["yamldecode", "jsondecode"]).next().is_some();
    first_arguments(expression, ["file", "templatefile"]).any(|file_name| {
        if matches!(file_name.kind, ExprKind::String(_)) {
            return false;
        }
        let fragments = literal_path_fragments(file_name);
        if fragments.is_empty() {
            // A wholly computed name that is not decoded is that of a key or a script.
            return is_decoded;
        }
        fragments.iter().all(|fragment| path.contains(fragment))
    })
}

/// The first argument of each call to one of these functions.
fn first_arguments<'e>(
    expression: &'e Expr,
    functions: [&'static str; 2],
) -> impl Iterator<Item = &'e Expr> {
    expression.descendants().filter_map(move |part| match &part.kind {
        ExprKind::Call(call) if functions.contains(&call.name.text.as_str()) => {
            call.arguments.first()
        }
        _ => None,
    })
}

/// The pieces of folder and file names that a template writes out.
fn literal_path_fragments(file_name: &Expr) -> Vec<&str> {
    let ExprKind::Template(parts) = &file_name.kind else { return Vec::new() };
    let mut fragments = Vec::new();
    for part in parts.iter() {
        if let TemplatePart::Literal(text, _) = part {
            fragments.extend(text.split('/').filter(|piece| !matches!(*piece, "" | "." | "..")));
        }
    }
    fragments
}

/// The keys that lead from an attribute's value to the span, as far as they are those of object
/// literals.
fn keys_around(sources: &Sources, span: Span) -> Vec<&str> {
    let mut keys = Vec::new();
    for outer in syntax::expressions_around(sources, span) {
        let ExprKind::Object(items) = &outer.kind else { break };
        let item = items
            .iter()
            .find(|item| item.key.span.start <= span.start && span.end <= item.value.span.end);
        let Some(ExprKind::String(key)) = item.map(|item| &item.key.kind) else { break };
        keys.push(key.as_str());
    }
    keys
}
