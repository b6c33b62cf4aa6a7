//! The source line under a finding, cut so that it shows no secret. Reports end up in the logs of
//! pipelines.
//!
//! A root that has secrets may keep them in any local or file, so there a line is whole only if it
//! is known to be safe.

use std::collections::HashMap;
use std::ops::Range;

use kubetf_analysis::{Analysis, Code, Finding, Object};
use kubetf_hcl::{Address, Location};
use regex::RegexBuilder;

use kubetf_repository::lines::LineIndex;

#[derive(Clone)]
pub struct Snippet {
    pub line: String,
    pub marked: Range<usize>,
}

pub struct Snippets<'a> {
    may_have_secrets: bool,
    objects: HashMap<&'a Address, &'a Object>,
}

impl<'a> Snippets<'a> {
    pub fn new(analysis: &'a Analysis) -> Snippets<'a> {
        if analysis.findings.is_empty() {
            return Snippets { may_have_secrets: true, objects: HashMap::new() };
        }
        // Judged by words, not by evaluation: a misspelt or broken Secret is a secret still.
        let words =
            "se[ck]r|string_?data|sensitive|ephemeral|token|passw|client_key|private[ _]key";
        let words = RegexBuilder::new(words)
            .case_insensitive(true)
            .unicode(false)
            .build()
            .expect("the pattern is valid");
        let sources = &analysis.input.evaluation.sources;
        let mut files = sources.paths().filter_map(|path| sources.source(path));
        Snippets {
            may_have_secrets: files.any(|file| words.is_match(&file.text)),
            objects: analysis
                .objects
                .iter()
                .map(|object| (&object.desired.instance.address, &**object))
                .collect(),
        }
    }

    pub fn of(&self, finding: &Finding, at: &Location, lines: &LineIndex<'_>) -> Option<Snippet> {
        let range = lines.range(lines.position(at.range.start).line);
        let line = &at.file.text[range.clone()];
        let within = |offset: usize| offset.clamp(range.start, range.end) - range.start;
        let marked = within(at.range.start)..within(at.range.end);
        if !self.may_have_secrets || self.is_safe(finding, line) {
            return Some(Snippet { line: line.into(), marked });
        }
        let key = key_at(at).filter(|_| finding.code != Code::Syntax)?;
        // Blanks of the same number keep the column true.
        let before: String =
            line[..marked.start].chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let after = if line[marked.end..].trim() == "{" { " {" } else { " ..." };
        Some(Snippet {
            line: format!("{before}{key}{after}"),
            marked: before.len()..before.len() + key.len(),
        })
    }

    /// Whether all of the line goes into an object that holds no secret.
    fn is_safe(&self, finding: &Finding, line: &str) -> bool {
        let Some(object) = finding.address.as_ref().and_then(|address| self.objects.get(address))
        else {
            return false;
        };
        let (instance, kind) = (&object.desired.instance, object.api_resource.as_ref());
        let is_plain = kind.is_some_and(|kind| !kind.gvk.is("", "Secret"))
            && !instance.body.contains_sensitive()
            && instance.body.get("sensitive_fields").is_none();
        let has_one_value =
            line.matches('=').count() <= 1 && !line.contains([',', '#']) && !line.contains("//");
        is_plain
            && finding.code != Code::Syntax
            && (instance.block.span.contains(finding.span) || has_one_value)
    }
}

/// The text at a location, if that is a key or a block's header rather than a value.
pub fn key_at(location: &Location) -> Option<&str> {
    let (text, after) = (location.text(), &location.file.text[location.range.end..]);
    let is_name = text.chars().all(|c| c.is_alphanumeric() || "_-./\" ".contains(c));
    (is_name && after.trim_start_matches([' ', '\t']).starts_with(['=', ':', '{'])).then_some(text)
}
