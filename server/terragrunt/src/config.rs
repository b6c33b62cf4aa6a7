//! One configuration file with the files that it includes, and their merged sections.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubetf_hcl::ast::{Block, File};
use kubetf_hcl::evaluation::{EvalError, EvalErrorKind};
use kubetf_hcl::files::{join, relative};
use kubetf_hcl::{ExpressionEvaluator, Span, Value};
use smol_str::SmolStr;

use crate::loader::Loader;
use crate::merge::{self, Strategy};
use crate::scope::FileScope;

/// A unit's file, or one that `read_terragrunt_config` reads.
pub(crate) struct Config {
    pub own: ConfigFile,
    pub includes: Vec<Include>,
    /// Why any section may have more than is known, as when an included file cannot be read.
    pub why_incomplete: Option<String>,
}

pub(crate) struct ConfigFile {
    pub syntax: Arc<File>,
    /// The value is `None` while it is being evaluated, which is how a cycle shows.
    pub values: RefCell<BTreeMap<Item, Option<Option<Value>>>>,
}

/// Something in a file that is evaluated once.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Item {
    Local(SmolStr),
    /// A top-level attribute, or all top-level blocks of one type.
    Section(&'static str),
}

pub(crate) struct Include {
    /// A block with no label has an empty name.
    pub name: SmolStr,
    /// The error says why the file is not read.
    pub file: Result<ConfigFile, String>,
    pub strategy: Strategy,
    /// Where its path is written.
    pub span: Span,
}

impl ConfigFile {
    fn new(syntax: Arc<File>) -> ConfigFile {
        ConfigFile { syntax, values: RefCell::default() }
    }

    pub fn path(&self) -> &Path {
        &self.syntax.source.path
    }

    pub fn folder(&self) -> &Path {
        self.path().parent().unwrap_or(self.path())
    }
}

impl Config {
    pub fn load(
        syntax: Arc<File>,
        loader: &Loader<'_>,
        cx: &mut ExpressionEvaluator<'_>,
    ) -> Config {
        let alone = Config::without_includes(syntax.clone());
        let scope = FileScope { loader, config: &alone, file: &alone.own };
        let includes: Vec<_> = syntax
            .body
            .blocks_of("include")
            .map(|block| Include::load(block, &scope, cx))
            .collect();

        let mut config = Config { includes, ..Config::without_includes(syntax) };
        config.why_incomplete = config.find_why_incomplete();
        config
    }

    pub fn without_includes(syntax: Arc<File>) -> Config {
        Config { own: ConfigFile::new(syntax), includes: Vec::new(), why_incomplete: None }
    }

    /// Returns the folder at which Terragrunt's own functions start, also in an included file.
    pub fn folder(&self) -> &Path {
        self.own.folder()
    }

    /// Lists the file itself, and then those that it includes.
    pub fn files(&self) -> impl Iterator<Item = &ConfigFile> {
        let included = self.includes.iter().filter_map(|include| include.file.as_ref().ok());
        std::iter::once(&self.own).chain(included)
    }

    /// Mirrors `handleInclude`. An included file that is not read adds nothing here.
    pub fn merged(
        &self,
        section: &'static str,
        loader: &Loader<'_>,
        cx: &mut ExpressionEvaluator<'_>,
    ) -> Option<Value> {
        let mut merged = FileScope { loader, config: self, file: &self.own }.section(section, cx);
        for include in self.includes.iter().rev() {
            let parent = match &include.file {
                _ if include.strategy == Strategy::NoMerge => None,
                Ok(file) => FileScope { loader, config: self, file }.section(section, cx),
                Err(why) if section == "inputs" => Some(Value::unknown(why.as_str(), include.span)),
                Err(_) => None,
            };
            merged = match (parent, merged) {
                (Some(parent), Some(child)) => {
                    Some(merge::section(section, &parent, &child, include.strategy))
                }
                (parent, child) => child.or(parent),
            };
        }
        merged
    }

    fn find_why_incomplete(&self) -> Option<String> {
        if let Some(why) = self.includes.iter().find_map(|include| include.file.as_ref().err()) {
            return Some(why.clone());
        }
        let broken = self.files().find(|file| file.syntax.body.has_syntax_errors)?;
        Some(format!("`{}` has a syntax error", relative(self.folder(), broken.path())))
    }
}

impl Include {
    fn load(block: &Block, scope: &FileScope<'_>, cx: &mut ExpressionEvaluator<'_>) -> Include {
        let name = block.labels.first().map(|label| label.text.clone()).unwrap_or_default();
        let span = block.body.attribute("path").map_or(block.header, |path| path.value.span);
        let arguments = scope.block(block, cx);

        let strategy = Strategy::named(arguments.get("merge_strategy"));
        let file = match (arguments.get("path"), strategy) {
            (Some(path), Some(_)) => read_included(path, span, scope, cx),
            (None, _) => Err("an `include` has no `path`".into()),
            (_, None) => Err("the `merge_strategy` of an `include` is not known".into()),
        };
        Include { name, file, strategy: strategy.unwrap_or(Strategy::Shallow), span }
    }
}

fn read_included(
    path: &Value,
    at: Span,
    scope: &FileScope<'_>,
    cx: &mut ExpressionEvaluator<'_>,
) -> Result<ConfigFile, String> {
    let Some(path) = path.as_str().map(|path| join(scope.config.folder(), path)) else {
        let why = path.unknown_reason().unwrap_or_else(|| "it is no string".into());
        return Err(format!("the path of an `include` is not known: {why}"));
    };
    let syntax = match scope.loader.parse(&path, cx) {
        Ok(syntax) => syntax,
        Err(unread) => {
            cx.errors.extend(unread.error_at(at));
            return Err(unread.message);
        }
    };
    let Some(nested) = syntax.body.block("include") else { return Ok(ConfigFile::new(syntax)) };

    // Mirrors `TooManyLevelsOfInheritanceError`, which also ends every cycle.
    let message = if path == scope.file.path() {
        "this file includes itself".to_owned()
    } else {
        let name = relative(scope.config.folder(), &path);
        format!("`{name}` has an `include` of its own, and Terragrunt allows only one level")
    };
    let nested_at = nested.body.attribute("path").map_or(nested.header, |path| path.value.span);
    cx.errors.push(EvalError { kind: EvalErrorKind::Syntax, span: at, message: message.clone() });
    if !path.ends_with(crate::UNIT_FILE) {
        let message = "this file is included itself, and Terragrunt allows only one level".into();
        cx.errors.push(EvalError { kind: EvalErrorKind::Syntax, span: nested_at, message });
    }
    Err(message)
}

/// Returns the file that Terragrunt reads for a path, which may name a unit's folder.
pub(crate) fn config_file(path: PathBuf, loader: &Loader<'_>) -> PathBuf {
    let in_folder = path.join(crate::UNIT_FILE);
    if loader.environment.exists(&in_folder) { in_folder } else { path }
}
