//! Finds the dependencies that Terragrunt refuses: one that is not there, and one that leads back
//! to the unit.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use kubetf_hcl::evaluation::{EvalError, EvalErrorKind};
use kubetf_hcl::files::relative;

use crate::config::Config;
use crate::dependency::Dependency;
use crate::environment::{Environment, with_evaluator};
use crate::loader::Loader;
use crate::unit::Unit;
use crate::{STACK_FOLDER, UNIT_FILE};

/// How many units are searched for a cycle. `docs/terragrunt.md` states the same number.
const MAX_UNITS: usize = 1_000;

/// Adds an error to the unit for each such dependency. This reads the files of all units that it
/// depends on, directly or not.
pub fn report_dependency_errors(unit: &mut Unit, environment: &dyn Environment) {
    if unit.is_template {
        return;
    }
    let own = unit.overlay.folder().to_owned();
    let mut graph = Graph { environment, edges: BTreeMap::new() };
    for dependency in unit.dependencies.iter().filter(|dependency| dependency.is_certain) {
        let Some(folder) = &dependency.folder else { continue };
        // A clone has no generated units yet.
        let is_generated = folder.iter().any(|part| part == STACK_FOLDER);
        let message = if let Some(cycle) = graph.shortest_path(folder, &own) {
            let mut names: Vec<_> = cycle.iter().map(|unit| relative(&own, unit)).collect();
            names.pop();
            names.push("this unit".into());
            format!(
                "the dependencies form a cycle: this unit needs {}",
                names.join(", which needs ")
            )
        } else if dependency.is_read && !is_generated && !environment.exists(folder) {
            format!("there is no unit at `{}`", relative(&own, folder))
        } else {
            continue;
        };
        let error = EvalError { kind: EvalErrorKind::Syntax, span: dependency.span, message };
        unit.overlay.errors.push(error);
    }
}

struct Graph<'a> {
    environment: &'a dyn Environment,
    edges: BTreeMap<PathBuf, Vec<PathBuf>>,
}

impl Graph<'_> {
    /// Returns the units on the way, with both ends.
    fn shortest_path(&mut self, from: &Path, to: &Path) -> Option<Vec<PathBuf>> {
        let mut reached_from = BTreeMap::<PathBuf, Option<PathBuf>>::from([(from.into(), None)]);
        let mut pending = VecDeque::from([from.to_owned()]);
        while let Some(unit) = pending.pop_front() {
            if unit == to {
                let way = std::iter::successors(Some(unit), |unit| reached_from[unit].clone());
                return Some(Vec::from_iter(way).into_iter().rev().collect());
            }
            for next in self.dependencies_of(&unit) {
                if !reached_from.contains_key(&next) {
                    reached_from.insert(next.clone(), Some(unit.clone()));
                    pending.push_back(next);
                }
            }
        }
        None
    }

    fn dependencies_of(&mut self, unit: &Path) -> Vec<PathBuf> {
        if !self.edges.contains_key(unit) && self.edges.len() < MAX_UNITS {
            let certain = read_dependencies(unit, self.environment).into_iter();
            let certain = certain.filter(|dependency| dependency.is_certain);
            self.edges.insert(unit.into(), certain.filter_map(|other| other.folder).collect());
        }
        self.edges.get(unit).cloned().unwrap_or_default()
    }
}

fn read_dependencies(unit: &Path, environment: &dyn Environment) -> Vec<Dependency> {
    let loader = Loader::new(unit, environment);
    let (dependencies, _) = with_evaluator(environment, |cx| {
        let Ok(syntax) = loader.parse(&unit.join(UNIT_FILE), cx) else { return Vec::new() };
        Dependency::all_of(&Config::load(syntax, &loader, cx), &loader, cx)
    });
    dependencies
}
