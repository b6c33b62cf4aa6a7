//! Finds the values that a template copies whole into a built-in object, as it does `resources` or
//! `affinity`. The object's schema then says which keys such a value takes, with no render.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use kubetf_kubernetes::{ApiResource, Catalog, FieldPath, Gvk, Json, Schema, Step};
use smol_str::SmolStr;

use crate::chart::Chart;
use crate::template::{OutputLine, ValuePattern};

pub(crate) struct CopiedValue {
    value: ValuePattern,
    /// The template, as in `shop/templates/web.yaml`.
    source: SmolStr,
    /// This is `None` if the value is a whole object, which names its own kind.
    kind: Option<&'static ApiResource>,
    /// The keys down to the field, without the positions in lists.
    keys: Vec<SmolStr>,
}

/// A field that a value is copied into.
pub struct Destination<'a> {
    pub source: &'a str,
    pub schema: &'a Schema,
}

/// Lists the fields that the value at `path` is copied into, by itself or within a value around it.
pub fn destinations<'a>(chart: &'a Chart, values: &Json, path: &FieldPath) -> Vec<Destination<'a>> {
    let copies = chart.copies().iter().filter(|copy| copy.value.is_around(path));
    let found = copies.filter_map(|copy| {
        let (copied, rest) = path.0.split_at(copy.value.0.len());
        let kind = match copy.kind {
            Some(kind) => kind,
            None => builtin_kind_of(values.at(&FieldPath(copied.to_vec()))?)?,
        };
        let keys = copy.keys.iter().cloned().map(Step::Key);
        let schema = keys.chain(rest.iter().cloned()).try_fold(&kind.schema, child)?;
        Some(Destination { source: &copy.source, schema })
    });
    found.collect()
}

/// A template's outline has no positions, and a loop copies each item by itself.
fn child(schema: &Schema, step: Step) -> Option<&Schema> {
    match step {
        Step::Index(_) => schema.items(),
        Step::Key(key) => schema.items().unwrap_or(schema).member(&key),
    }
}

pub(crate) fn find(chart: &Chart) -> Vec<CopiedValue> {
    let mut copies = Vec::new();
    for (source, output) in &chart.templates().outputs {
        let lines = output.lines(&|keys| keys.iter().all(Option::is_some));
        let mut seen = BTreeSet::new();
        for line in lines.iter().filter(|line| !line.copies().is_empty()) {
            let keys: Vec<_> = line.keys.iter().flatten().cloned().collect();
            let mut kinds = vec![None];
            if !keys.is_empty() {
                kinds = builtin_kinds_at(line, &lines).into_iter().map(Some).collect();
            }
            for value in line.copies() {
                if seen.insert((line.document, value, keys.clone())) {
                    copies.extend(kinds.iter().map(|kind| CopiedValue {
                        value: value.clone(),
                        source: source.clone(),
                        kind: *kind,
                        keys: keys.clone(),
                    }));
                }
            }
        }
    }
    copies.sort_by(|a, b| a.source.cmp(&b.source));
    copies
}

/// Lists the built-in kinds that a line's document may have, where the template spells them out.
fn builtin_kinds_at(line: &OutputLine<'_>, lines: &[OutputLine<'_>]) -> Vec<&'static ApiResource> {
    let literals = |key: &str| {
        let own = lines.iter().filter(|other| {
            other.document == line.document && other.has_key() && other.keys == [Some(key.into())]
        });
        own.map(OutputLine::literal).collect::<BTreeSet<_>>()
    };
    let (kinds, api_versions) = (literals("kind"), literals("apiVersion"));
    // A helper often chooses the version, and its kind is then nearly always the built-in one.
    let is_named = |resource: &&ApiResource| {
        kinds.contains(&Some(resource.gvk.kind.as_str()))
            && (api_versions.contains(&None)
                || api_versions.contains(&Some(resource.gvk.api_version().as_str())))
    };
    builtin_kinds().filter(is_named).collect()
}

fn builtin_kind_of(object: &Json) -> Option<&'static ApiResource> {
    let gvk = Gvk::new(object.get("apiVersion")?.as_str()?, object.get("kind")?.as_str()?);
    builtin_kinds().find(|resource| resource.gvk == gvk)
}

fn builtin_kinds() -> impl Iterator<Item = &'static ApiResource> {
    static KINDS: LazyLock<Vec<Arc<ApiResource>>> = LazyLock::new(|| {
        let catalog = Catalog::builtin();
        catalog.discovered_resources().filter_map(|kind| catalog.api_resource(&kind.gvk)).collect()
    });
    KINDS.iter().map(AsRef::as_ref)
}
