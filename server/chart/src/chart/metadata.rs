//! What `Chart.yaml` says of a chart.

use kubetf_kubernetes::Json;
use smol_str::SmolStr;

use super::{ChartError, ChartFile, find};

#[derive(Clone, Debug, Default)]
pub struct Metadata {
    pub name: SmolStr,
    pub version: SmolStr,
    pub app_version: SmolStr,
    /// A library chart only defines templates for others, and cannot be installed.
    pub is_library: bool,
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Debug, Default)]
pub struct Dependency {
    pub name: SmolStr,
    pub alias: Option<SmolStr>,
    /// The dotted paths of the values that switch the subchart on or off.
    pub conditions: Vec<SmolStr>,
    pub tags: Vec<SmolStr>,
    /// Whether the parent takes some of its defaults from the subchart.
    pub imports_values: bool,
}

impl Metadata {
    pub(super) fn read(files: &[ChartFile]) -> Result<Metadata, ChartError> {
        let Some(file) = find(files, "Chart.yaml") else {
            return Err(ChartError::Invalid("there is no Chart.yaml".into()));
        };
        let fields = file.parse_map()?;
        // A chart of the first format declares its dependencies in a file of their own.
        let requirements = match find(files, "requirements.yaml") {
            Some(file) => file.parse_map()?,
            None => Json::Null,
        };
        let dependencies = requirements.get("dependencies").or(fields.get("dependencies"));

        let metadata = Metadata {
            name: text(&fields, "name"),
            version: text(&fields, "version"),
            app_version: text(&fields, "appVersion"),
            is_library: text(&fields, "type") == "library",
            dependencies: dependencies.map_or(&[][..], Json::items).iter().map(read).collect(),
        };
        for (field, value) in [("name", &metadata.name), ("version", &metadata.version)] {
            if value.is_empty() {
                return Err(ChartError::Invalid(format!("Chart.yaml has no `{field}`")));
            }
        }
        Ok(metadata)
    }

    /// Whether the chart has this version, with or without a leading `v`.
    pub fn has_version(&self, version: &str) -> bool {
        self.version.trim_start_matches('v') == version.trim_start_matches('v')
    }
}

impl Dependency {
    /// Returns the key of the subchart's values.
    pub fn key(&self) -> &SmolStr {
        self.alias.as_ref().unwrap_or(&self.name)
    }

    /// An unknown condition or tag counts as off.
    ///
    /// Mirrors `processDependencyEnabled` in `pkg/chartutil/dependencies.go`.
    pub(super) fn is_enabled(&self, values: &Json) -> bool {
        let as_switch = |value: Option<&Json>| match value {
            Some(Json::Bool(is_on)) => Some(*is_on),
            Some(Json::Unknown) => Some(false),
            _ => None,
        };
        let mut conditions = self.conditions.iter();
        if let Some(is_on) = conditions.find_map(|path| as_switch(values.at_dotted(path))) {
            return is_on;
        }
        let tags = values.get("tags").unwrap_or(&Json::Null);
        let switches: Vec<_> =
            self.tags.iter().filter_map(|tag| as_switch(tags.get(tag))).collect();
        switches.is_empty() || switches.contains(&true)
    }
}

fn read(dependency: &Json) -> Dependency {
    let conditions = text(dependency, "condition");
    let conditions = conditions.split(',').map(str::trim).filter(|path| !path.is_empty());
    let tags = dependency.get("tags").map_or(&[][..], Json::items);
    Dependency {
        name: text(dependency, "name"),
        alias: Some(text(dependency, "alias")).filter(|alias| !alias.is_empty()),
        conditions: conditions.map(SmolStr::from).collect(),
        tags: tags.iter().filter_map(Json::as_str).map(SmolStr::from).collect(),
        imports_values: dependency.get("import-values").is_some_and(|list| !list.is_null()),
    }
}

/// Helm takes a number, such as the version `1.2`, for its text.
fn text(fields: &Json, key: &str) -> SmolStr {
    match fields.get(key) {
        Some(Json::String(text)) => text.clone(),
        Some(number @ (Json::Int(_) | Json::Float(_))) => number.to_string().into(),
        _ => SmolStr::default(),
    }
}
