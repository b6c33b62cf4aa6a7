//! Finds the keys of a release's values that the chart never reads.
//!
//! A key counts as read if it has a default, is in the schema, or could reach the output in any
//! branch of any template. So a feature that is switched off still reads its keys.

use std::collections::BTreeSet;

use kubetf_kubernetes::{FieldPath, Json, Step, nearest};
use smol_str::SmolStr;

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
}

/// Gives the outermost unread keys. `is_exact` is false if the chart that Helm will use may differ
/// from this one, and then only near misses count.
pub fn find(chart: &Chart, values: &Json, is_exact: bool) -> Vec<UnreadKey> {
    let templates = chart.templates();
    let is_exact = is_exact && !(values.is_open() && templates.uses_tpl);
    let unread = Search::new(chart, &templates.reads, is_exact).run(values);
    if unread.is_empty() {
        return unread;
    }
    // A value may be a template itself, and read other values.
    match templates.reads_with_values(values) {
        Some(reads) => Search::new(chart, &reads, is_exact).run(values),
        None => unread,
    }
}

struct Search<'a> {
    chart: &'a Chart,
    reads: &'a Reads,
    is_exact: bool,
    unread: Vec<UnreadKey>,
}

impl<'a> Search<'a> {
    fn new(chart: &'a Chart, reads: &'a Reads, is_exact: bool) -> Search<'a> {
        Search { chart, reads, is_exact, unread: Vec::new() }
    }

    fn run(mut self, values: &Json) -> Vec<UnreadKey> {
        self.visit(values, &FieldPath::default());
        self.unread
    }

    fn visit(&mut self, value: &Json, path: &FieldPath) {
        if value.entries().is_empty() && value.items().is_empty() {
            return;
        }
        let coverage = self.reads.coverage(&path.0);
        if coverage == Coverage::Unknown {
            return;
        }
        for (index, item) in value.items().iter().enumerate() {
            self.visit(item, &path.index(index));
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
            if !declared.contains(key) && *member != Json::Null {
                self.add(child, member, declared, coverage);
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
        let nearest = nearest(key, declared.iter().chain(&read).map(SmolStr::as_str));

        // A stored chart does not say which subcharts it had, or had switched off.
        let may_be_subchart =
            !self.chart.is_complete && parent.is_empty() && value.as_map().is_some();
        let is_certain = self.is_exact && coverage == Coverage::Exact && !may_be_subchart;
        if nearest.is_none() && (!is_certain || is_meant_to_be_unread(key, value)) {
            return;
        }
        let elsewhere = self.reads.nearest_path_to(key, parent);
        self.unread.push(UnreadKey { nearest: nearest.map(SmolStr::from), elsewhere, path });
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
