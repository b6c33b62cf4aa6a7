//! The source line under a finding, cut so that it shows no secret. Reports end up in the logs of
//! pipelines.
//!
//! A unit that has secrets may keep them in any local or file. In such a unit, a line is shown
//! whole only if it is known to be safe.

use std::collections::HashMap;
use std::ops::Range;

use kubetf_analysis::{Analysis, CheckedObject, Code, Finding, ObjectId};
use kubetf_hcl::{Location, Sources};
use kubetf_repository::lines::LineIndex;
use regex::RegexBuilder;

const SECRET_WORDS: &str =
    "se[ck]r|string_?data|sensitive|ephemeral|token|passw|client_key|private[ _]key";

#[derive(Clone)]
pub struct Snippet {
    pub line: String,
    pub marked: Range<usize>,
}

pub struct Snippets<'a> {
    may_have_secrets: bool,
    objects: HashMap<ObjectId, &'a CheckedObject>,
}

impl<'a> Snippets<'a> {
    pub fn new(analysis: &'a Analysis) -> Snippets<'a> {
        if analysis.findings.is_empty() {
            return Snippets { may_have_secrets: true, objects: HashMap::new() };
        }
        Snippets {
            may_have_secrets: mentions_secrets(&analysis.input.evaluation.sources)
                || analysis.releases.iter().any(|release| release.may_have_secrets()),
            objects: analysis.objects.iter().map(|object| (object.id(), &**object)).collect(),
        }
    }

    /// Returns `None` if no part of the line is safe to show. The analysis has not seen code that is
    /// switched off, so any of that may be secret.
    pub fn of(
        &self,
        finding: &Finding,
        is_switched_off: bool,
        location: &Location,
        lines: &LineIndex<'_>,
    ) -> Option<Snippet> {
        let range = lines.range(lines.position(location.range.start).line);
        let line = &location.file.text[range.clone()];
        let [start, end] = [location.range.start, location.range.end]
            .map(|offset| offset.clamp(range.start, range.end) - range.start);
        if !is_switched_off && (!self.may_have_secrets || self.is_safe(finding, line)) {
            return Some(Snippet { line: line.into(), marked: start..end });
        }
        if finding.code == Code::Syntax {
            return None;
        }

        // Only the key is shown. Blanks take the place of what is before it, to keep its column.
        let key = key_at(location)?;
        let before: String =
            line[..start].chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let after = if line[end..].trim() == "{" { " {" } else { " ..." };
        Some(Snippet {
            line: format!("{before}{key}{after}"),
            marked: before.len()..before.len() + key.len(),
        })
    }

    /// Whether all of the line goes into an object that holds no secret.
    fn is_safe(&self, finding: &Finding, line: &str) -> bool {
        let Some(object) = finding.object_id().and_then(|id| self.objects.get(&id)) else {
            return false;
        };
        // Any value of a release may end up in one of its Secrets.
        if object.is_release() || object.desired.rendered().is_some() {
            return false;
        }
        let instance = object.instance();
        let has_no_secret =
            object.api_resource.as_ref().is_some_and(|kind| !kind.gvk.is("", "Secret"))
                && !instance.body.contains_sensitive()
                && !object.desired.lists_sensitive_fields();
        let has_one_value =
            line.matches('=').count() <= 1 && !line.contains([',', '#']) && !line.contains("//");

        has_no_secret
            && finding.code != Code::Syntax
            && (instance.block.span.contains(finding.span) || has_one_value)
    }
}

/// Returns the text at a location, if that is a key or a block's header rather than a value.
pub fn key_at(location: &Location) -> Option<&str> {
    let text = location.text();
    let after = location.file.text[location.range.end..].trim_start_matches([' ', '\t']);
    let is_name = text.chars().all(|c| c.is_alphanumeric() || "_-./\" ".contains(c));
    if is_name && after.starts_with(['=', ':', '{']) { Some(text) } else { None }
}

/// This judges by words and not by evaluation, since a misspelt or broken Secret is still secret.
fn mentions_secrets(sources: &Sources) -> bool {
    let words = RegexBuilder::new(SECRET_WORDS)
        .case_insensitive(true)
        .unicode(false)
        .build()
        .expect("the pattern is valid");
    sources.paths().filter_map(|path| sources.source(path)).any(|file| words.is_match(&file.text))
}
