//! `kubetf.toml`. It comes with the repository, so it can neither grant trust nor name a program.

mod reader;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use kubetf_analysis::{Code, Severity};
use kubetf_hcl::files::relative;
use kubetf_hcl::{Location, SourceFile};

use crate::lines::LineIndex;

pub const FILE_NAME: &str = "kubetf.toml";
/// A pattern that matches a file of this name matches every file in its folder.
pub const ANY_FILE: &str = "any name";

#[derive(Debug)]
pub struct Config {
    pub source: Arc<SourceFile>,
    exclude: GlobSet,
    /// `None` switches a code off.
    pub severities: BTreeMap<Code, Option<Severity>>,
    /// Files and folders of saved schemas or CRDs, and where each is named.
    pub schemas: Vec<(PathBuf, Range<usize>)>,
    pub environments: BTreeMap<String, Environment>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Environment {
    /// Relative to the root module.
    pub var_files: Vec<PathBuf>,
    pub workspace: Option<String>,
    pub context: Option<String>,
}

/// Something wrong in what kubetf was told, not in the Terraform configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    pub location: Option<Location>,
    pub message: String,
}

impl Config {
    pub fn parse(path: &Path, text: Arc<str>) -> Result<Config, ConfigError> {
        reader::read(Arc::new(SourceFile { path: path.into(), text }))
    }

    /// A pattern that matches a folder excludes everything in it.
    pub fn excludes(&self, file: &Path) -> bool {
        let below = self.source.path.parent().and_then(|folder| file.strip_prefix(folder).ok());
        !self.exclude.is_empty()
            && below.is_some_and(|below| {
                below.ancestors().any(|it| it != Path::new("") && self.exclude.is_match(it))
            })
    }

    /// Whether it excludes every file in a folder, whatever its name.
    pub fn excludes_folder(&self, folder: &Path) -> bool {
        self.excludes(&folder.join(ANY_FILE))
    }

    pub fn mistake(&self, range: Range<usize>, message: String) -> ConfigError {
        ConfigError { location: Some(Location { file: self.source.clone(), range }), message }
    }
}

impl ConfigError {
    pub fn new(message: String) -> ConfigError {
        ConfigError { location: None, message }
    }

    /// With its file, as seen from `here`, and its line.
    pub fn describe(&self, here: &Path) -> String {
        let Some(Location { file, range }) = &self.location else { return self.message.clone() };
        let line = LineIndex::new(&file.text).position(range.start).line;
        format!("{}:{line}: {}", relative(here, &file.path), self.message)
    }
}

/// Says that `name` is not a known `what`, and what is.
pub fn unknown_name<'a>(
    what: &str,
    name: &str,
    valid: impl IntoIterator<Item = &'a str>,
) -> String {
    let valid: Vec<_> = valid.into_iter().collect();
    let hint =
        match valid.iter().min_by_key(|candidate| strsim::damerau_levenshtein(name, candidate)) {
            None => "there are none".into(),
            Some(nearest) if valid.len() == 1 || valid.len() > 8 => {
                format!("the nearest is `{nearest}`")
            }
            Some(nearest) => format!("the nearest is `{nearest}`, of {}", valid.join(", ")),
        };
    format!("unknown {what} `{}`: {hint}", name.escape_debug())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Config, ConfigError> {
        Config::parse(Path::new("/repo/kubetf.toml"), text.into())
    }

    #[test]
    fn reads_every_key_from_a_file_saved_on_windows() {
        let text = "\u{feff}version = 1\r\nexclude = [\"examples/**\", \"./old/\", \"*.gen.tf\"]\r\nschemas = [\"crds\"]\r\n\
            severity = { deprecated = \"off\", dangling-reference = \"warning\" }\r\n\
            [environments.prod]\r\nvar-files = [\"env/prod.tfvars\"]\r\nworkspace = \"prod\"\r\ncontext = \"prod-eu\"\r\n";
        let config = parse(text).unwrap();
        let severities =
            [(Code::DanglingReference, Some(Severity::Warning)), (Code::Deprecated, None)];
        assert_eq!(config.severities, severities.into());
        assert_eq!(config.schemas[0].0, Path::new("/repo/crds"));
        let (workspace, context) = (Some("prod".into()), Some("prod-eu".into()));
        assert_eq!(
            config.environments["prod"],
            Environment { var_files: vec!["env/prod.tfvars".into()], workspace, context }
        );
        let excluded = |path: &str| config.excludes(&Path::new("/repo").join(path));
        assert!(["examples/a/main.tf", "old/deep/main.tf", "a.gen.tf"].into_iter().all(excluded));
        assert!(
            !["main.tf", "older/main.tf", "site/a.gen.tf", "site/examples/main.tf"]
                .into_iter()
                .any(excluded)
        );
    }

    #[test]
    fn a_mistake_names_its_line_and_the_nearest_name() {
        for (text, expected) in [
            ("\nexlude = []", ":2: unknown key `exlude`: the nearest is `exclude`"),
            ("[severity]\ndrfit = \"off\"", ":2: unknown code `drfit`: the nearest is `drift`"),
            (
                "[severity]\ndrift = \"warn\"",
                ":2: unknown severity `warn`: the nearest is `warning`",
            ),
            (
                "[environments.a]\n\nvar_files = []",
                ":3: unknown key `var_files`: the nearest is `var-files`",
            ),
            ("trusted = true", ":1: unknown key `trusted`"),
            ("exclude = \"a\"", ":1: `exclude` must be a list of strings"),
            ("exclude = [\n\"[\"]", ":2: error parsing glob"),
            ("future = 1\nversion = 2", ":2: its version is 2"),
            ("[environments.a]\nworkspace = \"../b\"", ":2: `../b` is not a valid workspace name"),
            ("\n\n[oops", ":3: "),
        ] {
            let message = parse(text).unwrap_err().describe(Path::new("/repo"));
            assert!(message.starts_with(&format!("kubetf.toml{expected}")), "{message}");
        }
    }

    #[test]
    fn the_json_schema_names_what_the_reader_takes() {
        let schema: serde_json::Value =
            serde_json::from_str(include_str!("../../../docs/kubetf.schema.json")).unwrap();
        let keys = |pointer| {
            schema
                .pointer(pointer)
                .unwrap()
                .as_object()
                .unwrap()
                .keys()
                .cloned()
                .collect::<Vec<_>>()
        };
        assert_eq!(keys("/properties"), reader::KEYS);
        assert_eq!(
            keys("/properties/environments/additionalProperties/properties"),
            reader::ENVIRONMENT_KEYS
        );
        let codes: Vec<_> = Code::ALL.iter().map(|code| code.name()).collect();
        assert_eq!(
            schema["properties"]["severity"]["propertyNames"]["enum"],
            serde_json::json!(codes)
        );
    }
}
