//! Writes `import` blocks that are right in every environment.
//!
//! A block in a root module runs in every unit of that root, also in a workspace that is created
//! next year. With a literal ID it would import one environment's object into another's state,
//! whose apply would then replace it. So the ID is an expression of the same inputs as the object's
//! name, and a condition keeps the block out of the units that have nothing to import.

mod condition;
mod expression;
mod need;
mod statement;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::evaluation::Import;
use kubetf_hcl::{Address, InstanceKey, Sources, Span};
use kubetf_provider::DesiredObject;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compare::ObjectPair;
use super::configuration::{call_names, instance_keys};
use super::edit_builder::EditBuilder;
use super::statements::{self, module_relative};
use crate::state_index::{StateMatch, may_match};
use crate::text_edit::TextEdit;
use crate::unit::{AnalysedUnit, UnitLookup};
use crate::{Analysis, CheckedObject};
use need::ImportNeed;
pub(crate) use need::is_importable;
pub(super) use need::{ImportReason, may_be_replaced_on_import};
use statement::{ImportStatement, UnitObject};

/// The resource blocks whose objects a fix imports. There are none if the fix only moves or
/// forgets.
#[derive(Default)]
pub(super) struct Imports {
    /// The blocks by their file, and then by the offset of their header.
    blocks: FxHashMap<PathBuf, FxHashMap<usize, ImportedBlock>>,
}

struct ImportedBlock {
    reason: ImportReason,
    /// One of the block's objects as it is after the fix, which tells the type to import to.
    successor: Arc<DesiredObject>,
}

impl Imports {
    /// Adds the block of `object`.
    pub fn add(
        &mut self,
        analysis: &Analysis,
        object: &CheckedObject,
        successor: Arc<DesiredObject>,
        reason: ImportReason,
    ) -> Option<()> {
        let header = analysis.input.evaluation.sources.locate(object.header())?;
        let in_file = self.blocks.entry(header.file.path.clone()).or_default();
        in_file.insert(header.range.start, ImportedBlock { reason, successor });
        Some(())
    }

    /// Completes the edits in `builder` with the imports of every root module that they reach.
    pub fn write(&self, units: &dyn UnitLookup, mut builder: EditBuilder) -> Option<Vec<TextEdit>> {
        if self.blocks.is_empty() {
            return builder.edits();
        }
        let evaluation = builder.evaluation;
        let mut files: Vec<&Path> = builder.edited_files().collect();
        files.push(&evaluation.modules.first()?.files.first()?.source.path);
        let others = units.others_reading(&files)?;

        let mut units_by_root = BTreeMap::<&Path, Vec<&dyn AnalysedUnit>>::new();
        for unit in &others {
            units_by_root.entry(&unit.analysis().input.evaluation.root).or_default().push(&**unit);
        }
        let mut own_root = units_by_root.remove(evaluation.root.as_path()).unwrap_or_default();
        own_root.insert(0, units.current());
        self.write_in_root(&mut builder, &own_root, true)?;

        let mut edits = builder.edits()?;
        for other_root in units_by_root.values() {
            let mut builder = EditBuilder::new(&other_root[0].analysis().input.evaluation);
            self.write_in_root(&mut builder, other_root, false)?;
            edits.extend(builder.edits()?);
        }
        Some(edits)
    }

    /// `units` are all the units of one root module, and `builder` edits the first one's files.
    fn write_in_root(
        &self,
        builder: &mut EditBuilder,
        units: &[&dyn AnalysedUnit],
        first_is_current: bool,
    ) -> Option<()> {
        let mut objects_by_block = FxHashMap::<_, Vec<UnitObject>>::default();
        for (unit_index, unit) in units.iter().enumerate() {
            let is_current = first_is_current && unit_index == 0;
            for (object, block) in self.objects_in(*unit, unit.analysis()) {
                let need = ImportNeed::of(unit.analysis(), object, block.reason, is_current)?;
                let objects = objects_by_block.entry(block_key(object.address())).or_default();
                objects.push(UnitObject { unit_index, object, need });
            }
        }
        if !objects_by_block.values().flatten().any(UnitObject::needs_import) {
            return Some(());
        }

        let input = units[0].without_inputs();
        let headers = self.headers_in(units[0], &input.evaluation.sources);
        let headers: FxHashSet<_> = headers.into_iter().map(|(header, _)| header).collect();
        let without_inputs =
            Analysis::of_instances(input, |instance| headers.contains(&instance.block.header));
        for (pattern, block) in self.patterns(units[0], &without_inputs) {
            let address = pattern.address();
            let Some(objects) = objects_by_block.get(&block_key(address)) else { continue };
            let objects: Vec<_> = objects
                .iter()
                .filter(|candidate| may_match(address, candidate.object.address()))
                .copied()
                .collect();
            if !objects.iter().any(UnitObject::needs_import) {
                continue;
            }

            let statement = ImportStatement {
                evaluation: &without_inputs.input.evaluation,
                pattern,
                successor: &block.successor,
                reason: block.reason,
                units,
                objects,
            };
            let neighbour = statements::neighbour_in_root(builder.evaluation, address);
            statements::add_block(builder, neighbour, &statement.text()?)?;
        }
        Some(())
    }

