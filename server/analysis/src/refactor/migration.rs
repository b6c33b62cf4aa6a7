//! Gives a resource another type, and keeps its live objects: Terraform forgets them, and imports
//! them again.

use std::sync::Arc;

use kubetf_hcl::ast::{Block, Expr, ExprKind};
use kubetf_hcl::evaluation::Module;
use kubetf_hcl::files::is_json;
use kubetf_hcl::{Address, Evaluation, Instance, Span, Value};
use kubetf_kubernetes::Json;
use kubetf_provider::DesiredObject;

use super::uses::{Use, Uses};
use super::{blocks, ingress, kubectl};
use crate::fixes::addresses::{self, call_names};
use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::imports::{self, ImportReason, Imports};
use crate::state_index::StateMatch;
use crate::{Analysis, CheckedObject, Code};

pub(super) struct Migration<'a> {
    analysis: &'a Analysis,
    block: &'a Block,
    successor: &'a str,
    uses: &'a [Use<'a>],
    /// The type's name in each `import` block that is there already.
    imports: Vec<Span>,
    instances: Vec<(&'a CheckedObject, Arc<DesiredObject>)>,
    rewrite: BodyRewrite<'a>,
}

/// What changes inside the block.
enum BodyRewrite<'a> {
    Nothing,
    Ingress,
    Kubectl(kubectl::KubectlRewrite<'a>),
}

impl<'a> Migration<'a> {
    /// `None` wherever it is not certain that every object is kept and every reference still holds.
    pub fn plan(
        analysis: &'a Analysis,
        module: &Module,
        uses: &'a Uses<'a>,
        block: &'a Block,
        successor: &'a str,
    ) -> Option<Migration<'a>> {
        let evaluation = &analysis.input.evaluation;
        let [old, name] = &block.labels[..] else { return None };
        let uses = uses.of(&old.text, &name.text);
        let objects: Vec<&CheckedObject> = addresses::objects_of_block(analysis, block).collect();
        // An import is followed by an update, which would set off such a replacement.
        let triggers = uses.iter().any(|it| it.argument == "replace_triggered_by");
        if triggers
            || !is_plainly_written(evaluation, module, block, successor)
            || !objects.iter().all(|it| is_settled(it))
        {
            return None;
        }
        let imports = existing_imports(evaluation, block);
        let rewrite = match old.text.as_str() {
            "kubectl_manifest" if imports.is_empty() => BodyRewrite::Kubectl(
                kubectl::KubectlRewrite::plan(analysis, block, uses, &objects)?,
            ),
            "kubectl_manifest" => return None,
            "kubernetes_ingress" => {
                ingress::rewrite(&mut EditBuilder::new(evaluation), block)?;
                BodyRewrite::Ingress
            }
            _ => BodyRewrite::Nothing,
        };
        let instance = |object: &'a CheckedObject| {
            let body = match &rewrite {
                BodyRewrite::Kubectl(rewrite) => rewrite.body(object)?,
                _ => object.instance().body.clone(),
            };
            let desired = succeed(analysis, object, successor, body)?;
            let fits = match rewrite {
                BodyRewrite::Nothing => adds_no_fault(object, &desired),
                BodyRewrite::Ingress => true,
                BodyRewrite::Kubectl(_) => kubectl::converges(object, &desired),
            };
            let can_import = object.state_match == StateMatch::NotInState
                || has_known_identity(object)
                    && imports::survives_import(&desired)
                    && !imports::may_be_replaced_on_import(object);
            (fits && can_import).then(|| (object, Arc::new(desired)))
        };
        let instances = objects.into_iter().map(instance).collect::<Option<_>>()?;
        Some(Migration { analysis, block, successor, uses, imports, instances, rewrite })
    }

    pub fn write(&self, draft: &mut EditBuilder<'_>, imports: &mut Imports) -> Option<()> {
        let [old, name] = &self.block.labels[..] else { return None };
        draft.replace(old.span, &format!("\"{}\"", self.successor))?;
        let mut mentions =
            self.uses.iter().map(|it| it.resource_type).chain(self.imports.iter().copied());
        mentions.try_for_each(|span| draft.replace(span, self.successor))?;
        match &self.rewrite {
            BodyRewrite::Nothing => {}
            BodyRewrite::Ingress => ingress::rewrite(draft, self.block)?,
            BodyRewrite::Kubectl(rewrite) => rewrite.write(draft)?,
        }
        // Even with nothing in this state: another workspace or root may hold the old address.
        addresses::add_block(
            draft,
            Some(self.block.span),
            &addresses::removed_block(&format!("{}.{}", old.text, name.text)),
        )?;
        let (object, successor) = self.instances.first()?;
        imports.add(self.analysis, object, successor.clone(), ImportReason::Migration)
    }
}

