//! Evaluates units on disk, and holds the results against the real Terragrunt.

mod bad_files;
mod render;
mod unknowns;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_conversion::{from_json, to_json};
use kubetf_hcl::host::{FileError, FolderEntry};
use kubetf_hcl::{Host, Span, Value};
use kubetf_terragrunt::{Environment, ParseCache, Unit};
use kubetf_testkit::Project;

/// A project as a unit in it sees it.
struct Machine<'a> {
    project: &'a Project,
    cache: ParseCache,
    is_trusted: bool,
    /// The outputs of each unit, by its folder in the project.
    outputs: BTreeMap<&'a str, serde_json::Value>,
}

impl<'a> Machine<'a> {
    fn of(project: &'a Project) -> Machine<'a> {
        Machine {
            project,
            cache: ParseCache::default(),
            is_trusted: true,
            outputs: BTreeMap::new(),
        }
    }

    fn evaluate(&self, unit: &str) -> Unit {
        let mut unit = kubetf_terragrunt::evaluate(&self.project.path(unit), self);
        kubetf_terragrunt::report_dependency_errors(&mut unit, self);
        unit
    }
}

impl Host for Machine<'_> {
    fn read_configuration(&self, path: &Path) -> Result<Arc<str>, FileError> {
        std::fs::read_to_string(path).map(Arc::from).map_err(|_| FileError::Missing)
    }

    fn read_data(&self, path: &Path) -> Result<Arc<[u8]>, FileError> {
        self.read_configuration(path).map(Arc::from)
    }

    fn list(&self, folder: &Path) -> Result<Arc<[FolderEntry]>, FileError> {
        let entries = folder.read_dir().map_err(|_| FileError::Missing)?.flatten();
        let entries = entries.map(|entry| FolderEntry {
            name: entry.file_name().into_string().unwrap(),
            is_folder: entry.path().is_dir(),
        });
        Ok(entries.collect())
    }
}

impl Environment for Machine<'_> {
    fn files(&self) -> &dyn Host {
        self
    }

    fn parse_cache(&self) -> &ParseCache {
        &self.cache
    }

    fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    fn home(&self) -> Option<PathBuf> {
        Some(self.project.home().into())
    }

    fn git_root(&self, _folder: &Path) -> Option<PathBuf> {
        Some(self.project.root().into())
    }

    fn variable(&self, name: &str) -> Option<Value> {
        Some(Value::string(self.project.environment().get(name)?.to_str()?, Span::NOWHERE))
    }

    fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    fn outputs(&self, unit: &Path) -> Result<Value, String> {
        let name = unit.strip_prefix(self.project.root()).unwrap().to_str().unwrap();
        let outputs = self.outputs.get(name).ok_or("it is not applied")?;
        Ok(from_json(&serde_json::from_value(outputs.clone()).unwrap()))
    }
}

/// Writes a value as JSON, with `"?"` for what is unknown.
fn json(value: &Value) -> serde_json::Value {
    if let Some(object) = value.as_object() {
        let entries =
            object.entries().iter().map(|entry| (entry.key.to_string(), json(&entry.value)));
        let more = object.is_open.then(|| ("?".to_owned(), "?".into()));
        return serde_json::Value::Object(entries.chain(more).collect());
    }
    match value.as_items() {
        Some(items) => items.iter().map(json).collect(),
        None if value.is_unknown() => "?".into(),
        None => serde_json::to_value(to_json(value)).unwrap(),
    }
}
