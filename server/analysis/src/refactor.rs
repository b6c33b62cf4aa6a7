//! Rewrites that no finding asks for: to another resource type, and from pasted YAML.

mod ingress;
mod kubectl;
mod migration;
mod pasted;
mod uses;

#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;

use kubetf_hcl::ast::Block;
use kubetf_hcl::evaluation::Module;

use crate::Analysis;
use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::imports::Imports;
use crate::fixes::{self, Fix, syntax};
use crate::object::Object;
use crate::unit::UnitLookup;
use migration::Migration;
use uses::Uses;

/// The refactorings for a cursor or a selection, given as bytes of a file of the current unit.
pub fn available_at(repository: &dyn UnitLookup, path: &Path, range: Range<usize>) -> Vec<Fix> {
    let evaluation = &repository.current().analysis().input.evaluation;
    let Some(module) = syntax::module(evaluation, path) else { return Vec::new() };
    let cursor = evaluation.sources.span_at(path, range.start);
    match blocks(module).find(|block| cursor.is_some_and(|cursor| block.span.contains(cursor))) {
        Some(block) => {
            let is_on_header = cursor.is_some_and(|cursor| cursor.start <= block.header.end + 2);
            migrations(repository, module, block, is_on_header)
        }
        None => pasted::convert(evaluation, module, path, range).into_iter().collect(),
    }
}

/// Gives what is left to import.
pub(crate) fn migrate_one(
    draft: &mut EditBuilder<'_>,
    analysis: &Analysis,
    object: &Object,
    successor: &str,
) -> Option<Imports> {
    let module = analysis
        .input
        .evaluation
        .modules
        .iter()
        .find(|module| module.path == object.address().module)?;
    let uses = Uses::in_module(module);
    let mut imports = Imports::default();
    Migration::plan(analysis, module, &uses, &object.instance().block, successor)?
        .write(draft, &mut imports)?;
    Some(imports)
}

/// For the block, and from its header for all of its provider in the module, which takes longer to
/// work out.
fn migrations(
    repository: &dyn UnitLookup,
    module: &Module,
    own: &Block,
    is_on_header: bool,
) -> Vec<Fix> {
    let Some(target) = successor(own) else { return Vec::new() };
    let (analysis, uses) = (repository.current().analysis(), Uses::in_module(module));
    let plan = |block| Migration::plan(analysis, module, &uses, block, successor(block)?);
    let fix = |title: String, migrations: &[Migration<'_>]| {
        let (mut draft, mut imports) =
            (EditBuilder::new(&analysis.input.evaluation), Imports::default());
        for migration in migrations {
            migration.write(&mut draft, &mut imports)?;
        }
        fixes::with_imports(repository, title, draft, imports)
    };
    let single = plan(own)
        .and_then(|it| fix(format!("Migrate to {target}, keeping the live object"), &[it]));
    let is_kubectl = |block: &Block| successor(block) == Some(kubectl::SUCCESSOR);
    let alike = blocks(module).filter(|block| is_on_header && is_kubectl(block) == is_kubectl(own));
    let all: Vec<_> = alike.filter_map(plan).collect();
    let what = if is_kubectl(own) {
        "kubectl_manifest resources to kubernetes_manifest"
    } else {
        "deprecated resources to their successors"
    };
    let title = format!("Migrate {} {what} in this module, keeping the live objects", all.len());
    single.into_iter().chain((all.len() > 1).then(|| fix(title, &all)).flatten()).collect()
}

fn successor(block: &Block) -> Option<&'static str> {
    match (block.kind.text.as_str(), block.labels.first()?.text.as_str()) {
        ("resource", "kubectl_manifest") => Some(kubectl::SUCCESSOR),
        // The second version of the API has no `target_cpu_utilization_percentage`, and the
        // provider would drop it.
        ("resource", "kubernetes_horizontal_pod_autoscaler") if !uses_metrics(block) => {
            Some("kubernetes_horizontal_pod_autoscaler_v1")
        }
        ("resource", resource_type) => kubetf_provider::typed::successor(resource_type),
        _ => None,
    }
}

fn uses_metrics(autoscaler: &Block) -> bool {
    let mut inside = autoscaler.body.blocks_of("spec").flat_map(|spec| &spec.body.blocks);
    inside.any(|block| {
        matches!(block.labels.first().unwrap_or(&block.kind).text.as_str(), "metric" | "behavior")
    })
}

fn blocks(module: &Module) -> impl Iterator<Item = &Block> {
    module.files.iter().flat_map(|file| &file.body.blocks).map(|block| &**block)
}
