//! Finds what the repository around the working folder manages already.

use anyhow::Result;
use kubetf_analysis::taken_names;
use kubetf_generation::{Evidence, KnownObject, TakenNames};
use kubetf_repository::{LiveUnit, Settings, folders};

use crate::invocation::current_dir;
use crate::run::Run;

pub(super) struct Surroundings {
    pub run: Run,
    /// The root module in the working folder, which the output is taken to be for.
    pub root: Option<LiveUnit>,
    pub known: Vec<KnownObject>,
    /// Says which states could not be read.
    pub notes: Vec<String>,
}

impl Surroundings {
    pub fn read(settings: Settings) -> Result<Surroundings> {
        let here = current_dir()?;
        let top = folders::repository_of(&here, None);
        let searched = if folders::holds_home(&top) { Vec::new() } else { vec![top] };
        let mut run = Run::new(&searched, Settings { dry_run: false, ..settings })?;

        let mut root = run.unit_in(&here)?;
        let mut known = Vec::new();
        if let Some(unit) = &mut root {
            unit.settle(&run.repository);
            known.extend(configured_objects(unit));
        }

        run.take_all_environments();
        let visited = run.visit_unsettled_units(|unit, _| {
            unit.evaluate_with_state(&run.repository);
            objects_in_state(unit, &run)
        });
        let mut unread = Vec::new();
        for result in visited.results {
            match result {
                Ok(objects) => known.extend(objects),
                Err(name) => unread.push(name),
            }
        }

        let mut notes = Vec::from_iter(visited.failures);
        if !unread.is_empty() {
            notes.push(format!(
                "Could not read the state of {}. Check that it holds none of these objects.",
                unread.join(", ")
            ));
        }
        Ok(Surroundings { run, root, known, notes })
    }

    pub fn taken_names(&self) -> TakenNames {
        let module = self.root.as_ref().and_then(|unit| unit.evaluation()?.modules.first());
        module.map(taken_names).unwrap_or_default()
    }
}

fn configured_objects(unit: &LiveUnit) -> Vec<KnownObject> {
    let objects = unit.analysis().into_iter().flat_map(|analysis| analysis.objects.iter());
    let whole =
        objects.filter(|object| object.is_whole() && object.instance().provider.alias.is_none());
    let known = whole.filter_map(|object| {
        Some(KnownObject {
            object: object.object_ref.clone()?,
            resource: format!("`{}`", object.address()),
            evidence: Evidence::SameCluster,
        })
    });
    known.collect()
}

/// The error is the name of a unit whose state may hold objects, and cannot be read.
fn objects_in_state(unit: &LiveUnit, run: &Run) -> Result<Vec<KnownObject>, String> {
    let name = run.unit_title(unit.id());
    let state = match unit.state.current() {
        Ok(state) => state,
        Err(_) if unit.may_have_remote_objects() => return Err(name),
        Err(_) => return Ok(Vec::new()),
    };

    let mut known = Vec::new();
    for (address, instance) in &state.instances {
        if !kubetf_provider::is_partial(&address.resource_type)
            && let Some((object, uid)) = kubetf_provider::object_in_state(address, instance)
        {
            let evidence = uid.map_or(Evidence::None, Evidence::Uid);
            known.push(KnownObject {
                object,
                resource: format!("`{address}` in {name}"),
                evidence,
            });
        }
    }
    Ok(known)
}
