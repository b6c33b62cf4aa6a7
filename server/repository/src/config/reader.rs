//! Parses `kubetf.toml`. It is strict, since ignoring a misspelt key could switch a check off
//! without anyone noticing.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet};
use kubetf_analysis::{Code, Severity};
use kubetf_hcl::SourceFile;
use kubetf_hcl::files::join;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::{Config, ConfigError, Environment, SchemaPath};
use crate::wording::unknown_name;

pub(super) const KEYS: [&str; 5] = ["environments", "exclude", "schemas", "severity", "version"];
pub(super) const ENVIRONMENT_KEYS: [&str; 3] = ["context", "var-files", "workspace"];

const SEVERITIES: [(&str, Option<Severity>); 4] = [
    ("warning", Some(Severity::Warning)),
    ("error", Some(Severity::Error)),
    ("info", Some(Severity::Info)),
    ("off", None),
];

type ParseResult<T> = Result<T, (Range<usize>, String)>;

pub(super) fn read(path: &Path, text: Arc<str>) -> Result<Arc<Config>, ConfigError> {
    let source = Arc::new(SourceFile { path: path.into(), text });
    let mut config = Config {
        source: source.clone(),
        exclude: GlobSet::empty(),
        severities: BTreeMap::new(),
        schemas: Vec::new(),
        environments: BTreeMap::new(),
    };
    match fill(&mut config, &source) {
        Ok(()) => Ok(Arc::new(config)),
        Err((range, message)) => Err(config.error_at(range, message)),
    }
}

fn fill(config: &mut Config, source: &SourceFile) -> ParseResult<()> {
    let document = DeTable::parse(&source.text)
        .map_err(|error| (error.span().unwrap_or(0..0), error.message().into()))?;
    // The version is checked first, since a newer one would explain unknown keys.
    if let Some(version) = document.get_ref().get("version") {
        check_version(version)?;
    }

    let folder = source.path.parent().unwrap_or(Path::new(""));
    for entry in entries(document.get_ref()) {
        match entry.name() {
            "version" => {}
            "exclude" => config.exclude = globs(entry)?,
            "severity" => {
                config.severities = entry.table()?.map(severity).collect::<ParseResult<_>>()?;
            }
            "environments" => {
                for named in entry.table()? {
                    config.environments.insert(named.name().into(), environment(named)?);
                }
            }
            "schemas" => {
                for (path, range) in entry.strings()? {
                    config.schemas.push(SchemaPath { path: join(folder, path), range });
                }
            }
            _ => return Err(entry.unknown("key", KEYS)),
        }
    }
    Ok(())
}

fn check_version(version: &Spanned<DeValue<'_>>) -> ParseResult<()> {
    let message = match version.get_ref().as_integer().map(|number| number.as_str()) {
        Some("1") => return Ok(()),
        Some(other) => format!("its version is {other}, and this kubetf reads version 1"),
        None => "`version` must be the number 1".into(),
    };
    Err((version.span(), message))
}

fn globs(entry: KeyValue<'_>) -> ParseResult<GlobSet> {
    let mut set = GlobSet::builder();
    for (pattern, range) in entry.strings()? {
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        let glob = GlobBuilder::new(pattern).literal_separator(true).build();
        set.add(glob.map_err(|error| (range, error.to_string()))?);
    }
    set.build().map_err(|error| (entry.value.span(), error.to_string()))
}

fn severity(entry: KeyValue<'_>) -> ParseResult<(Code, Option<Severity>)> {
    let Some(code) = Code::from_name(entry.name()) else {
        return Err(entry.unknown("code", Code::ALL.iter().map(|code| code.name())));
    };
    let name = entry.string()?;
    let Some((_, severity)) = SEVERITIES.iter().find(|(known, _)| *known == name) else {
        let message = unknown_name("severity", name, SEVERITIES.map(|(known, _)| known));
        return Err((entry.value.span(), message));
    };
    Ok((code, *severity))
}

fn environment(named: KeyValue<'_>) -> ParseResult<Environment> {
    let mut environment = Environment::default();
    for entry in named.table()? {
        match entry.name() {
            "var-files" => {
                let paths = entry.strings()?;
                environment.var_files = paths.into_iter().map(|(path, _)| path.into()).collect();
            }
            "workspace" => environment.workspace = Some(workspace(entry)?.into()),
            "context" => environment.context = Some(entry.string()?.into()),
            _ => return Err(entry.unknown("key", ENVIRONMENT_KEYS)),
        }
    }
    Ok(environment)
}

/// The name is checked because it becomes part of the state's path.
fn workspace(entry: KeyValue<'_>) -> ParseResult<&str> {
    let name = entry.string()?;
    if name.trim_matches('.').is_empty() || name.contains(['/', '\\', ' ']) {
        let message = format!("`{}` is not a valid workspace name", name.escape_debug());
        return Err((entry.value.span(), message));
    }
    Ok(name)
}

#[derive(Clone, Copy)]
struct KeyValue<'a> {
    key: &'a Spanned<DeString<'a>>,
    value: &'a Spanned<DeValue<'a>>,
}

fn entries<'a>(table: &'a DeTable<'a>) -> impl Iterator<Item = KeyValue<'a>> {
    table.iter().map(|(key, value)| KeyValue { key, value })
}

impl<'a> KeyValue<'a> {
    fn name(self) -> &'a str {
        self.key.get_ref()
    }

    fn table(self) -> ParseResult<impl Iterator<Item = KeyValue<'a>>> {
        self.value.get_ref().as_table().map(entries).ok_or_else(|| self.must_be("a table"))
    }

    fn string(self) -> ParseResult<&'a str> {
        self.value.get_ref().as_str().ok_or_else(|| self.must_be("a string"))
    }

    fn strings(self) -> ParseResult<Vec<(&'a str, Range<usize>)>> {
        let strings = self.value.get_ref().as_array().and_then(|items| {
            items.iter().map(|item| Some((item.get_ref().as_str()?, item.span()))).collect()
        });
        strings.ok_or_else(|| self.must_be("a list of strings"))
    }

    fn must_be(self, expected: &str) -> (Range<usize>, String) {
        (self.value.span(), format!("`{}` must be {expected}", self.name().escape_debug()))
    }

    fn unknown(
        self,
        noun: &str,
        valid: impl IntoIterator<Item = &'static str>,
    ) -> (Range<usize>, String) {
        (self.key.span(), unknown_name(noun, self.name(), valid))
    }
}
