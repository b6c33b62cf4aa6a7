//! Judges the edits of a rename in every unit that they reach. It refuses what would fail or lose
//! data, and lists what else the user should know.

use kubetf_hcl::references;
use kubetf_kubernetes::references::{Part, pod_spec_path};
use kubetf_kubernetes::stored_data::lost_with_object;
use kubetf_kubernetes::{Field, FieldPath, Json, Live, ObjectRef, Step};
use rustc_hash::FxHashSet;

use super::declarations::declarations;
use super::name::{RenameAttempt, Renamed};
use super::units::{self, Located, Member};
use crate::fixes::compare::{self, FindingKey, all_findings};
use crate::fixes::dependents::{self, Coverage};
use crate::fixes::harm::{self, UpdateOutcome};
use crate::fixes::operation::ArgumentEdit;
use crate::fixes::values::changed_paths;
use crate::fixes::{configuration, syntax};
use crate::object::Object;
use crate::state_index::StateMatch;
use crate::unit::Existence;
use crate::{Analysis, ClusterBinding, Code, Severity};

const LABEL_FIELDS: [&str; 3] = ["labels", "matchLabels", "selector"];

/// `analyses` has the result of the edits in each member that they reach.
pub(super) fn of(
    mut attempt: RenameAttempt<'_>,
    analyses: &[Option<Analysis>],
) -> Result<Vec<String>, String> {
    let mut found = Vec::new();
    for renamed in &attempt.renamed {
        ensure_not_taken(attempt.members, renamed)?;
        ensure_no_data_source(attempt.members, renamed)?;
        ensure_data_follows(&attempt.members[renamed.at.member], renamed)?;
    }
    for (position, after) in analyses.iter().enumerate() {
        let Some(after) = after else { continue };
        let member = &attempt.members[position];
        ensure_effects_are_analysed(&attempt, member, after)?;
        let written = member.objects().filter(|object| object.desired.rendered().is_none());
        for (object, (_, new)) in written.zip(attempt.pairs(position, after)?) {
            let old = Located { member: position, object };
            found.extend(of_update(member, object, new)?);
            found.extend(of_other_fields(&attempt, old, new)?);
            found.extend(unseen_namesake(member, object, new));
            if harm::loses_a_target((member.unit.analysis(), object), (after, new)) {
                return Err(format!(
                    "{}{} would lose what it refers to",
                    object.label(),
                    member.suffix()
                ));
            }
        }
        ensure_no_new_error(member, after)?;
    }
    for renamed in attempt.renamed.iter().filter(|renamed| renamed.at.member == 0) {
        found.extend(host_names(&attempt.members[0], analyses[0].as_ref(), renamed));
        found.extend(other_readers(&attempt.members[0], renamed));
    }

    found.append(&mut attempt.consequences);
    let mut seen = FxHashSet::default();
    found.retain(|sentence| seen.insert(sentence.clone()));
    Ok(found)
}

fn may_exist(member: &Member<'_>, object: &Object) -> bool {
    member.unit.existence() != Existence::Future && object.state_match != StateMatch::NotInState
}

