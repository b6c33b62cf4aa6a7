//! Collects the templates of a chart and of its subcharts, which share one namespace.

use kubetf_kubernetes::Json;
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use super::parser::{self, Template};
use super::reads::Reads;
use super::term::ValuePattern;
use crate::{Chart, ChartFile};

#[derive(Default)]
pub(super) struct Library {
    /// The files and the named templates.
    pub templates: FxHashMap<SmolStr, Template>,
    /// The chart and each use of a subchart. Everything else names a scope by its index here.
    pub scopes: Vec<Scope>,
    /// The files that Helm renders, each with its scope.
    pub rendered_files: Vec<(SmolStr, usize)>,
    /// The defaults and the plain files that hold actions, and that `tpl` may render.
    pub embedded_templates: Vec<(SmolStr, usize)>,
    /// The values that Helm itself reads, or that a chart reads whose templates are not at hand.
    pub reads_of_dependencies: Reads,
    pub uses_lookup: bool,
    pub reads_files: bool,
}

pub(super) struct Scope {
    /// Where the chart's values are among the release's.
    pub values: ValuePattern,
    /// The start of the names of its files, such as `shop/charts/redis`.
    pub path: SmolStr,
}

impl Library {
    pub fn of(chart: &Chart) -> Library {
        let mut library = Library::default();
        let path = chart.metadata.name.clone();
        library.add_chart(chart, Scope { values: ValuePattern::default(), path });
        library
    }

    fn add_chart(&mut self, chart: &Chart, scope: Scope) {
        let (values, path) = (scope.values.clone(), scope.path.clone());
        let index = self.scopes.len();
        self.scopes.push(scope);
        for key in ["global", "tags", "exports"] {
            self.reads_of_dependencies.allow(&values, key);
        }

        // The subcharts come first, since a parent's named template replaces one of theirs.
        for subchart in chart.subcharts() {
            let own_values = values.key(subchart.key);
            for condition in subchart.dependency.iter().flat_map(|found| &found.conditions) {
                let keys = condition.split('.');
                self.reads_of_dependencies.add(&keys.fold(values.clone(), |at, key| at.key(key)));
            }
            match subchart.chart {
                Some(loaded) => {
                    let path = format_smolstr!("{path}/charts/{}", subchart.key);
                    self.add_chart(loaded, Scope { values: own_values, path });
                }
                None => self.reads_of_dependencies.add_whole(&own_values),
            }
        }

        for file in &chart.files {
            if file.is_template() {
                self.add_template(chart, file, index);
            } else if may_be_given_to_tpl(file) {
                self.embedded_templates.push((file.text().into(), index));
            }
        }
        let defaults = templates_in(&chart.defaults).into_iter();
        self.embedded_templates.extend(defaults.map(|text| (text, index)));
    }

    fn add_template(&mut self, chart: &Chart, file: &ChartFile, scope: usize) {
        let Some(parsed) = parser::parse(file) else {
            self.reads_of_dependencies.add_whole(&ValuePattern::default());
            return;
        };
        let text = file.text();
        self.uses_lookup |= text.contains("lookup \"")
            || text.contains("lookup (")
            || text.contains("lookup $")
            || text.contains("lookup .");
        self.reads_files |= text.contains(".Files");

        let name = format_smolstr!("{}/{}", self.scopes[scope].path, file.name);
        let is_partial = file.name.rsplit('/').next().is_some_and(|base| base.starts_with('_'));
        if !is_partial && !chart.metadata.is_library {
            self.rendered_files.push((name.clone(), scope));
        }
        self.templates.insert(name, parsed.body);
        self.templates.extend(parsed.defined);
    }
}

/// A README often shows templates, which no chart renders.
fn may_be_given_to_tpl(file: &ChartFile) -> bool {
    let is_helm_file = file.name == "values.yaml" || file.name.starts_with("charts/");
    let is_for_people = file.name.starts_with("ci/") || file.name.contains(".md");
    let text = file.text();
    !is_helm_file && !is_for_people && text.contains("{{") && text.contains("Values")
}

/// Returns the strings and keys that hold an action.
pub(super) fn templates_in(value: &Json) -> Vec<SmolStr> {
    let mut texts = Vec::new();
    if let Json::String(text) = value {
        texts.push(text.clone());
    }
    for (key, member) in value.entries() {
        texts.push(key.clone());
        texts.extend(templates_in(member));
    }
    texts.extend(value.items().iter().flat_map(templates_in));
    texts.retain(|text| text.contains("{{"));
    texts
}
