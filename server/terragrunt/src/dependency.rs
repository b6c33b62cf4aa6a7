//! The other units that a unit names, and their outputs.

use std::path::PathBuf;

use kubetf_hcl::files::join;
use kubetf_hcl::{Entry, ExpressionEvaluator, Span, Value};

use crate::UNIT_FILE;
use crate::config::Config;
use crate::loader::Loader;
use crate::scope::FileScope;
use crate::selection::Selection;

/// A `dependency` block that may be enabled, or a path of the `dependencies` block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// A path of `dependencies` has no name.
    pub name: Option<String>,
    /// This is `None` if it is not known.
    pub folder: Option<PathBuf>,
    /// Terragrunt may read its state before every command.
    pub is_read: bool,
    pub has_mocks: bool,
    /// It is certain to be enabled.
    pub(crate) is_certain: bool,
    /// Where its path is written.
    pub(crate) span: Span,
}

impl Dependency {
    pub(crate) fn all_of(
        config: &Config,
        loader: &Loader<'_>,
        cx: &mut ExpressionEvaluator<'_>,
    ) -> Vec<Dependency> {
        let mut all = Vec::new();
        let blocks = config.merged("dependency", loader, cx);
        for block in blocks.iter().filter_map(Value::as_object).flat_map(|all| all.entries()) {
            all.extend(Dependency::of_block(block, config));
        }

        let section = config.merged("dependencies", loader, cx);
        let paths = section.as_ref().and_then(|section| section.get("paths")?.as_items());
        for path in paths.unwrap_or_default() {
            all.push(Dependency {
                name: None,
                folder: unit_folder(path, config),
                is_read: false,
                has_mocks: false,
                is_certain: true,
                span: path.origin,
            });
        }
        all
    }

    /// Returns `None` if the block is switched off.
    fn of_block(block: &Entry, config: &Config) -> Option<Dependency> {
        let is_enabled = flag(&block.value, "enabled", true);
        if is_enabled == Some(false) {
            return None;
        }
        let path = block.value.entry("config_path");
        Some(Dependency {
            name: Some(block.key.to_string()),
            folder: path.and_then(|path| unit_folder(&path.value, config)),
            is_read: flag(&block.value, "skip_outputs", false) != Some(true),
            has_mocks: block.value.get("mock_outputs").is_some(),
            is_certain: is_enabled == Some(true),
            span: path.map_or(block.key_span, |path| path.value_span),
        })
    }
}

/// Returns the variable `dependency`. Only the outputs that are wanted are asked for.
pub(crate) fn variable(
    scope: &FileScope<'_>,
    wanted: &Selection,
    at: Span,
    cx: &mut ExpressionEvaluator<'_>,
) -> Value {
    let blocks = scope.config.merged("dependency", scope.loader, cx);
    let mut entries = Vec::new();
    for block in blocks.iter().filter_map(Value::as_object).flat_map(|all| all.entries()) {
        let Some(wanted) = wanted.inside(&block.key) else { continue };
        let mut arguments =
            block.value.as_object().map_or(Vec::new(), |all| all.entries().to_vec());
        if wanted.inside("outputs").is_some() {
            let outputs = outputs(block, scope).unwrap_or_else(|why| {
                let name = &block.key;
                Value::unknown(
                    format!("the outputs of `dependency.{name}` are not known: {why}"),
                    at,
                )
            });
            arguments.push(Entry::at("outputs", outputs, at));
        }
        entries.push(block.with_value(Value::object(arguments, true, at)));
    }
    Value::object(entries, true, at)
}

/// A mock only stands in until the dependency is applied, so it is never taken for a value.
fn outputs(block: &Entry, scope: &FileScope<'_>) -> Result<Value, String> {
    let are_from_state = flag(&block.value, "enabled", true) == Some(true)
        && flag(&block.value, "skip_outputs", false) == Some(false);
    if !are_from_state {
        return Err("Terragrunt may take them from `mock_outputs`".into());
    }
    let path = block.value.get("config_path");
    let folder = path.and_then(|path| unit_folder(path, scope.config));
    scope.loader.environment.outputs(&folder.ok_or("its `config_path` is not known")?)
}

/// Returns `None` if the argument is set to something unknown.
pub(crate) fn flag(block: &Value, name: &str, default: bool) -> Option<bool> {
    match block.get(name).filter(|value| !value.is_null()) {
        Some(value) => value.as_bool().or_else(|| value.as_str()?.parse().ok()),
        None => Some(default),
    }
}

fn unit_folder(path: &Value, config: &Config) -> Option<PathBuf> {
    let mut folder = join(config.folder(), path.as_str()?);
    if folder.ends_with(UNIT_FILE) {
        folder.pop();
    }
    Some(folder)
}