    /// One object for each `import` block that may be needed, from the analysis without inputs.
    fn patterns<'a>(
        &'a self,
        unit: &dyn AnalysedUnit,
        without_inputs: &'a Analysis,
    ) -> Vec<(&'a CheckedObject, &'a ImportedBlock)> {
        let mut patterns = self.objects_in(unit, without_inputs);
        // An instance is imported once, however many objects it has.
        patterns.dedup_by_key(|(object, _)| object.address());

        // An instance with an unknown key covers its siblings too.
        let addresses = patterns.iter().map(|(object, _)| object.address());
        let wildcards: Vec<_> = addresses.filter(|address| has_unknown_key(address)).collect();
        patterns.retain(|(object, _)| {
            let address = object.address();
            !wildcards.iter().any(|wildcard| *wildcard != address && may_match(wildcard, address))
        });
        patterns
    }

    /// Whether each object that needs an import has one with its own ID, and no import has come
    /// that would fail.
    pub fn are_right_in(
        &self,
        unit: &dyn AnalysedUnit,
        is_current: bool,
        after: &Analysis,
        pairs: &[ObjectPair],
    ) -> bool {
        let before = unit.analysis();
        let objects = self.objects_in(unit, before).into_iter();
        let reasons: FxHashMap<_, _> =
            objects.map(|(object, block)| (object.address(), block.reason)).collect();
        let mut imports_by_target = FxHashMap::<_, Vec<&Import>>::default();
        for import in &after.input.evaluation.imports {
            imports_by_target.entry(&import.to).or_default().push(import);
        }

        let mut checked = FxHashSet::default();
        for (old, new) in pairs {
            let Some(reason) = reasons.get(old.address()) else { continue };
            let Some(need) = ImportNeed::of(before, old, *reason, is_current) else { return false };
            let imports = imports_by_target.get(new.address()).map_or(&[][..], Vec::as_slice);
            let is_right = if need::is_imported(&before.input.evaluation, old.address()) {
                imports.len() <= 1
            } else {
                meets_need(new, need, imports)
            };
            if !is_right {
                return false;
            }
            checked.insert(new.address());
        }

        // Terraform rejects an import to an address that is not configured.
        let mut unchecked = imports_by_target.into_keys().filter(|to| !checked.contains(to));
        !unchecked.any(|to| is_new_and_dangling(before, after, to))
    }

    /// The objects of the imported blocks, in an analysis of the unit's root module.
    fn objects_in<'a>(
        &'a self,
        unit: &dyn AnalysedUnit,
        analysis: &'a Analysis,
    ) -> Vec<(&'a CheckedObject, &'a ImportedBlock)> {
        let mut found = Vec::new();
        for (header, block) in self.headers_in(unit, &analysis.input.evaluation.sources) {
            found.extend(analysis.objects_of_block(header).map(|object| (object, block)));
        }
        found
    }

    /// The imported blocks in the order of files and lines, each with its header in `sources`.
    fn headers_in(
        &self,
        unit: &dyn AnalysedUnit,
        sources: &Sources,
    ) -> Vec<(Span, &ImportedBlock)> {
        let blocks_by_file: BTreeMap<_, _> = self
            .blocks
            .iter()
            .filter_map(|(file, blocks)| Some((unit.path_of(file)?, blocks)))
            .collect();

        let mut found = Vec::new();
        for (path, blocks) in blocks_by_file {
            for written in sources.file(&path).iter().flat_map(|file| &file.body.blocks) {
                if let Some(header) = sources.locate(written.header)
                    && let Some(block) = blocks.get(&header.range.start)
                {
                    found.push((written.header, block));
                }
            }
        }
        found
    }
}

/// `imports` are those that the fix adds for the object's address.
fn meets_need(object: &CheckedObject, need: ImportNeed, imports: &[&Import]) -> bool {
    // The instance's keys are unknown, and so are those of the import, which comes from the same
    // expression.
    if !object.instance().existence_known {
        return true;
    }
    match imports {
        [] => need != ImportNeed::Required,
        [import] => need != ImportNeed::Forbidden && imports_itself(object, import),
        _ => false,
    }
}

/// Whether the import names the resource's own object, and the object comes through it unharmed.
fn imports_itself(object: &CheckedObject, import: &Import) -> bool {
    let is_destroyed =
        matches!(object.state_match, StateMatch::Renamed { .. } | StateMatch::ManagedElsewhere);
    let has_own_id = object.object_ref.as_ref().is_none_or(|object_ref| {
        object.desired.import_id(object_ref).as_deref() == import.id.as_str()
    });
    has_own_id && !is_destroyed && object.desired.survives_import()
}

fn is_new_and_dangling(before: &Analysis, after: &Analysis, to: &Address) -> bool {
    let was_there = before.input.evaluation.imports.iter().any(|import| import.to.name == to.name);
    !was_there
        && !has_unknown_key(to)
        && !after.objects.iter().any(|object| may_match(object.address(), to))
}

fn has_unknown_key(address: &Address) -> bool {
    instance_keys(address).any(|key| *key == InstanceKey::Unknown)
}

/// The resource and the names of the module calls that lead to it, without any key.
fn block_key(address: &Address) -> (Address, Vec<&str>) {
    (module_relative(&address.without_key()), call_names(&address.module))
}
