//! Gives a resource another type, and keeps its live objects: Terraform forgets them, and imports
//! them again.

mod ingress;
mod key_order;
mod kubectl;
mod uses;

use std::sync::Arc;

use kubectl::KubectlRewrite;
use kubetf_hcl::ast::{Block, Name};
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::files::is_json;
use kubetf_hcl::{Address, Evaluation, Instance, Span, Value};
use kubetf_kubernetes::Json;
use kubetf_provider::DesiredObject;
use rustc_hash::FxHashMap;
use uses::{ResourceUses, Use};

use super::configuration::{self, call_names, has_first_label};
use super::edit_builder::EditBuilder;
use super::imports::{self, ImportReason, Imports};
use super::{statements, syntax};
use crate::state_index::StateMatch;
use crate::{Analysis, CheckedObject, Code};

/// The type that a block can be migrated to, if it is a resource that has one.
pub(crate) fn successor(block: &Block) -> Option<&'static str> {
    if block.kind.text != "resource" {
        return None;
    }
    match block.labels.first()?.text.as_str() {
        kubectl::OLD_TYPE => Some(kubectl::NEW_TYPE),
        // The second version of the API has no `target_cpu_utilization_percentage`, and the
        // provider would drop it.
        "kubernetes_horizontal_pod_autoscaler" if !uses_metrics(block) => {
            Some("kubernetes_horizontal_pod_autoscaler_v1")
        }
        resource_type => kubetf_provider::successor_type(resource_type),
    }
}

/// Whether migrating the block takes it from the kubectl provider to the kubernetes provider.
pub(crate) fn changes_provider(block: &Block) -> bool {
    has_first_label(block, kubectl::OLD_TYPE)
}

fn uses_metrics(autoscaler: &Block) -> bool {
    let mut blocks = autoscaler.body.blocks_of("spec").flat_map(|spec| &spec.body.blocks);
    blocks.any(|block| {
        // A `dynamic` block has its type as its label.
        let block_type = block.labels.first().unwrap_or(&block.kind);
        matches!(block_type.text.as_str(), "metric" | "behavior")
    })
}

/// Migrates the object's block, and returns what is left to import.
pub(super) fn migrate_one(
    builder: &mut EditBuilder,
    analysis: &Analysis,
    object: &CheckedObject,
    successor: &str,
) -> Option<Imports> {
    let module = configuration::module_at(&analysis.input.evaluation, &object.address().module)?;
    let migration = Planner::new(analysis, module).plan(&object.instance().block, successor)?;
    let mut imports = Imports::default();
    migration.write(builder, &mut imports)?;
    Some(imports)
}

/// Plans migrations for the blocks of one module.
pub(crate) struct Planner<'a> {
    analysis: &'a Analysis,
    module: &'a Module,
    uses: ResourceUses,
    /// How many `resource` blocks have each type and name.
    block_counts: FxHashMap<[&'a str; 2], usize>,
    /// The root module has `import` blocks.
    has_imports: bool,
}

pub(crate) struct Migration<'a> {
    analysis: &'a Analysis,
    block: &'a Block,
    successor: &'a str,
    uses: Vec<Use>,
    /// The old type's name in each `import` block that is there already.
    types_in_imports: Vec<Span>,
    /// Each object of the block, with what it becomes.
    objects: Vec<(&'a CheckedObject, Arc<DesiredObject>)>,
    rewrite: BodyRewrite<'a>,
}

/// What changes inside the block.
enum BodyRewrite<'a> {
    Nothing,
    Ingress,
    Kubectl(KubectlRewrite<'a>),
}

