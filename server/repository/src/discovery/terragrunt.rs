//! Finds the Terragrunt units, with the module and the files that each one uses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::parallel;
use kubetf_terragrunt::{STACK_FILE, STACK_FOLDER, Source, UNIT_FILE};

use super::ScanScope;
use crate::files::{Access, FileCache, FileStamp, FileView, real_path};
use crate::terragrunt::UnitEnvironment;
use crate::threads;
use crate::unit_id::UnitKind;

#[derive(Clone, Default)]
pub(super) struct TerragruntUnits {
    /// Every folder with a `terragrunt.hcl`, whether or not it is a unit.
    scanned: BTreeMap<PathBuf, Arc<ScannedFolder>>,
    /// The folders that are units, with their kinds.
    kinds: BTreeMap<PathBuf, UnitKind>,
}

pub(super) struct ScannedFolder {
    /// The real paths of the unit's own folder and of its local source.
    pub module_folders: Vec<PathBuf>,
    /// The last folders of a source that is not at hand. If this is empty, it may be any module.
    source_end: Option<PathBuf>,
    has_source: bool,
    is_template: bool,
    /// The real paths of the files that it includes.
    included: Vec<PathBuf>,
    /// The real paths that its configuration was read from.
    reads: BTreeMap<Arc<Path>, Option<FileStamp>>,
    access: Access,
}

impl TerragruntUnits {
    /// Evaluates the units whose files have changed since the last scan. `has_module` tells whether
    /// a folder holds Terraform files.
    pub fn scan(
        &mut self,
        hcl_files: &[PathBuf],
        scope: &ScanScope<'_>,
        files: &FileCache,
        has_module: impl Fn(&Path) -> bool,
    ) {
        let folders: Vec<_> = folders_with(UNIT_FILE, hcl_files)
            .map(|folder| (folder, (scope.access)(folder)))
            .collect();
        let scanned = parallel::map(parallel::cores(), &folders, |(folder, access)| {
            let known = self.scanned.get(*folder).filter(|known| known.is_current(access, files));
            let scanned = known
                .cloned()
                .unwrap_or_else(|| Arc::new(ScannedFolder::read(folder, access, files)));
            (folder.to_path_buf(), scanned)
        });
        self.scanned = scanned.into_iter().collect();

        let mut templates = BTreeSet::new();
        for stack in folders_with(STACK_FILE, hcl_files) {
            let access = (scope.access)(stack);
            let view = FileView::new(files, &access);
            let environment = UnitEnvironment::without_outputs(&view, &access);
            let named = threads::catch_panic(|| {
                kubetf_terragrunt::template_folders(&stack.join(STACK_FILE), &environment)
            });
            templates.extend(named.unwrap_or_default().iter().map(|folder| real_path(folder)));
        }

        self.kinds.clear();
        for stack in folders_with(STACK_FILE, hcl_files) {
            let is_generated = stack.join(STACK_FOLDER).exists()
                || self.scanned.keys().any(|unit| unit.starts_with(stack));
            if !is_generated && !templates.contains(&real_path(stack)) {
                self.kinds.insert(stack.into(), UnitKind::TerragruntStack);
            }
        }
        let included: BTreeSet<_> = self.scanned.values().flat_map(|unit| &unit.included).collect();
        for (folder, unit) in &self.scanned {
            let is_parent = included.contains(&real_path(&folder.join(UNIT_FILE)))
                || !unit.has_source && unit.included.is_empty() && self.has_units_below(folder);
            if is_parent && !has_module(folder) {
                continue;
            }
            let is_template = unit.is_template || templates.contains(&real_path(folder));
            let kind =
                if is_template { UnitKind::TerragruntTemplate } else { UnitKind::Terragrunt };
            self.kinds.insert(folder.clone(), kind);
        }
    }

    /// Lists the units. A stack that is not generated has no scanned folder.
    pub fn all(&self) -> impl Iterator<Item = (&Path, UnitKind, Option<&ScannedFolder>)> {
        self.kinds.iter().map(|(folder, kind)| {
            (folder.as_path(), *kind, self.scanned.get(folder).map(Arc::as_ref))
        })
    }

    /// Whether a unit whose source kubetf cannot read may use this module. A module with a state of
    /// its own counts only if a source names it.
    pub fn may_use(&self, module: &Path, is_applied: impl Fn() -> bool) -> bool {
        let mut ends = self.all().filter_map(|(_, _, unit)| unit?.source_end.as_ref());
        ends.any(
            |end| if end.as_os_str().is_empty() { !is_applied() } else { module.ends_with(end) },
        )
    }

    fn has_units_below(&self, folder: &Path) -> bool {
        let mut from_here = self.scanned.range(folder.to_owned()..).skip(1);
        from_here.next().is_some_and(|(next, _)| next.starts_with(folder))
    }
}

impl ScannedFolder {
    pub fn reads(&self, real_file: &Path) -> bool {
        self.reads.contains_key(real_file)
    }

    fn read(folder: &Path, access: &Access, files: &FileCache) -> ScannedFolder {
        let view = FileView::new(files, access);
        let environment = UnitEnvironment::without_outputs(&view, access);
        let mut scanned = ScannedFolder {
            module_folders: vec![real_path(folder)],
            source_end: None,
            has_source: true,
            is_template: false,
            included: Vec::new(),
            reads: BTreeMap::new(),
            access: access.clone(),
        };
        // If this panics, the check of the unit will too, and that is reported.
        if let Ok(unit) = threads::catch_panic(|| kubetf_terragrunt::evaluate(folder, &environment))
        {
            scanned.is_template = unit.is_template;
            scanned.included = unit.included.iter().map(|file| real_path(file)).collect();
            match unit.source {
                Source::Local(module) if module == folder => scanned.has_source = false,
                Source::Local(module) => scanned.module_folders.push(real_path(&module)),
                Source::Remote { subfolder, .. } if !subfolder.as_os_str().is_empty() => {
                    scanned.source_end = Some(subfolder);
                }
                // A broken unit must not cost the other root modules their variables.
                Source::Unknown { known_end, .. } if unit.overlay.errors.is_empty() => {
                    scanned.source_end = Some(known_end);
                }
                Source::Remote { .. } | Source::Unknown { .. } | Source::Missing(_) => {}
            }
        }
        for path in view.into_dependencies() {
            let stamp = FileStamp::of(&path);
            scanned.reads.insert(path, stamp);
        }
        scanned
    }

    fn is_current(&self, access: &Access, files: &FileCache) -> bool {
        self.access == *access
            && self
                .reads
                .iter()
                .all(|(path, stamp)| !files.has_buffer(path) && FileStamp::of(path) == *stamp)
    }
}

fn folders_with<'a>(name: &'a str, files: &'a [PathBuf]) -> impl Iterator<Item = &'a Path> {
    files.iter().filter(move |file| file.ends_with(name)).filter_map(|file| file.parent())
}
