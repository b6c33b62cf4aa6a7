//! Reads `kubetf.toml` strictly: a misspelt key that was passed over would switch a check off
//! unseen.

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

use super::{Config, ConfigError, Environment, unknown_name};

pub const KEYS: [&str; 5] = ["environments", "exclude", "schemas", "severity", "version"];
pub const ENVIRONMENT_KEYS: [&str; 3] = ["context", "var-files", "workspace"];
const SEVERITIES: [(&str, Option<Severity>); 4] = [
    ("warning", Some(Severity::Warning)),
    ("error", Some(Severity::Error)),
    ("info", Some(Severity::Info)),
    ("off", None),
];

type Item<'a> = (&'a Spanned<DeString<'a>>, &'a Spanned<DeValue<'a>>);
type Read<T> = Result<T, (Range<usize>, String)>;

pub fn read(source: Arc<SourceFile>) -> Result<Config, ConfigError> {
    let (severities, schemas, environments) = Default::default();
    let mut config = Config {
        source: source.clone(),
        exclude: GlobSet::empty(),
        severities,
        schemas,
        environments,
    };
    match fill(&mut config, &source) {
        Ok(()) => Ok(config),
        Err((range, message)) => Err(config.mistake(range, message)),
    }
}

fn fill(config: &mut Config, source: &SourceFile) -> Read<()> {
    let top = DeTable::parse(&source.text)
        .map_err(|error| (error.span().unwrap_or(0..0), error.message().into()))?;
    // First, since a newer version explains unknown keys.
    if let Some(value) = top.get_ref().get("version") {
        version(value)?;
    }
    let folder = source.path.parent().unwrap_or(Path::new(""));
    for item in top.get_ref() {
        match item.0.get_ref().as_ref() {
            "version" => {}
            "exclude" => config.exclude = globs(item)?,
            "severity" => {
                config.severities = table(item)?.iter().map(severity).collect::<Read<_>>()?
            }
            "environments" => config.environments = environments(item)?,
            "schemas" => {
                let resolved =
                    strings(item)?.into_iter().map(|(path, at)| (join(folder, path), at));
                config.schemas = resolved.collect();
            }
            other => return Err((item.0.span(), unknown_name("key", other, KEYS))),
        }
    }
    Ok(())
}

fn version(value: &Spanned<DeValue<'_>>) -> Read<()> {
    match value.get_ref().as_integer().map(|number| number.as_str()) {
        Some("1") => Ok(()),
        Some(other) => {
            Err((value.span(), format!("its version is {other}, and this kubetf reads version 1")))
        }
        None => Err((value.span(), "`version` must be the number 1".into())),
    }
}

fn globs(item: Item<'_>) -> Read<GlobSet> {
    let mut set = GlobSet::builder();
    for (pattern, at) in strings(item)? {
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        set.add(
            GlobBuilder::new(pattern)
                .literal_separator(true)
                .build()
                .map_err(|error| (at, error.to_string()))?,
        );
    }
    set.build().map_err(|error| (item.1.span(), error.to_string()))
}

fn severity(item @ (key, value): Item<'_>) -> Read<(Code, Option<Severity>)> {
    let codes = Code::ALL.iter().map(|code| code.name());
    let code = Code::from_name(key.get_ref())
        .ok_or_else(|| (key.span(), unknown_name("code", key.get_ref(), codes)))?;
    let name = string(item)?;
    match SEVERITIES.iter().find(|(known, _)| *known == name) {
        Some((_, severity)) => Ok((code, *severity)),
        None => {
            Err((value.span(), unknown_name("severity", name, SEVERITIES.map(|(known, _)| known))))
        }
    }
}

fn environments(item: Item<'_>) -> Read<BTreeMap<String, Environment>> {
    table(item)?
        .iter()
        .map(|named| Ok((named.0.get_ref().to_string(), environment(named)?)))
        .collect()
}

fn environment(named: Item<'_>) -> Read<Environment> {
    let mut environment = Environment::default();
    for item in table(named)? {
        match item.0.get_ref().as_ref() {
            "var-files" => {
                environment.var_files =
                    strings(item)?.into_iter().map(|(path, _)| path.into()).collect()
            }
            "workspace" => environment.workspace = Some(workspace(item)?.into()),
            "context" => environment.context = Some(string(item)?.into()),
            other => return Err((item.0.span(), unknown_name("key", other, ENVIRONMENT_KEYS))),
        }
    }
    Ok(environment)
}

/// The name becomes part of the state's path.
fn workspace(item: Item<'_>) -> Read<&str> {
    match string(item)? {
        name if name.trim_matches('.').is_empty() || name.contains(['/', '\\', ' ']) => {
            Err((item.1.span(), format!("`{}` is not a valid workspace name", name.escape_debug())))
        }
        name => Ok(name),
    }
}

fn table(item: Item<'_>) -> Read<&DeTable<'_>> {
    item.1.get_ref().as_table().ok_or_else(|| must_be(item, "a table"))
}

fn string(item: Item<'_>) -> Read<&str> {
    item.1.get_ref().as_str().ok_or_else(|| must_be(item, "a string"))
}

fn strings(item: Item<'_>) -> Read<Vec<(&str, Range<usize>)>> {
    let list = item.1.get_ref().as_array();
    let read = list
        .and_then(|list| list.iter().map(|it| Some((it.get_ref().as_str()?, it.span()))).collect());
    read.ok_or_else(|| must_be(item, "a list of strings"))
}

fn must_be((key, value): Item<'_>, what: &str) -> (Range<usize>, String) {
    (value.span(), format!("`{}` must be {what}", key.get_ref().escape_debug()))
}
