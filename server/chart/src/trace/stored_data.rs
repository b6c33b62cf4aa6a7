//! Tells from the templates alone whether a change to a value could cost an object or its data. A
//! fix cannot wait for a render, least of all one for each environment.

use std::sync::Arc;

use kubetf_kubernetes::FieldPath;

use super::subchart_conditions;
use crate::manifest::ManifestObject;
use crate::template::{Key, OutputLine};
use crate::{Chart, Inputs};

/// An object of one of these kinds takes data with it, or leaves its claims behind.
const KINDS_WITH_DATA: [&str; 6] = [
    "CustomResourceDefinition",
    "Namespace",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Secret",
    "StatefulSet",
];
/// Whatever the kind, these keys choose a volume, or hold what cannot change.
const LASTING_KEYS: [&str; 9] = [
    "claimName",
    "clusterIP",
    "matchLabels",
    "persistentVolumeClaimRetentionPolicy",
    "podManagementPolicy",
    "roleRef",
    "storageClassName",
    "volumeClaimTemplate",
    "volumeClaimTemplates",
];

/// Whether another value at this path could delete or rename an object that holds data, or change
/// a field that cannot change in place. `installed` has the release's objects, if they are known.
pub fn may_replace_objects(
    chart: &Chart,
    value: &FieldPath,
    installed: Option<&[Arc<ManifestObject>]>,
) -> bool {
    let decides = |inputs: &Inputs| inputs.values.iter().any(|read| read.is_within(value));
    let feeds = |inputs: &Inputs| inputs.values.iter().any(|read| read.overlaps(value));

    // A subchart that is not at hand may do anything with its values.
    for subchart in chart.subcharts().filter(|subchart| subchart.chart.is_none()) {
        let source = format!("{}/charts/{}", chart.metadata.name, subchart.key);
        let is_own = value.0.first().is_some_and(|step| step.as_key() == Some(subchart.key));
        if is_own || decides(&subchart_conditions(chart, &source)) {
            return true;
        }
    }

    chart.templates().outputs.iter().any(|(source, output)| {
        let is_switched = decides(&subchart_conditions(chart, source));
        if !is_switched && !feeds(&output.inputs) {
            return false;
        }
        // A template that has made no object, or no mount of a claim, can only add one.
        let has_made = |text: &str| {
            installed.is_none_or(|objects| {
                let mut own =
                    objects.iter().filter(|at| at.source == *source || at.source.is_empty());
                own.any(|object| object.body.to_string().contains(text))
            })
        };
        if !has_made("") {
            return false;
        }
        let mounts_a_claim = has_made("\"claimName\"");

        let lines = output.lines(&|_| true);
        lines.iter().any(|line| {
            let depends = is_switched
                || line.conditions.iter().any(|conditions| decides(conditions))
                || line.inputs().is_some_and(feeds);
            let is_mount = line.keys.iter().flatten().any(|key| key == "persistentVolumeClaim");
            depends && (mounts_a_claim || !is_mount) && is_lasting(line, &lines)
        })
    })
}

fn is_lasting(line: &OutputLine<'_>, lines: &[OutputLine<'_>]) -> bool {
    let keys: Vec<_> = line.keys.iter().map(|key| key.as_deref().unwrap_or_default()).collect();
    let document = || lines.iter().filter(|other| other.document == line.document);
    let may_be_of_kind = |kinds: &[&str]| {
        let mut kind_lines = document().filter(|other| other.keys == [Key::Some("kind".into())]);
        kind_lines.any(|other| other.literal().is_none_or(|kind| kinds.contains(&kind)))
    };
    match keys.as_slice() {
        // An action at the top level may write any object.
        [] => line.inputs().is_some(),
        ["kind"] | ["metadata", "name" | "namespace"] => may_be_of_kind(&KINDS_WITH_DATA),
        ["spec", "replicas"] => document().any(|other| {
            other.keys.iter().flatten().any(|key| key == "persistentVolumeClaimRetentionPolicy")
        }),
        _ if keys.iter().any(|key| LASTING_KEYS.contains(key)) => may_exist_already(line),
        ["spec", ..] => document().any(|other| {
            other.keys.len() == 1 && other.literal().is_some_and(|kind| kind.starts_with("Persis"))
        }),
        _ => false,
    }
}

/// A literal line such as a Deployment's selector comes and goes with its object, which holds no
/// data. One that chooses a volume counts wherever it is.
fn may_exist_already(line: &OutputLine<'_>) -> bool {
    let is_about_volume =
        line.keys.iter().flatten().any(|key| key.to_lowercase().contains("claim"));
    is_about_volume || line.inputs().is_some()
}
