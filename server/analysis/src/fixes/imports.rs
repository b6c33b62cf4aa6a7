//! `import` blocks that are right in every environment.
//!
//! A block in a root module runs in every unit of that root, also in a workspace that is created
//! next year. With a literal ID it would import one environment's object into another's state,
//! whose apply would then replace it. So the ID is an expression of the same inputs as the object's
//! name, and a condition keeps the block out of the units that have nothing to import.

mod condition;
mod expression;
mod statement;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::evaluation::{Import, Move, MoveEndpoint};
use kubetf_hcl::{Address, InstanceKey};
use kubetf_kubernetes::Live;
use kubetf_provider::DesiredObject;
use rustc_hash::FxHashMap;

use super::edit_builder::EditBuilder;
use super::{TextEdit, addresses, harm};
use crate::state_index::{StateMatch, may_match};
use crate::unit::{AnalysedUnit, UnitLookup};
use crate::{Analysis, CheckedObject, Code};
use statement::ImportStatement;

/// The resource blocks whose objects a fix imports. It has none where the fix only moves or
/// forgets.
#[derive(Default)]
pub(crate) struct Imports {
    /// By the file and the offset of each block's header.
    blocks: FxHashMap<PathBuf, FxHashMap<usize, ImportedBlock>>,
}

struct ImportedBlock {
    cause: ImportReason,
    /// One of its instances as it is after the fix, which tells the type to import to.
    successor: Arc<DesiredObject>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ImportReason {
    /// The fix changes the resource's type, in every unit.
    Migration,
    /// The user has changed the resource's type, in every unit.
    NewType,
    /// Someone has created the object in the current unit's cluster.
    Unmanaged,
}

/// What an instance of an imported block needs in one unit.
#[derive(Clone, Copy, PartialEq)]
enum ImportNeed {
    Required,
    /// The state holds it, so Terraform ignores an import.
    Ignored,
    /// An import would fail the plan if the object does not exist, which kubetf cannot see.
    Undesirable,
    Forbidden,
}

impl Imports {
    /// Adds the block of `object`.
    pub fn add(
        &mut self,
        analysis: &Analysis,
        object: &CheckedObject,
        successor: Arc<DesiredObject>,
        cause: ImportReason,
    ) -> Option<()> {
        let header = analysis.input.evaluation.sources.locate(object.header())?;
        let in_file = self.blocks.entry(header.file.path.clone()).or_default();
        in_file.insert(header.range.start, ImportedBlock { cause, successor });
        Some(())
    }

    /// Completes a draft with the imports of every root module that it reaches.
    pub fn write(
        &self,
        repository: &dyn UnitLookup,
        mut draft: EditBuilder<'_>,
    ) -> Option<Vec<TextEdit>> {
        if self.blocks.is_empty() {
            return draft.edits();
        }
        let (current, evaluation) = (repository.current(), draft.evaluation);
        let mut files: Vec<PathBuf> = draft.files().map(Path::to_owned).collect();
        files.push(evaluation.modules.first()?.files.first()?.source.path.clone());
        let others =
            repository.others_reading(&files.iter().map(PathBuf::as_path).collect::<Vec<_>>())?;
        let mut by_root = BTreeMap::<&Path, Vec<&dyn AnalysedUnit>>::new();
        for unit in &others {
            by_root.entry(&unit.analysis().input.evaluation.root).or_default().push(&**unit);
        }

        let mut siblings = by_root.remove(evaluation.root.as_path()).unwrap_or_default();
        siblings.insert(0, current);
        self.write_in_root(&mut draft, &siblings, true)?;
        let mut edits = draft.edits()?;
        for units in by_root.values() {
            let mut draft = EditBuilder::new(&units[0].analysis().input.evaluation);
            self.write_in_root(&mut draft, units, false)?;
            edits.extend(draft.edits()?);
        }
        Some(edits)
    }

