//! Finds secrets that another resource or an output has copied from a source that is no longer in
//! the plan.
//!
//! A plan holds data sources and variables only as they are now. Their former values survive in
//! their copies, with no mark.

use kubetf_kubernetes::Json;

use super::parts;
use crate::secrets::{MASK, Secrets};

/// Extends `known` with the secrets that the two sides of one change give away. Returns `None` if
/// they give none away.
pub fn with_copied_secrets(before: &Json, after: &Json, known: &Secrets) -> Option<Secrets> {
    let mut old_lines = Vec::new();
    collect_replaced_lines(&mut old_lines, before, after, known);
    let mut documents = Vec::new();
    for scalar in parts::scalars(before).into_iter().chain(parts::scalars(after)) {
        if scalar.text.contains("Secret") {
            documents.extend(parts::documents(&scalar.text));
        }
    }
    if old_lines.is_empty() && documents.is_empty() {
        return None;
    }

    let mut secrets = known.clone();
    for line in old_lines {
        secrets.add(line);
    }
    for document in &documents {
        secrets.add_secret_data(document);
    }
    Some(secrets)
}

/// If a new line holds a secret, an old line that starts in the same way probably holds that
/// secret's former value.
fn collect_replaced_lines<'a>(
    found: &mut Vec<&'a str>,
    before: &'a Json,
    after: &Json,
    known: &Secrets,
) {
    for (key, member) in before.entries() {
        collect_replaced_lines(found, member, after.get(key).unwrap_or(&Json::Null), known);
    }
    for (old, new) in before.items().iter().zip(after.items()) {
        collect_replaced_lines(found, old, new, known);
    }
    let (Some(old), Some(new)) = (before.as_str(), after.as_str()) else { return };
    if old == new {
        return;
    }

    let mut prefixes = Vec::new();
    for line in new.lines() {
        if let Some((prefix, _)) = known.redact(line).split_once(MASK) {
            prefixes.push(prefix.trim().to_owned());
        }
    }
    for line in old.lines().map(str::trim) {
        if prefixes.iter().any(|prefix| line.starts_with(prefix))
            && !new.lines().any(|kept| kept.trim() == line)
        {
            found.push(line);
        }
    }
}
