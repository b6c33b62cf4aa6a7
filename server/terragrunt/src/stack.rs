//! Reads which folders a stack file copies its units from.

use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::environment::{Environment, with_evaluator};
use crate::loader::Loader;
use crate::scope::FileScope;
use crate::source;

/// Lists the local folders that the stack's `unit` and `stack` blocks name. Terragrunt runs only
/// their copies.
pub fn template_folders(stack_file: &Path, environment: &dyn Environment) -> Vec<PathBuf> {
    let folder = stack_file.parent().unwrap_or(stack_file);
    let loader = Loader::new(folder, environment);
    let (folders, _) = with_evaluator(environment, |cx| {
        let Ok(syntax) = loader.parse(stack_file, cx) else { return Vec::new() };
        let config = Config::without_includes(syntax.clone());
        let scope = FileScope { loader: &loader, config: &config, file: &config.own };

        let mut folders = Vec::new();
        for block in syntax.body.blocks_of("unit").chain(syntax.body.blocks_of("stack")) {
            let Some(argument) = block.body.attribute("source") else { continue };
            let source = scope.evaluate(&argument.value, cx);
            folders.extend(source.as_str().and_then(|source| source::local_folder(folder, source)));
        }
        folders
    });
    folders
}
