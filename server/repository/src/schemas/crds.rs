//! Finds the CRDs that are written anywhere in a repository: in YAML, in a chart, or in HCL.
//!
//! CRDs are large, so a file is parsed only once one of its API groups is needed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use kubetf_hcl::files::{relative, strip_bom};
use kubetf_hcl::{Evaluator, Inputs, Scenario, parallel};
use kubetf_kubernetes::{ApiResource, Gvk, Schema, SchemaSource};
use kubetf_provider::ResourceValues;
use kubetf_provider::helm::HelmOptions;
use regex::Regex;
use walkdir::WalkDir;

use crate::config::{crds_in, kinds_defined_by};
use crate::discovery::{is_searched, is_searched_name};
use crate::files::{
    Access, FileCache, FileStamp, FileView, FileWatcher, Revision, is_module_file, real_path,
};
use crate::folders;

const MAX_FILE_SIZE: u64 = 32 << 20;

/// A version's schema starts at this column at the earliest.
const SCHEMA_COLUMN: usize = 8;

static GROUP: LazyLock<Regex> = LazyLock::new(|| regex(r#"group"? *[:=] *["']?([a-z0-9.-]+)"#));
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| regex("(?m)^---"));
static INDENT: LazyLock<Regex> = LazyLock::new(|| regex("indent +([0-9]+)"));

#[derive(Debug)]
pub(super) struct RepositoryCrds {
    /// This is a real path.
    top: PathBuf,
    revision: Option<Arc<Revision>>,
    files: Vec<CrdFile>,
}

#[derive(Debug)]
struct CrdFile {
    path: PathBuf,
    stamp: Option<FileStamp>,
    groups: BTreeSet<String>,
    kinds: OnceLock<Vec<Arc<ApiResource>>>,
}

impl RepositoryCrds {
    /// Symlinks are not followed, so nothing outside the repository is read.
    pub fn search(
        top: &Path,
        revision: Option<Arc<Revision>>,
        watcher: Option<&FileWatcher>,
    ) -> RepositoryCrds {
        let top = real_path(top);
        let walk = WalkDir::new(&top).max_depth(folders::search_depth(&top)).sort_by_file_name();
        let entries =
            walk.into_iter().filter_entry(|entry| entry.depth() == 0 || is_searched(entry));
        let files = entries.flatten().filter(|entry| entry.file_type().is_file());
        let mut paths: Vec<_> = files.map(walkdir::DirEntry::into_path).collect();
        if let Some(revision) = &revision {
            revision.adjust_walk(&top, &mut paths, is_searched_name);
            paths.retain(|path| !path.is_symlink());
        }
        let cache = FileCache::of_revision(revision.clone());
        let files = parallel::map(parallel::cores(), &paths, |path| CrdFile::at(path, &cache));
        let mut files: Vec<_> = files.into_iter().flatten().collect();
        if let Some(watcher) = watcher {
            for file in &mut files {
                file.watch(watcher);
            }
        }
        RepositoryCrds { top, revision, files }
    }

    /// Of several versions of a CRD this takes the one with the most fields, since a CRD grows.
    pub fn find(&self, gvk: &Gvk) -> Option<Arc<ApiResource>> {
        let files = self.files.iter().filter(|file| file.groups.contains(gvk.group.as_str()));
        let kinds = files.flat_map(|file| file.kinds(self)).filter(|kind| kind.gvk == *gvk);
        kinds.max_by_key(|kind| field_count(&kind.schema)).cloned()
    }

    pub fn kinds(&self) -> BTreeSet<Gvk> {
        let kinds = self.files.iter().flat_map(|file| file.kinds(self));
        kinds.map(|kind| kind.gvk.clone()).collect()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    pub fn is_current<'a>(&self, mut candidates: impl Iterator<Item = &'a Path>) -> bool {
        let is_new = |path: &Path| {
            self.is_in_scope(path)
                && self.files.iter().all(|file| file.path != path)
                && CrdFile::at(path, &FileCache::default()).is_some()
        };
        self.files.iter().all(|file| FileStamp::of(&file.path) == file.stamp)
            && !candidates.any(is_new)
    }

    fn is_in_scope(&self, path: &Path) -> bool {
        let Ok(below) = path.strip_prefix(&self.top) else { return false };
        below.iter().count() <= folders::search_depth(&self.top)
            && below.iter().all(|name| name.to_str().is_some_and(is_searched_name))
    }
}

impl CrdFile {
    /// Gives `None` for a file that holds no CRD with a schema.
    fn at(path: &Path, files: &FileCache) -> Option<CrdFile> {
        let is_yaml = path.extension().is_some_and(|end| end == "yaml" || end == "yml");
        if !is_yaml && !is_module_file(path) {
            return None;
        }
        let stamp = FileStamp::of(path);
        let text = read_text(path, files).filter(|text| has_crd(text))?;
        let groups = GROUP.captures_iter(&text).map(|found| found[1].to_owned()).collect();
        Some(CrdFile { path: path.into(), stamp, groups, kinds: OnceLock::new() })
    }

    /// A change before the watch began has raised no event, so the file is then read again.
    fn watch(&mut self, watcher: &FileWatcher) {
        watcher.watch(&self.path);
        if FileStamp::of(&self.path) != self.stamp
            && let Some(newer) = CrdFile::at(&self.path, &FileCache::default())
        {
            *self = newer;
        }
    }

    fn kinds(&self, all: &RepositoryCrds) -> &[Arc<ApiResource>] {
        self.kinds.get_or_init(|| {
            let (path, top) = (&self.path, &all.top);
            let files = &FileCache::of_revision(all.revision.clone());
            let kinds =
                if is_module_file(path) { in_hcl(path, top, files) } else { in_yaml(path, files) };
            let source = SchemaSource::Repository(relative(top, path).into());
            // A CRD that accepts everything tells less than the catalogue may.
            let kinds = kinds.into_iter().filter(|kind| !kind.schema.is_free_form());
            let kinds = kinds.filter_map(Arc::into_inner);
            kinds.map(|kind| Arc::new(ApiResource { source: source.clone(), ..kind })).collect()
        })
    }
}

fn read_text(path: &Path, files: &FileCache) -> Option<String> {
    String::from_utf8(files.read_once(path, MAX_FILE_SIZE).ok()?.to_vec()).ok()
}

fn has_crd(text: &str) -> bool {
    text.contains("CustomResourceDefinition") && text.contains("openAPIV3Schema")
}

fn in_yaml(path: &Path, files: &FileCache) -> Vec<Arc<ApiResource>> {
    let text = read_text(path, files).unwrap_or_default();
    let is_template = path.iter().any(|folder| folder == "templates");
    let mut kinds = Vec::new();
    for document in SEPARATOR.split(strip_bom(&text)).filter(|document| has_crd(document)) {
        let plain = if is_template { without_actions(document) } else { Some(document.into()) };
        kinds.extend(plain.and_then(|plain| crds_in(&plain).ok()).unwrap_or_default());
    }
    kinds
}

/// Leaves out the lines of a chart's template that have an action outside the schemas. Gives `None`
/// if such an action writes into a schema.
fn without_actions(template: &str) -> Option<String> {
    let mut plain = String::new();
    for line in template.split_inclusive('\n') {
        let column = line.len() - line.trim_start().len();
        if !line.contains("{{") || column >= SCHEMA_COLUMN && !line.trim_start().starts_with("{{") {
            plain += line;
            continue;
        }
        let indent = INDENT.captures(line).and_then(|found| found[1].parse::<usize>().ok());
        if indent.is_some_and(|indent| indent >= SCHEMA_COLUMN) {
            return None;
        }
    }
    Some(plain)
}

fn in_hcl(path: &Path, top: &Path, files: &FileCache) -> Vec<Arc<ApiResource>> {
    let access = Access::Within { repository: top.into(), named_files: Vec::new() };
    let inputs = Inputs { scenario: Some(Scenario::AllBlocks), ..Inputs::default() };
    let evaluation = Evaluator::default().evaluate(
        path.parent().unwrap_or(top),
        &inputs,
        &FileView::new(files, &access),
        &ResourceValues::new(None),
    );

    let mut kinds = Vec::new();
    for instance in evaluation.instances.iter() {
        let location = evaluation.sources.locate(instance.block.header);
        if location.is_some_and(|location| location.file.path == path) {
            for desired in kubetf_provider::desired_objects(instance, None, &HelmOptions::default())
            {
                kinds.extend(kinds_defined_by(&desired.prepare(None).object));
            }
        }
    }
    kinds
}

fn field_count(schema: &Schema) -> usize {
    let children = schema.properties().map(|(_, property)| property).chain(schema.items());
    children.map(|child| 1 + field_count(child)).sum()
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}