impl<'a> Planner<'a> {
    pub fn new(analysis: &'a Analysis, module: &'a Module) -> Planner<'a> {
        let mut block_counts = FxHashMap::default();
        for block in configuration::blocks_of(module, "resource") {
            if let [resource_type, name] = &block.labels[..] {
                *block_counts.entry([&*resource_type.text, &*name.text]).or_default() += 1;
            }
        }
        let root = analysis.input.evaluation.modules.first();
        let has_imports =
            root.is_some_and(|root| configuration::blocks_of(root, "import").next().is_some());
        Planner {
            analysis,
            module,
            uses: ResourceUses::in_module(module),
            block_counts,
            has_imports,
        }
    }

    /// Returns `None` unless it is certain that every object is kept and every reference still
    /// holds.
    pub fn plan(&self, block: &'a Block, successor: &'a str) -> Option<Migration<'a>> {
        let analysis = self.analysis;
        let evaluation = &analysis.input.evaluation;
        let [old_type, name] = &block.labels[..] else { return None };
        let uses = self.uses.of(old_type, name);
        let objects: Vec<_> = analysis.objects_of_block(block.header).collect();

        // An import is followed by an update, which would set off such a replacement.
        let is_trigger = uses.iter().any(|found| found.argument == "replace_triggered_by");
        if is_trigger
            || !self.can_edit_every_mention(old_type)
            || !self.is_only_block_named(name, [&old_type.text, successor])
            || !objects.iter().all(|object| is_settled(object))
        {
            return None;
        }

        let types_in_imports =
            if self.has_imports { types_in_imports(evaluation, block) } else { Vec::new() };
        let rewrite = match old_type.text.as_str() {
            // The two types have different formats for an import's ID.
            kubectl::OLD_TYPE if !types_in_imports.is_empty() => return None,
            kubectl::OLD_TYPE => {
                BodyRewrite::Kubectl(KubectlRewrite::plan(analysis, block, &uses, &objects)?)
            }
            ingress::OLD_TYPE => {
                // A trial shows whether the backends can be rewritten.
                ingress::rewrite(&mut EditBuilder::new(evaluation), block)?;
                BodyRewrite::Ingress
            }
            _ => BodyRewrite::Nothing,
        };

        let mut migrated = Vec::new();
        for object in objects {
            migrated.push((object, Arc::new(self.migrate_object(object, successor, &rewrite)?)));
        }
        Some(Migration {
            analysis,
            block,
            successor,
            uses,
            types_in_imports,
            objects: migrated,
            rewrite,
        })
    }

    /// A mention cannot be edited in a downloaded module or in JSON, and a syntax error may hide
    /// one.
    fn can_edit_every_mention(&self, old_type: &Name) -> bool {
        let mut sources = self.module.files.iter().map(|file| &file.source);
        let is_in_json =
            sources.any(|source| is_json(&source.path) && source.text.contains(&*old_type.text));
        let mut modules = self.analysis.input.evaluation.modules.iter();
        !self.module.is_remote && !is_in_json && modules.all(|module| !module.has_syntax_errors)
    }

    /// A second block with the old type is an override, and one with the new type has the address.
    fn is_only_block_named(&self, name: &Name, types: [&str; 2]) -> bool {
        let counts =
            types.map(|resource_type| self.block_counts.get(&[resource_type, &name.text]).copied());
        counts.into_iter().flatten().sum::<usize>() == 1
    }

    /// What the object becomes, if the new type takes it and can import it.
    fn migrate_object(
        &self,
        object: &CheckedObject,
        successor: &str,
        rewrite: &BodyRewrite,
    ) -> Option<DesiredObject> {
        let body = match rewrite {
            BodyRewrite::Kubectl(rewrite) => rewrite.body(object)?,
            BodyRewrite::Nothing | BodyRewrite::Ingress => object.instance().body.clone(),
        };
        let instance = Arc::new(with_type(object.instance(), successor, body));
        let provider_version = self.analysis.input.options.provider_version;
        let objects = kubetf_provider::desired_objects(
            &instance,
            provider_version,
            &self.analysis.input.options.helm,
        );
        let desired = objects.into_iter().nth(object.desired.index)?;

        let is_accepted = match rewrite {
            BodyRewrite::Nothing => !adds_findings(object, &desired),
            // The body still has the old backends here, which the new type rejects.
            BodyRewrite::Ingress => true,
            BodyRewrite::Kubectl(_) => kubectl::converges(object, &desired),
        };
        let needs_import = object.state_match != StateMatch::NotInState;
        if !is_accepted || (needs_import && !can_import(object, &desired)) {
            return None;
        }
        Some(desired)
    }
}