/// A name that this unit or the cluster has already gives a finding.
fn ensure_not_taken(members: &[Member<'_>], renamed: &Renamed<'_>) -> Result<(), String> {
    if renamed.declaration.part.is_some() {
        return Ok(());
    }
    let new = ObjectRef { name: renamed.new_name.clone(), ..renamed.declaration.owner.clone() };
    let rival = units::creators(members, &new).into_iter().find(|other| {
        let nearness = units::nearness(members, renamed.at, *other);
        nearness.is_some_and(|near| near.is_same_named_cluster || other.member == renamed.at.member)
    });
    match rival {
        Some(rival) => Err(format!(
            "`{}`{} makes {new} already",
            rival.object.address(),
            members[rival.member].suffix()
        )),
        None => Ok(()),
    }
}

/// Says if the cluster was asked for an object with the new name, and gave no answer.
fn unseen_namesake(member: &Member<'_>, old: &Object, new: &Object) -> Option<String> {
    let binding = member.unit.analysis().input.bindings.get(&new.instance().provider)?;
    let is_unseen =
        matches!(binding, ClusterBinding::Bound { .. }) && matches!(new.live, Live::Unobserved(_));
    let has_new_name = !changed_paths(&name_of(old), &name_of(new)).is_empty();
    (is_unseen && has_new_name && new.is_whole() && !new.is_release())
        .then(|| format!("kubetf could not see whether the cluster has {} already.", new.label()))
}

/// A plan reads a data source before the object has its new name, and the next plan reads it after
/// the old one is gone. Only a reference to the resource makes Terraform wait.
fn ensure_no_data_source(members: &[Member<'_>], renamed: &Renamed<'_>) -> Result<(), String> {
    let Renamed { at, declaration, .. } = renamed;
    let member = &members[at.member];
    let evaluation = &member.unit.analysis().input.evaluation;
    for module in evaluation.modules.iter().filter(|_| declaration.part.is_none()) {
        for block in configuration::blocks_of(module, "data") {
            let [resource_type, label] = &block.labels[..] else { continue };
            let kind = kubetf_provider::typed::schema::resource(&resource_type.text)
                .and_then(|it| it.gvk(&Json::Null));
            let name =
                block.body.block("metadata").and_then(|metadata| metadata.body.attribute("name"));
            if let Some(name) = name
                && kind.is_some_and(|gvk| gvk.kind == declaration.owner.gvk.kind)
                && configuration::value_of(evaluation, &module.path, &name.value).as_str()
                    == Some(&declaration.name)
                && !references::in_expr(&name.value)
                    .iter()
                    .any(|it| kubetf_provider::handles(it.root))
            {
                return Err(format!(
                    "`data.{}.{}`{} reads it by its name",
                    resource_type.text,
                    label.text,
                    member.suffix()
                ));
            }
        }
    }
    Ok(())
}

/// Some data is found by a name, and stays behind under the old one.
fn ensure_data_follows(
    member: &Member<'_>,
    Renamed { at, declaration, .. }: &Renamed<'_>,
) -> Result<(), String> {
    let object = at.object;
    let claims = FieldPath::from_dotted("spec.volumeClaimTemplates");
    let has_claims =
        object.prepared.object.at(&claims).is_some_and(|list| !list.items().is_empty());
    let why = match &declaration.part {
        _ if !may_exist(member, object) => return Ok(()),
        None if has_claims => "its pods would get new, empty claims",
        Some(Part::Volume(_)) if declaration.path.starts_with(&claims) => {
            "its pods would get new, empty claims"
        }
        None | Some(Part::Key(_)) if object.desired.leaves_secret_data() => {
            "the configuration does not have all of its data"
        }
        _ if declaration.owner.gvk.kind == "Secret"
            && object.gvk().is_some_and(|gvk| gvk.kind == "SealedSecret")
            && declaration.part.is_none() =>
        {
            "its data is sealed for the old name"
        }
        _ => return Ok(()),
    };
    Err(format!("{}{} would lose data: {why}", object.label(), member.suffix()))
}

/// The same local may also name a database or a cluster, and no analysis shows what that would do.
fn ensure_effects_are_analysed(
    attempt: &RenameAttempt<'_>,
    member: &Member<'_>,
    after: &Analysis,
) -> Result<(), String> {
    let before = member.unit.analysis();
    let sources = &before.input.evaluation.sources;
    let ranges = attempt.splices.ranges();
    let touched: Vec<_> = ranges
        .filter_map(|(file, range)| syntax::span_of(sources, &member.unit.path_of(file)?, range))
        .collect();
    let edit = ArgumentEdit::Set(attempt.new_name.into());
    if dependents::coverage(before, &touched, &edit) == Coverage::Unanalysed
        || !dependents::changes_only_analysed_inputs(before, after)
    {
        return Err(format!(
            "the same text also feeds something that kubetf does not analyse{}",
            member.suffix()
        ));
    }
    Ok(())
}

pub(super) fn ensure_no_new_error(member: &Member<'_>, after: &Analysis) -> Result<(), String> {
    let before = member.unit.analysis();
    if compare::adds_evaluation_errors(before, after) {
        return Err("the result would not parse".into());
    }
    let known: FxHashSet<_> = all_findings(before).map(FindingKey::of).collect();
    let new = all_findings(after).find(|finding| {
        (finding.code.default_severity() == Severity::Error || finding.code == Code::DataLoss)
            && !compare::is_on_rendered_object(finding)
            && !known.contains(&FindingKey::of(finding))
    });
    match new {
        Some(finding) if finding.code == Code::UnmanagedObject => {
            Err("the cluster has an object of that name already".into())
        }
        Some(finding) => Err(format!("{}{}", finding.message, member.suffix())),
        None => Ok(()),
    }
}

/// Says what apply does to an object that exists, unless it is an update in place.
fn of_update(member: &Member<'_>, old: &Object, new: &Object) -> Result<Option<String>, String> {
    let is_unchanged = changed_paths(&old.desired.written, &new.desired.written).is_empty();
    if is_unchanged || !may_exist(member, old) || !old.is_whole() {
        return Ok(None);
    }
    let (label, suffix) = (old.label(), member.suffix());
    if harm::may_harm_release(old, new) {
        return Ok(Some(format!(
            "Apply upgrades {label}{suffix}, which may replace some of its objects."
        )));
    }
    let has_new_name = !changed_paths(&name_of(old), &name_of(new)).is_empty();
    match harm::outcome_if_applied(old, new) {
        _ if has_new_name => {}
        UpdateOutcome::InPlace => return Ok(None),
        UpdateOutcome::Fails => {
            return Err(format!("{label}{suffix} names it in a field that cannot be updated"));
        }
        UpdateOutcome::Replaces => {}
    }

    let lost_with_kind =
        old.gvk().and_then(|gvk| lost_with_object(gvk, &old.prepared.object)).map(String::from);
    if let Some(what) = lost_with_kind.or_else(|| Some(new.lost_on_replacement()?.what)) {
        return Err(format!("apply would delete {label}{suffix}, and {what}"));
    }
    let is_custom = old.api_resource.as_ref().is_none_or(|resource| resource.is_custom);
    let doubt = if is_custom { " Its operator may delete what it has stored for it." } else { "" };
    let successor = if has_new_name { new.label() } else { "it again".into() };
    Ok(Some(format!("Apply deletes {label}{suffix}, and creates {successor}.{doubt}")))
}

/// A name that is partly unknown shows its change only as a value.
fn name_of(object: &Object) -> kubetf_hcl::Value {
    let name = object.desired.written.get("metadata").and_then(|metadata| metadata.get("name"));
    name.cloned().unwrap_or(kubetf_hcl::Value::null(kubetf_hcl::Span::NOWHERE))
}

/// Checks that each use has followed, and lists the fields that change though they are no use.
fn of_other_fields(
    attempt: &RenameAttempt<'_>,
    old: Located<'_>,
    new: &Object,
) -> Result<Vec<String>, String> {
    let mut expected = Vec::new();
    for found in attempt.uses.iter().filter(|found| found.at.is(&old)) {
        let value = new.prepared.object.at(&found.path);
        if value != Some(&Json::String(found.new_name.clone())) && value != Some(&Json::Unknown) {
            return Err(attempt.not_editable(old, &found.path));
        }
        expected.push(found.path.clone());
    }
    for Renamed { declaration, new_name, .. } in attempt.renamed.iter().filter(|it| it.at.is(&old))
    {
        expected.push(declaration.path.clone());
        expected.extend(
            declaration
                .path
                .parent()
                .filter(|_| declaration.is_key())
                .map(|map| map.key(new_name.clone())),
        );
    }

    let (object, suffix) = (old.object, attempt.members[old.member].suffix());
    let mut listed = Vec::new();
    for path in changed_paths(&object.desired.written, &new.desired.written) {
        // What is unknown in another workspace follows as it does in this one.
        let is_known =
            |object: &Object| object.prepared.object.at(&path).is_none_or(Json::is_known);
        let value = kubetf_conversion::descendant(&new.desired.written, &path);
        let is_known_after_apply =
            value.and_then(|it| it.unknown_reason()).is_some_and(|why| why.is_after_apply);
        if expected.contains(&path) || !is_known(object) || is_known_after_apply {
            continue;
        }
        let is_label =
            path.0.iter().filter_map(Step::as_key).any(|key| LABEL_FIELDS.contains(&key));
        let mut named = object
            .references
            .iter()
            .flat_map(|it| [Some(&it.path), it.part.as_ref().map(|(path, _)| path)]);
        let is_a_name = named.any(|own| own == Some(&path))
            || declarations(object).iter().any(|it| it.path == path);
        let change = format!("`{path}` of {}{suffix}", object.label());
        if is_a_name || !is_known(new) || (is_label && !attempt.may_spread) {
            return Err(format!("the same text also sets {change}"));
        }
        listed.push(format!("It also changes {change}."));
    }
    Ok(listed)
}

/// Programs find a Service by its name in a URL or a host name, which is only text to kubetf.
fn host_names(member: &Member<'_>, after: Option<&Analysis>, renamed: &Renamed<'_>) -> Vec<String> {
    let declaration = &renamed.declaration;
    if declaration.part.is_some() || !declaration.owner.gvk.is("", "Service") {
        return Vec::new();
    }
    let has_name = |field: &Field<'_>| {
        let mut words = field
            .text()
            .unwrap_or_default()
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        words.any(|word| word == declaration.name)
    };

    let mut found = Vec::new();
    for object in after.unwrap_or(member.unit.analysis()).objects.iter() {
        let root = Field::root(&object.prepared.object);
        let mut texts: Vec<_> = root.get("data").entries().map(|(_, value)| value).collect();
        if let Some(spec) = object.gvk().and_then(pod_spec_path) {
            texts.extend(root.get(spec).select("containers.*.env.*.value"));
        }
        for path in texts.iter().filter(|text| has_name(text)).map(Field::path) {
            if !object.desired.is_sensitive(&path) {
                found.push(format!(
                    "`{path}` of {} may use the old name as a host, and is not changed.",
                    object.label()
                ));
            }
        }
    }
    found
}

/// Another provider's resource that reads the object's name may be replaced with it.
fn other_readers(
    member: &Member<'_>,
    Renamed { at, declaration, .. }: &Renamed<'_>,
) -> Vec<String> {
    let address = at.object.address();
    let module =
        configuration::module_at(&member.unit.analysis().input.evaluation, &address.module);
    let resources =
        module.into_iter().flat_map(|module| configuration::blocks_of(module, "resource"));
    let readers = resources.filter_map(|block| {
        let [resource_type, name] = &block.labels[..] else { return None };
        let reads_it = references::in_block(block).iter().any(|reference| {
            reference.names().take(2).eq([address.resource_type.as_str(), address.name.as_str()])
                && reference.argument.is_none_or(|argument| argument.text != "depends_on")
        });
        (declaration.part.is_none() && reads_it && !kubetf_provider::handles(&resource_type.text))
            .then(|| {
                format!(
                    "`{}.{}` reads it, so see in the plan what becomes of that.",
                    resource_type.text, name.text
                )
            })
    });
    readers.collect()
}
