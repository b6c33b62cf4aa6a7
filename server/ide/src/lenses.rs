//! Code lenses: each resource's state with Diff and Plan, and the cluster and workspace once in a
//! file.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use kubetf_hcl::Address;

use super::{BoundCluster, IdeContext, status};
use kubetf_analysis::CheckedObject;
use kubetf_analysis::ClusterBinding;

#[derive(Debug)]
pub struct Lens {
    pub range: Range<usize>,
    pub title: String,
    pub action: LensAction,
}

#[derive(Debug, PartialEq, Eq)]
pub enum LensAction {
    ShowStatus,
    SelectContext,
    Diff,
    /// Of one resource, or of everything where its module has several instances.
    Plan(Option<Address>),
}

pub fn lenses(view: IdeContext, path: &Path) -> Vec<Lens> {
    let mut blocks = BTreeMap::<(usize, usize), Vec<&CheckedObject>>::new();
    for object in view.analysis.objects_near(path) {
        if let Some(at) = view.sources().locate(object.header()).filter(|at| at.file.path == path) {
            blocks.entry((at.range.start, at.range.end)).or_default().push(object);
        }
    }
    let mut lenses = Vec::new();
    for ((start, end), objects) in &blocks {
        let first = lenses.len();
        // Neovim orders the lenses of a line by column, and shuffles those that share one.
        let mut add = |title: String, action| {
            lenses.push(Lens { range: start + lenses.len() - first..*end, title, action })
        };
        if blocks.keys().next() == Some(&(*start, *end)) {
            add(surroundings(view, blocks.values().flatten().copied()), LensAction::SelectContext);
        }
        if let Some(title) = state(view, objects) {
            add(title, LensAction::ShowStatus);
        }
        if objects.iter().any(|object| is_bound(view, object)) {
            add("Diff".into(), LensAction::Diff);
        }
        let block = objects[0].address().without_key();
        let is_one = objects.iter().all(|object| {
            object.address().module == block.module && object.instance().existence_known
        });
        add("Plan".into(), LensAction::Plan(is_one.then_some(block)));
    }
    lenses
}

fn is_bound(view: IdeContext, object: &CheckedObject) -> bool {
    BoundCluster::of(view.analysis, &object.instance().provider).is_some()
}

fn surroundings<'a>(view: IdeContext, objects: impl Iterator<Item = &'a CheckedObject>) -> String {
    let providers: BTreeSet<_> = objects.map(|object| &object.instance().provider).collect();
    let clusters =
        providers.into_iter().map(|provider| match view.analysis.input.bindings.get(provider) {
            Some(ClusterBinding::Bound { name, .. }) => format!("cluster {name}"),
            Some(ClusterBinding::Offline) => "offline".into(),
            _ => "no cluster".into(),
        });
    let clusters: Vec<_> = clusters.collect::<BTreeSet<_>>().into_iter().collect();
    let workspace = view.workspace.map(|name| format!(" · workspace {name}")).unwrap_or_default();
    clusters.join(", ") + &workspace
}

fn state(view: IdeContext, objects: &[&CheckedObject]) -> Option<String> {
    let bound = objects.iter().filter(|object| is_bound(view, object));
    let sync = counted(bound.map(|object| status::sync_status(view, object)), objects.len());
    let readiness = if let [only] = objects { status::readiness(only) } else { None };
    let plan = counted(
        objects.iter().filter_map(|object| (view.planned_action)(object.address())),
        objects.len(),
    );
    let parts: Vec<_> =
        [sync, readiness, plan.map(|plan| format!("plan: {plan}"))].into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join(" · ").replace(char::is_control, " "))
}

/// `in sync` for one instance, and `2 in sync, 1 drifted` for several.
fn counted(words: impl Iterator<Item = &'static str>, instances: usize) -> Option<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    words.for_each(|word| *counts.entry(word).or_default() += 1);
    let parts =
        counts.iter().map(
            |(word, count)| {
                if instances > 1 { format!("{count} {word}") } else { word.to_string() }
            },
        );
    (!counts.is_empty()).then(|| parts.collect::<Vec<_>>().join(", "))
}