    /// `units` are all those of one root module. The draft is on the first, which `has_current`
    /// says is the current one.
    fn write_in_root(
        &self,
        draft: &mut EditBuilder<'_>,
        units: &[&dyn AnalysedUnit],
        has_current: bool,
    ) -> Option<()> {
        let mut by_block =
            FxHashMap::<(Address, Vec<&str>), Vec<(usize, &CheckedObject, ImportNeed)>>::default();
        for (index, unit) in units.iter().enumerate() {
            for (object, block) in self.objects_in(*unit) {
                let need = need(unit.analysis(), object, block.cause, has_current && index == 0)?;
                by_block.entry(block_of(object.address())).or_default().push((index, object, need));
            }
        }
        let mut needed = by_block
            .values()
            .flatten()
            .filter(|(_, _, need)| *need == ImportNeed::Required)
            .peekable();
        if needed.peek().is_none() {
            return Some(());
        }

        let general = units[0].analysis_without_inputs();
        let patterns = self.objects_of(units[0], &general);
        // An instance with an unknown key stands for its siblings too.
        let open: Vec<_> =
            patterns.iter().map(|(it, _)| it.address()).filter(|it| has_unknown_key(it)).collect();
        for (pattern, block) in &patterns {
            let address = pattern.address();
            if open.iter().any(|other| *other != address && may_match(other, address)) {
                continue;
            }
            let instances = by_block.get(&block_of(address)).into_iter().flatten();
            let instances: Vec<_> =
                instances.filter(|(_, it, _)| may_match(address, it.address())).copied().collect();
            if instances.iter().any(|(_, _, need)| *need == ImportNeed::Required) {
                let statement =
                    ImportStatement { general: &general, pattern, block, units, instances };
                let anchor = addresses::anchor_in_root(draft.evaluation, address);
                addresses::add_block(draft, anchor, &statement.text()?)?;
            }
        }
        Some(())
    }

    /// Whether each object that needs an import has one with its own ID, and no import has come
    /// that would fail.
    pub fn are_right_in(
        &self,
        unit: &dyn AnalysedUnit,
        is_current: bool,
        after: &Analysis,
        pairs: &[(&CheckedObject, &CheckedObject)],
    ) -> bool {
        let before = unit.analysis();
        let blocks: FxHashMap<_, _> =
            self.objects_in(unit).into_iter().map(|(it, block)| (it.address(), block)).collect();
        let mut imports = FxHashMap::<_, Vec<&Import>>::default();
        for import in &after.input.evaluation.imports {
            imports.entry(&import.to).or_default().push(import);
        }
        for (old, new) in pairs {
            let Some(block) = blocks.get(old.address()) else { continue };
            let own = imports.remove(new.address()).unwrap_or_default();
            let is_imported_already =
                addresses::is_imported(&before.input.evaluation, old.address());
            let is_right = match (need(before, old, block.cause, is_current), &own[..]) {
                (Some(_), _) if is_imported_already => own.len() <= 1,
                // Its keys are unknown, and so are those of the import, which comes from the same
                // expression.
                (Some(_), _) if !new.instance().existence_known => true,
                (Some(ImportNeed::Required), []) => false,
                (Some(_), []) => true,
                (Some(ImportNeed::Forbidden), _) | (None, _) | (_, [_, _, ..]) => false,
                (Some(_), [import]) => imports_itself(new, import),
            };
            if !is_right {
                return false;
            }
        }
        // What is left names no instance of these blocks, and Terraform refuses an import to an
        // address that is not there.
        let is_stray = |to: &Address| {
            !has_unknown_key(to) && !after.objects.iter().any(|it| may_match(it.address(), to))
        };
        let was_there =
            |to: &Address| before.input.evaluation.imports.iter().any(|it| it.to.name == to.name);
        !imports.into_keys().any(|to| !was_there(to) && is_stray(to))
    }

    fn objects_in<'a>(
        &'a self,
        unit: &'a dyn AnalysedUnit,
    ) -> Vec<(&'a CheckedObject, &'a ImportedBlock)> {
        self.objects_of(unit, unit.analysis())
    }

    /// The instances of the imported blocks, in an analysis of the unit's root module.
    fn objects_of<'a>(
        &'a self,
        unit: &dyn AnalysedUnit,
        analysis: &'a Analysis,
    ) -> Vec<(&'a CheckedObject, &'a ImportedBlock)> {
        let files: FxHashMap<_, _> = self
            .blocks
            .iter()
            .filter_map(|(file, blocks)| Some((unit.path_of(file)?, blocks)))
            .collect();
        let mut found = Vec::new();
        for object in analysis.objects.iter() {
            let Some(header) = analysis.input.evaluation.sources.locate(object.header()) else {
                continue;
            };
            if let Some(block) =
                files.get(&header.file.path).and_then(|blocks| blocks.get(&header.range.start))
            {
                found.push((&**object, block));
            }
        }
        found
    }
}

