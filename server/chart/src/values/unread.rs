//! Finds the keys of a release's values that the chart never reads.
//!
//! A key counts as read if it has a default, is in the schema, or could reach the output in any
//! branch of any template. So a feature that is switched off still reads its keys.

use std::collections::BTreeSet;

use kubetf_kubernetes::{FieldPath, Json, Step, mistyped, nearest};
use smol_str::SmolStr;

use super::copies;
use super::documentation::declared_keys;
use crate::Chart;
use crate::template::{Coverage, Reads};

#[derive(Debug, PartialEq)]
pub struct UnreadKey {
    pub path: FieldPath,
    /// A key beside it that the chart does read, and that may have been meant.
    pub nearest: Option<SmolStr>,
    /// Another place where the chart reads a key of this name.
    pub elsewhere: Option<FieldPath>,
    /// These templates copy the key into an object that has no such field.
    pub copied_by: Vec<SmolStr>,
}

/// Gives the outermost unread keys. `is_exact` is false if the chart that Helm will use may differ
/// from this one, and then only typos count.
pub fn find(chart: &Chart, values: &Json, is_exact: bool) -> Vec<UnreadKey> {
    let templates = chart.templates();
    let is_exact = is_exact && !(values.is_open() && templates.uses_tpl);
    let unread = Search::run(chart, &templates.reads, values, is_exact);
    if unread.is_empty() {
        return unread;
    }
    // A value may be a template itself, and read other values.
    match templates.reads_with_values(values) {
        Some(reads) => Search::run(chart, &reads, values, is_exact),
        None => unread,
    }
}

struct Search<'a> {
    chart: &'a Chart,
    reads: &'a Reads,
    values: &'a Json,
    is_exact: bool,
    unread: Vec<UnreadKey>,
}

impl Search<'_> {
    fn run(chart: &Chart, reads: &Reads, values: &Json, is_exact: bool) -> Vec<UnreadKey> {
        let mut search = Search { chart, reads, values, is_exact, unread: Vec::new() };
        search.visit(values, &FieldPath::default());
        search.unread
    }

    fn visit(&mut self, value: &Json, path: &FieldPath) {
        if value.entries().is_empty() && value.items().is_empty() {
            return;
        }
        let coverage = self.reads.coverage(&path.0);
        for (index, item) in value.items().iter().enumerate() {
            self.visit(item, &path.index(index));
        }
        if coverage == Coverage::Unknown {
            return self.visit_copied(value, path);
        }

        let mut declared = None;
        for (key, member) in value.entries() {
            let child = path.key(key.clone());
            if self.reads.includes(&child.0) {
                self.visit(member, &child);
                continue;
            }
            let declared = declared.get_or_insert_with(|| declared_keys(self.chart, &path.0));
            // A null only deletes a default, so one that has none does no harm.
            if !declared.contains(key) && !member.is_null() {
                self.add(child, member, declared, coverage);
            }
        }
    }

    /// A map that is used whole may have any key, unless it ends up in a built-in object. A newer
    /// Kubernetes has more fields, so even there only a typo counts.
    fn visit_copied(&mut self, value: &Json, path: &FieldPath) {
        let mut destinations = copies::destinations(self.chart, self.values, path);
        for destination in &mut destinations {
            destination.schema = destination.schema.items().unwrap_or(destination.schema);
        }
        for (key, member) in value.entries() {
            let child = path.key(key.clone());
            let is_field = destinations.iter().any(|to| to.schema.member(key).is_some());
            let fields = destinations.iter().flat_map(|to| to.schema.property_names());
            let meant = if is_field { None } else { mistyped(key, fields) };
            let is_known = || {
                self.reads.includes(&child.0) || declared_keys(self.chart, &path.0).contains(key)
            };
            match meant {
                Some(meant) if !member.is_null() && !is_known() => self.unread.push(UnreadKey {
                    path: child,
                    nearest: Some(meant.into()),
                    elsewhere: None,
                    copied_by: destinations.iter().map(|to| to.source.into()).collect(),
                }),
                _ => self.visit(member, &child),
            }
        }
    }

    fn add(
        &mut self,
        path: FieldPath,
        value: &Json,
        declared: &BTreeSet<SmolStr>,
        coverage: Coverage,
    ) {
        let Some((Step::Key(key), parent)) = path.0.split_last() else { return };
        let read = self.reads.keys_at(parent);
        let known = declared.iter().chain(&read).map(SmolStr::as_str);

        // A stored chart does not say which subcharts it had, or had switched off.
        let may_be_subchart =
            !self.chart.is_complete && parent.is_empty() && value.as_map().is_some();
        let is_certain = self.is_exact && coverage == Coverage::Exact && !may_be_subchart;
        let is_typo = mistyped(key, known.clone()).is_some();
        if !is_typo && (!is_certain || is_meant_to_be_unread(key, value)) {
            return;
        }
        let elsewhere = self.reads.nearest_path_to(key, parent);
        let nearest = nearest(key, known).map(SmolStr::from);
        self.unread.push(UnreadKey { nearest, elsewhere, path, copied_by: Vec::new() });
    }
}

/// People add a hash or a time to the values, so that Terraform plans an upgrade when it changes.
/// An `x-` key holds YAML anchors by convention.
fn is_meant_to_be_unread(key: &str, value: &Json) -> bool {
    const WORDS: [&str; 9] =
        ["hash", "checksum", "sha", "md5", "digest", "timestamp", "trigger", "force", "redeploy"];
    let is_hash = value.as_str().is_some_and(|text| {
        text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
    });
    let key = key.to_lowercase();
    let is_scalar = value.as_map().is_none() && value.items().is_empty();
    is_hash
        || key.starts_with("x-")
        || key.starts_with('_')
        || is_scalar && WORDS.iter().any(|word| key.starts_with(word) || key.ends_with(word))
}