impl Migration<'_> {
    pub(super) fn write(&self, builder: &mut EditBuilder, imports: &mut Imports) -> Option<()> {
        let [old_type, name] = &self.block.labels[..] else { return None };
        builder.replace(old_type.span, &format!("\"{}\"", self.successor))?;
        for found in &self.uses {
            builder.replace(found.resource_type, self.successor)?;
        }
        for span in &self.types_in_imports {
            builder.replace(*span, self.successor)?;
        }
        match &self.rewrite {
            BodyRewrite::Nothing => {}
            BodyRewrite::Ingress => ingress::rewrite(builder, self.block)?,
            BodyRewrite::Kubectl(rewrite) => rewrite.write(builder, &self.uses)?,
        }

        // This state may hold nothing at the old address, but another unit's may.
        let old_address = format!("{}.{}", old_type.text, name.text);
        statements::add_removed(builder, Some(self.block.span), old_address)?;
        let (object, successor) = self.objects.first()?;
        imports.add(self.analysis, object, successor.clone(), ImportReason::Migration)
    }
}

/// A rename that is not carried over yet must be fixed first, or its old address would still be
/// destroyed.
fn is_settled(object: &CheckedObject) -> bool {
    let mut codes = object.findings.iter().map(|finding| finding.code);
    object.instance().existence_known
        && !codes.any(|code| matches!(code, Code::Renamed | Code::StateId))
}

fn adds_findings(old: &CheckedObject, new: &DesiredObject) -> bool {
    let prepared = new.prepare(old.api_resource.as_deref());
    new.findings.len() + prepared.findings.len()
        > old.desired.findings.len() + old.prepared.findings.len()
}

fn can_import(old: &CheckedObject, new: &DesiredObject) -> bool {
    // The import's ID can be checked only if the object's identity is known.
    let has_known_identity = ["metadata.name", "metadata.namespace"]
        .iter()
        .all(|path| old.prepared.object.at_dotted(path).is_none_or(Json::is_known));
    has_known_identity && new.survives_import() && !imports::may_be_replaced_on_import(old)
}

fn with_type(instance: &Instance, resource_type: &str, body: Value) -> Instance {
    let address = Address { resource_type: resource_type.into(), ..instance.address.clone() };
    Instance { address, body, ..instance.clone() }
}

/// The span of the resource's type in the `to` of each `import` block that names this block.
fn types_in_imports(evaluation: &Evaluation, block: &Block) -> Vec<Span> {
    let Some(root) = evaluation.modules.first() else { return Vec::new() };
    let addresses: Vec<Vec<&str>> = evaluation
        .resources
        .iter()
        .filter(|resource| resource.block.header == block.header)
        .map(|resource| address_names(&resource.address))
        .collect();

    let mut spans = Vec::new();
    for import in configuration::blocks_of(root, "import") {
        let Some(to) = import.body.attribute("to") else { continue };
        let written = syntax::names_in(&to.value);
        let names: Vec<&str> = written.iter().map(|(name, _)| *name).collect();
        if addresses.contains(&names)
            && let [.., (_, resource_type), _] = written[..]
        {
            spans.push(resource_type);
        }
    }
    spans
}

/// The names in an address as the root module writes it, without its keys.
fn address_names(address: &Address) -> Vec<&str> {
    let mut names = Vec::new();
    for call in call_names(&address.module) {
        names.extend(["module", call]);
    }
    names.extend([address.resource_type.as_str(), address.name.as_str()]);
    names
}