/// `None` where the object could not be kept.
fn need(
    analysis: &Analysis,
    object: &CheckedObject,
    cause: ImportReason,
    is_current: bool,
) -> Option<ImportNeed> {
    let evaluation = &analysis.input.evaluation;
    let is_state_empty =
        analysis.input.state.as_ref().is_ok_and(|state| state.instances.is_empty());
    let is_served = object.findings.iter().all(|finding| finding.code != Code::RemovedApi);
    // An `import` that is there already follows the resource to its new type, and Terraform refuses
    // a second one.
    if addresses::is_imported(evaluation, object.address())
        || (is_served && object.live == Live::Absent)
    {
        return Some(ImportNeed::Forbidden);
    }
    Some(match (&object.state_match, cause) {
        // Apply would delete the old address's object, or leave the one with the old name behind.
        (StateMatch::Renamed { .. }, ImportReason::Migration) => return None,
        (StateMatch::InState(_), ImportReason::Migration)
            if harm::state_holds_another_object(object) =>
        {
            return None;
        }
        (StateMatch::InState(_) | StateMatch::Unknown, ImportReason::Migration)
            if may_be_replaced_on_import(object) =>
        {
            return None;
        }
        (StateMatch::InState(_), ImportReason::Migration) => ImportNeed::Required,
        // A `moved` block brings it from another type, and the fix takes that block out.
        (StateMatch::InState(_), ImportReason::NewType)
            if is_moved_from_another_type(analysis, object) =>
        {
            if harm::state_holds_another_object(object) {
                return None;
            }
            ImportNeed::Required
        }
        (StateMatch::InState(_), _) => ImportNeed::Ignored,
        (StateMatch::Renamed { is_forgotten: true, .. }, _) => ImportNeed::Required,
        (StateMatch::Renamed { from, .. }, ImportReason::NewType)
            if from.resource_type != object.address().resource_type =>
        {
            ImportNeed::Required
        }
        (StateMatch::NotInState, ImportReason::NewType | ImportReason::Unmanaged)
            if is_current && is_unmanaged(object) =>
        {
            ImportNeed::Required
        }
        (StateMatch::Unknown, _) if is_state_empty => ImportNeed::Forbidden,
        (StateMatch::Unknown, ImportReason::Unmanaged) => ImportNeed::Undesirable,
        // With no backend there is no state file, and a type whose API is gone cannot have been
        // applied since.
        (StateMatch::Unknown, _) if is_served || evaluation.backend.is_some() => {
            ImportNeed::Required
        }
        _ => ImportNeed::Forbidden,
    })
}

fn is_moved_from_another_type(analysis: &Analysis, object: &CheckedObject) -> bool {
    let address = object.address();
    let is_from_another_type = |moved: &Move| match (&moved.from, &moved.to) {
        (MoveEndpoint::Resource(from), MoveEndpoint::Resource(to)) => {
            *to == address.without_key() && from.resource_type != to.resource_type
        }
        _ => false,
    };
    analysis.input.state.as_ref().is_ok_and(|state| !state.instances.contains_key(address))
        && analysis.input.evaluation.moves.iter().any(is_from_another_type)
}

/// An import reads back only what the cluster has, so an argument that is never sent may then force
/// a replacement.
pub(crate) fn may_be_replaced_on_import(object: &CheckedObject) -> bool {
    object
        .findings
        .iter()
        .any(|finding| matches!(finding.code, Code::PerpetualDiff | Code::DataLoss))
}

fn is_unmanaged(object: &CheckedObject) -> bool {
    object.findings.iter().any(|finding| finding.code == Code::UnmanagedObject)
}

/// Whether the import names the resource's own object, and the object comes through it unharmed.
fn imports_itself(object: &CheckedObject, import: &Import) -> bool {
    let is_destroyed =
        matches!(object.state_match, StateMatch::Renamed { .. } | StateMatch::ManagedElsewhere);
    let is_own = match &object.object_ref {
        Some(target) => object.desired.import_id(target).as_deref() == import.id.as_str(),
        None => true,
    };
    is_own && !is_destroyed && survives_import(&object.desired)
}

/// An import reads all of a typed Secret into `data`. If it is immutable, `binary_data` then forces
/// a replacement. Write-only data would stay in the state from then on, and be written anew, which
/// rotates a generated password.
pub(crate) fn survives_import(desired: &DesiredObject) -> bool {
    let is_set = |name| {
        desired
            .instance
            .body
            .get(name)
            .is_some_and(|it| !it.is_null() && it.as_bool() != Some(false))
    };
    let is_secret = desired.gvk.as_ref().is_ok_and(|gvk| gvk.is("", "Secret"));
    let is_write_only = is_set("data_wo_revision") || is_set("binary_data_wo_revision");
    !(is_secret && (is_write_only || is_set("immutable") && is_set("binary_data")))
}

fn keys(address: &Address) -> impl Iterator<Item = &InstanceKey> {
    address.module.0.iter().map(|step| &step.key).chain([&address.key])
}

fn has_unknown_key(address: &Address) -> bool {
    keys(address).any(|key| *key == InstanceKey::Unknown)
}

/// The resource and the names of the module calls that lead to it, without any key.
fn block_of(address: &Address) -> (Address, Vec<&str>) {
    (
        Address { module: Default::default(), ..address.without_key() },
        addresses::call_names(&address.module),
    )
}
