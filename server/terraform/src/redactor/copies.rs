//! Secrets in a value that another resource or an output has copied, where the source is no longer
//! in the plan.
//!
//! A plan holds a data source and a variable only as they are now. What they were is left in their
//! copies, unmarked.

use kubetf_kubernetes::Json;
use kubetf_provider::secrets::{MASK, Secrets};

use super::parts;

/// `known`, and what the two sides of one change give away beyond it. `None` where that is nothing.
pub(crate) fn with_secrets_of(before: &Json, after: &Json, known: &Secrets) -> Option<Secrets> {
    let mut found = Vec::new();
    add_replaced_lines(&mut found, before, after, known);
    let mut objects = Vec::new();
    for scalar in parts::scalars(before).into_iter().chain(parts::scalars(after)) {
        if scalar.text.contains("Secret") {
            objects.extend(parts::documents(&scalar.text));
        }
    }
    if found.is_empty() && objects.is_empty() {
        return None;
    }
    let mut secrets = known.clone();
    for line in found {
        secrets.add(line);
    }
    for object in &objects {
        secrets.add_secret_data(object);
    }
    Some(secrets)
}

/// An old line that starts like a new line with a secret probably holds the secret's former value.
fn add_replaced_lines<'a>(
    found: &mut Vec<&'a str>,
    before: &'a Json,
    after: &Json,
    known: &Secrets,
) {
    for (key, member) in before.entries() {
        add_replaced_lines(found, member, after.get(key).unwrap_or(&Json::Null), known);
    }
    for (old, new) in before.items().iter().zip(after.items()) {
        add_replaced_lines(found, old, new, known);
    }
    let (Some(old), Some(new)) = (before.as_str(), after.as_str()) else { return };
    if old == new {
        return;
    }
    let mut starts = Vec::new();
    for line in new.lines() {
        if let Some((start, _)) = known.redact(line).split_once(MASK) {
            starts.push(start.trim().to_owned());
        }
    }
    for line in old.lines().map(str::trim) {
        if starts.iter().any(|start| line.starts_with(start))
            && !new.lines().any(|kept| kept.trim() == line)
        {
            found.push(line);
        }
    }
}