/// Whether all that names the resource can be found and edited, and its new address is free.
fn is_plainly_written(
    evaluation: &Evaluation,
    module: &Module,
    block: &Block,
    successor: &str,
) -> bool {
    let [old, name] = &block.labels[..] else { return false };
    let is_namesake = |other: &&Block| match &other.labels[..] {
        [kind, label] => {
            other.kind.text == "resource"
                && label.text == name.text
                && (kind.text == old.text || kind.text == successor)
        }
        _ => false,
    };
    let in_json = module
        .files
        .iter()
        .any(|file| is_json(&file.source.path) && file.source.text.contains(old.text.as_str()));
    let is_whole =
        !module.is_remote && evaluation.modules.iter().all(|module| !module.has_syntax_errors);
    is_whole && !in_json && blocks(module).filter(is_namesake).count() == 1
}

/// A rename that is not carried over yet must be mended first, or its old address would still be
/// destroyed.
fn is_settled(object: &CheckedObject) -> bool {
    let is_troubled =
        object.findings.iter().any(|finding| matches!(finding.code, Code::Renamed | Code::StateId));
    object.instance().existence_known && !is_troubled
}

fn adds_no_fault(object: &CheckedObject, desired: &DesiredObject) -> bool {
    let prepared = desired.prepare(object.api_resource.as_deref());
    desired.findings.len() + prepared.findings.len()
        <= object.desired.findings.len() + object.prepared.findings.len()
}

/// Only then can the ID of its import be checked.
fn has_known_identity(object: &CheckedObject) -> bool {
    let is_known = |path| object.prepared.object.at_dotted(path).is_none_or(Json::is_known);
    is_known("metadata.name") && is_known("metadata.namespace")
}

fn succeed(
    analysis: &Analysis,
    object: &CheckedObject,
    successor: &str,
    body: Value,
) -> Option<DesiredObject> {
    let old = object.instance();
    let instance = Instance {
        address: Address { resource_type: successor.into(), ..old.address.clone() },
        body,
        block: old.block.clone(),
        provider: old.provider.clone(),
        lifecycle: old.lifecycle.clone(),
        assumptions: old.assumptions.clone(),
        ..*old
    };
    kubetf_provider::desired_objects(&Arc::new(instance), analysis.input.options.provider_version)
        .pop()
}

fn existing_imports(evaluation: &Evaluation, block: &Block) -> Vec<Span> {
    let instances =
        evaluation.resources.iter().filter(|resource| resource.block.header == block.header);
    let spellings: Vec<Vec<&str>> = instances
        .map(|it| {
            let modules =
                call_names(&it.address.module).into_iter().flat_map(|name| ["module", name]);
            modules.chain([it.address.resource_type.as_str(), &it.address.name]).collect()
        })
        .collect();
    let imports = evaluation
        .modules
        .first()
        .into_iter()
        .flat_map(blocks)
        .filter(|it| it.kind.text == "import");
    let mention = |import: &Block| {
        let steps = written_names(&import.body.attribute("to")?.value);
        let is_it =
            spellings.iter().any(|spelling| spelling.iter().eq(steps.iter().map(|(name, _)| name)));
        steps.iter().nth_back(1).filter(|_| is_it).map(|(_, span)| *span)
    };
    imports.filter_map(mention).collect()
}

/// The names in an address, without its keys.
fn written_names(address: &Expr) -> Vec<(&str, Span)> {
    match &address.kind {
        ExprKind::Variable(name) => vec![(name, address.span)],
        ExprKind::Attribute(base, name) => {
            [written_names(base), vec![(&name.text, name.span)]].concat()
        }
        ExprKind::Index(base, _) => written_names(base),
        _ => Vec::new(),
    }
}
