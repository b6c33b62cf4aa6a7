//! Code lenses. Each resource shows its status with Diff and Plan, and the first in a file also
//! shows the unit, the cluster and the workspace. A Terragrunt unit's file shows them for all its
//! objects.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use kubetf_analysis::{CheckedObject, ClusterBinding};
use kubetf_hcl::Address;
use kubetf_provider::helm::NextRelease;
use rustc_hash::FxHashSet;

use crate::context::IdeContext;
use crate::status::{self, tally};

#[derive(Debug)]
pub struct Lens {
    pub range: Range<usize>,
    pub title: String,
    pub action: LensAction,
}

#[derive(Debug, PartialEq, Eq)]
pub enum LensAction {
    SelectUnit,
    ShowStatus,
    SelectContext,
    Diff,
    /// Plans one resource, or everything if the resource's module has several instances.
    Plan(Option<Address>),
}

type ObjectsByRange<'a> = BTreeMap<(usize, usize), Vec<&'a CheckedObject>>;

/// `unit_title` is the text of the first lens.
pub fn lenses(ide: IdeContext, file: &Path, unit_title: &str) -> Vec<Lens> {
    let overlay = ide.analysis.input.evaluation.overlay();
    let is_unit_file = overlay.is_some_and(|overlay| overlay.file == file);
    let objects_by_header =
        if is_unit_file { all_on_first_line(ide, file) } else { by_header(ide, file) };

    let mut lenses = Vec::new();
    for (&(start, end), objects) in &objects_by_header {
        let mut commands = Vec::new();
        if lenses.is_empty() {
            commands.push((unit_title.replace(char::is_control, " "), LensAction::SelectUnit));
            let title = context_title(ide, objects_by_header.values().flatten().copied());
            commands.push((title, LensAction::SelectContext));
        }
        if let Some(title) = status_title(ide, objects) {
            commands.push((title, LensAction::ShowStatus));
        }
        if objects.iter().any(|object| is_bound(ide, object)) {
            commands.push(("Diff".into(), LensAction::Diff));
        }
        let target = if is_unit_file { None } else { plan_target(objects) };
        commands.push(("Plan".into(), LensAction::Plan(target)));

        // Neovim orders the lenses of a line by column, and shuffles those that share one.
        for (column, (title, action)) in commands.into_iter().enumerate() {
            lenses.push(Lens { range: end.min(start + column)..end, title, action });
        }
    }
    lenses
}

fn by_header<'a>(ide: IdeContext<'a>, file: &Path) -> ObjectsByRange<'a> {
    let mut objects = ObjectsByRange::new();
    for object in ide.analysis.objects_near(file) {
        if let Some(header) = ide.sources().locate(object.header())
            && header.file.path == file
        {
            objects.entry((header.range.start, header.range.end)).or_default().push(object);
        }
    }
    objects
}

fn all_on_first_line<'a>(ide: IdeContext<'a>, file: &Path) -> ObjectsByRange<'a> {
    let first_line = ide.sources().source(file).and_then(|source| source.text.lines().next());
    let objects = ide.analysis.objects.iter().filter(|object| object.desired.rendered().is_none());
    let objects: Vec<&CheckedObject> = objects.map(AsRef::as_ref).collect();
    if objects.is_empty() {
        return ObjectsByRange::new();
    }
    ObjectsByRange::from([((0, first_line.map_or(0, str::len)), objects)])
}

fn is_bound(ide: IdeContext, object: &CheckedObject) -> bool {
    ide.cluster(&object.instance().provider).is_some()
}

/// The address that covers all objects of a block, if one does.
fn plan_target(objects: &[&CheckedObject]) -> Option<Address> {
    let resource = objects.first()?.address().without_key();
    let covers_all = objects.iter().all(|object| {
        object.address().module == resource.module && object.instance().existence_known
    });
    covers_all.then_some(resource)
}

/// Names the clusters of the objects, and the workspace.
fn context_title<'a>(ide: IdeContext, objects: impl Iterator<Item = &'a CheckedObject>) -> String {
    let providers: BTreeSet<_> = objects.map(|object| &object.instance().provider).collect();
    let mut clusters = BTreeSet::new();
    for provider in providers {
        clusters.insert(match ide.analysis.input.bindings.get(provider) {
            Some(ClusterBinding::Bound { name, .. }) => format!("cluster {name}"),
            Some(ClusterBinding::Offline) => "offline".into(),
            _ => "no cluster".into(),
        });
    }

    let mut title = Vec::from_iter(clusters).join(", ");
    if let Some(workspace) = ide.workspace {
        title += &format!(" · workspace {workspace}");
    }
    title
}

fn status_title(ide: IdeContext, objects: &[&CheckedObject]) -> Option<String> {
    let mut parts = Vec::new();
    let bound = objects.iter().filter(|object| is_bound(ide, object));
    parts.extend(tally(bound.map(|object| status::sync_status(ide, object)), objects.len() > 1));
    if let [only] = objects {
        parts.extend(status::readiness(only));
    }
    parts.extend(rendered_title(ide, objects));
    // An editor shows no skips, so this is where the user learns what is missing.
    parts.extend(objects.iter().find_map(|object| match &object.release.as_ref()?.next {
        NextRelease::Skipped(why) => Some(format!("not rendered: {}", why.replace('`', ""))),
        _ => None,
    }));

    // A plan has one action for an instance, however many objects that yields.
    let instances: FxHashSet<&Address> = objects.iter().map(|object| object.address()).collect();
    let actions = instances.iter().filter_map(|address| (ide.planned_action)(address));
    if let Some(plan) = tally(actions, instances.len() > 1) {
        parts.push(format!("plan: {plan}"));
    }

    if parts.is_empty() {
        return None;
    }
    Some(parts.join(" · ").replace(char::is_control, " "))
}

/// Counts the objects of the releases among `objects`, by their status where there is a cluster.
fn rendered_title(ide: IdeContext, objects: &[&CheckedObject]) -> Option<String> {
    let releases = objects.iter().filter(|object| object.is_release());
    let rendered: Vec<_> =
        releases.flat_map(|release| ide.analysis.rendered_objects(release.address())).collect();
    if !is_bound(ide, rendered.first()?) {
        return Some(format!("objects: {}", rendered.len()));
    }
    let statuses = rendered.iter().map(|object| status::sync_status(ide, object));
    Some(format!("objects: {}", tally(statuses, true)?))
}
