//! Loads a unit for each environment of a root module: its evaluation, and its state if that is in
//! a local file.

use std::path::Path;
use std::sync::Arc;

use kubetf_analysis::unit::Existence;
use kubetf_hcl::Inputs;
use kubetf_provider::ResourceValues;
use kubetf_terraform::{DEFAULT_WORKSPACE, state};

use super::environments::{self, FoundEnvironment};
use super::lazy_unit::LazyUnit;
use crate::files::{FileView, PathSet, real_path};
use crate::repository::Repository;
use crate::spec::UnitSpec;
use crate::unit::Unit;
use crate::unit_id::UnitLocation;

/// Returns the units, and the real paths that they depend on. `earlier` has the units from before
/// an edit, whose work is used again. So is that of `current`, if it is in the same folder.
pub(super) fn all_units(
    location: &UnitLocation,
    earlier: &[Arc<LazyUnit>],
    current: &LazyUnit,
    repository: &Repository,
) -> (Vec<Arc<LazyUnit>>, PathSet) {
    let selected = UnitSpec::resolve(location, repository);
    let view = FileView::unrestricted(&repository.files);
    let sibling = Some(current).filter(|current| current.spec().folder() == selected.folder());
    let similar = earlier.first().map(Arc::as_ref).or(sibling);

    let units = if selected.terragrunt.is_some() {
        vec![Arc::new(terragrunt_unit(&selected, similar, repository, &view))]
    } else if let Some(name) = &selected.unknowns.environments {
        let inputs = Inputs { external_variables: true, ..Inputs::default() };
        let spec = selected.with_environment(Some(name.clone()), inputs);
        let mut unit = evaluate_without_state(spec, similar, repository);
        unit.existence = Existence::Unlisted;
        vec![Arc::new(unit)]
    } else {
        unit_per_environment(&selected, earlier, similar, repository, &view)
    };

    let mut dependencies = view.into_dependencies();
    dependencies.extend(selected.dependencies);
    for lazy in &units {
        dependencies.extend(lazy.unit.dependencies().iter().cloned());
    }
    (units, dependencies)
}

/// A Terragrunt unit is one environment. As with any other, the variables that the user gives for
/// the selected unit are left out.
fn terragrunt_unit(
    selected: &UnitSpec,
    similar: Option<&LazyUnit>,
    repository: &Repository,
    view: &FileView<'_>,
) -> LazyUnit {
    let mut lazy = evaluate_without_state(selected.without_users_variables(), similar, repository);
    if selected.terragrunt_unit().is_some_and(|unit| unit.is_template) {
        lazy.existence = Existence::Unlisted;
    }
    let file = selected.state_file(lazy.unit.evaluation(), &selected.workspace);
    if let Some(file) = file
        && selected.unknowns.state.is_none()
        && selected.access.allows(&real_path(&file))
        && let Some(stamp) = view.stamp(&file)
    {
        lazy.state = state::read(&file).map(Arc::new).map_err(|error| error.to_string());
        lazy.state_file = Some((file, stamp));
        lazy.unit.values = ResourceValues::new(lazy.state.clone().ok()).with_all_providers();
        lazy.unit.evaluate(&repository.files);
    }
    lazy
}

fn unit_per_environment(
    selected: &UnitSpec,
    earlier: &[Arc<LazyUnit>],
    similar: Option<&LazyUnit>,
    repository: &Repository,
    view: &FileView<'_>,
) -> Vec<Arc<LazyUnit>> {
    let defaults = Inputs {
        workspace: Some(DEFAULT_WORKSPACE.into()),
        var_files_chosen: true,
        ..Inputs::default()
    };
    let with_defaults =
        evaluate_without_state(selected.with_environment(None, defaults), similar, repository);

    let mut units = Vec::new();
    for environment in environments::find(selected, &with_defaults.unit, &repository.files, view) {
        let same = earlier.iter().find(|unit| unit.spec().environment == environment.name);
        let spec = selected.with_environment(environment.name.clone(), environment.inputs());
        let mut lazy = same.map_or(&with_defaults, Arc::as_ref).with_spec(spec);
        lazy.existence = environment.existence;

        let state_file = if environment.owns_state {
            selected.state_file(with_defaults.unit.evaluation(), &environment.workspace)
        } else {
            None
        };
        let state_file = state_file.filter(|file| selected.access.allows(&real_path(file)));
        read_state(&mut lazy, &environment, state_file.as_deref(), view);

        lazy.unit.evaluate(&repository.files);
        units.push(Arc::new(lazy));
    }
    units
}

/// The resources of every provider are evaluated, to show all that an edit changes.
fn evaluate_without_state(
    spec: UnitSpec,
    similar: Option<&LazyUnit>,
    repository: &Repository,
) -> LazyUnit {
    let mut unit = Unit::new(Arc::new(spec));
    unit.values = ResourceValues::new(None).with_all_providers();
    if let Some(similar) = similar {
        unit.evaluator = similar.unit.evaluator.clone();
    }
    unit.update_schema_library(repository);
    unit.evaluate(&repository.files);
    LazyUnit::new(unit)
}

/// The unit keeps the state that it has if the file is unchanged.
fn read_state(
    lazy: &mut LazyUnit,
    environment: &FoundEnvironment,
    file: Option<&Path>,
    view: &FileView<'_>,
) {
    let stamped = file.and_then(|file| Some((file.to_owned(), view.stamp(file)?)));
    if stamped.is_some() && stamped == lazy.state_file {
        return;
    }

    // `terraform workspace new` makes the folder, and the first apply writes the state.
    let is_new_workspace = environment.workspace != DEFAULT_WORKSPACE
        && file.and_then(Path::parent).is_some_and(Path::is_dir);
    lazy.state = match &stamped {
        Some((file, _)) => state::read(file).map(Arc::new).map_err(|error| error.to_string()),
        None if is_new_workspace || environment.existence == Existence::Future => {
            Ok(Arc::default())
        }
        None => Err("it is not in a file here".into()),
    };
    lazy.state_file = stamped;
    lazy.unit.values = ResourceValues::new(lazy.state.clone().ok()).with_all_providers();
}
