//! Phrases that several messages share.

/// With more valid names than this, an error gives only the nearest.
const MAX_NAMES_LISTED: usize = 8;

/// Says that `name` is not a known `noun`, and which names are.
pub fn unknown_name<'a>(
    noun: &str,
    name: &str,
    valid: impl IntoIterator<Item = &'a str>,
) -> String {
    let valid: Vec<_> = valid.into_iter().collect();
    let nearest = valid.iter().min_by_key(|candidate| strsim::damerau_levenshtein(name, candidate));
    let hint = match nearest {
        None => "there are none".into(),
        Some(nearest) if valid.len() == 1 || valid.len() > MAX_NAMES_LISTED => {
            format!("the nearest is `{nearest}`")
        }
        Some(nearest) => format!("the nearest is `{nearest}`, of {}", valid.join(", ")),
    };
    format!("unknown {noun} `{}`: {hint}", name.escape_debug())
}

/// Writes a count with its noun, such as `1 object` or `2 objects`.
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{plural}")
}

/// Names a cluster by its server and the kubeconfig context that leads there.
pub fn server_with_context(server: &str, context: &str) -> String {
    format!("{server} (context {context})")
}
