//! Reads the units as a Git revision has them, for `--base`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use kubetf_analysis::Base;
use kubetf_analysis::diff::{self, Diff};
use kubetf_hcl::files::join;
use kubetf_repository::files::{FileCache, Revision, is_module_file, is_terragrunt_file};
use kubetf_repository::{LiveUnit, UnitId, UnitLocation};

use super::Run;
use crate::finding_key::FindingKey;

#[derive(Default)]
pub struct BaseUnit {
    pub base: Arc<Base>,
    /// How often the unit had each finding.
    pub findings: BTreeMap<Occurrence, usize>,
}

/// A finding's key and its message. A finding with the same key but another message counts as new.
pub type Occurrence = (FindingKey, String);

pub struct BaseUnits {
    units: BTreeMap<UnitId, BaseUnit>,
    /// This serves every unit that is new.
    empty: BaseUnit,
}

impl Run {
    /// Analyses the base's units, so that each unit of this run is then compared with its own.
    pub fn compare_with(&mut self, revision: &str, paths: &[PathBuf]) -> Result<()> {
        let absolute: Vec<_> = paths.iter().map(|path| join(&self.current_dir, path)).collect();
        let revision = Arc::new(Revision::open(revision, &absolute)?);
        let files = FileCache::of_revision(Some(revision.clone()));
        let mut run = Run::with_files(paths, self.repository.settings.clone(), files)?;

        // A file that is new leads to no unit in the base, though its units may be there.
        let locations = &mut run.found.locations;
        for location in &self.found.locations {
            let id = UnitId::selected(&location.id.folder);
            if revision.has_folder(&id.folder) && locations.iter().all(|other| other.id != id) {
                locations.push(UnitLocation { id, ..location.clone() });
            }
        }
        locations.sort();
        if self.takes_all_environments {
            run.take_all_environments();
        }

        // A unit that the base cannot load counts as new, so that none of its findings is hidden.
        let visited = run.visit_linked_units(|unit, _| (unit.id().clone(), BaseUnit::of(unit)));
        revision.ensure_complete()?;
        let units = visited.results.into_iter().collect();
        self.base = Some(BaseUnits { units, empty: BaseUnit::default() });
        Ok(())
    }

    /// Gives `None` without `--base`.
    pub fn base_of(&self, id: &UnitId) -> Option<&BaseUnit> {
        let base = self.base.as_ref()?;
        Some(base.counterpart(id).map_or(&base.empty, |(_, unit)| unit))
    }

    /// Lists the units with objects that the change takes out of the repository.
    pub fn removed_units(&self) -> Vec<(&UnitId, Diff)> {
        let Some(base) = &self.base else { return Vec::new() };
        let ids = || self.found.locations.iter().map(|location| &location.id);
        let kept: BTreeSet<_> = ids().filter_map(|id| Some(base.counterpart(id)?.0)).collect();
        let is_removed = |old: &UnitId| {
            !kept.contains(old)
                && (ids().any(|id| id.folder == old.folder) || !has_code(&old.folder))
        };
        let removed = base.units.iter().filter(|(id, _)| is_removed(id));
        let diffs = removed.map(|(id, unit)| (id, diff::of_removed_unit(&unit.base)));
        diffs.filter(|(_, diff)| !diff.hunks.is_empty()).collect()
    }
}

impl BaseUnits {
    /// A root module that gets its first environments is compared with what it was without any.
    fn counterpart(&self, id: &UnitId) -> Option<(&UnitId, &BaseUnit)> {
        let units = &self.units;
        units.get_key_value(id).or_else(|| units.get_key_value(&UnitId::selected(&id.folder)))
    }
}

impl BaseUnit {
    fn of(unit: &LiveUnit) -> BaseUnit {
        let Some(analysis) = unit.analysis() else { return BaseUnit::default() };
        let mut findings = BTreeMap::new();
        for (finding, location) in unit.findings() {
            *findings.entry(FindingKey::occurrence(finding, &location, unit)).or_default() += 1;
        }
        BaseUnit { base: Arc::new(Base::of(analysis)), findings }
    }
}

fn has_code(folder: &Path) -> bool {
    let mut files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    files.any(|file| is_module_file(&file.path()) || is_terragrunt_file(&file.path()))
}
