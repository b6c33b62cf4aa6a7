//! The spelling that the user probably meant.

/// The candidate closest to `name`, if one is close enough to be a slip. Case, `_` and `-` count
/// for nothing.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MAX_LENGTH: usize = 300;
    if name.len() > MAX_LENGTH {
        return None;
    }
    let folded = strip_style(name);
    let scored = candidates
        .into_iter()
        .filter(|candidate| *candidate != name && candidate.len() <= MAX_LENGTH)
        .filter_map(|candidate| Some((distance(&folded, &strip_style(candidate))?, candidate)));
    scored.min().map(|(_, candidate)| candidate)
}

/// Whether the two differ only in case, `_` and `-`.
pub fn eq_ignoring_style(a: &str, b: &str) -> bool {
    strip_style(a) == strip_style(b)
}

fn strip_style(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-')).flat_map(char::to_lowercase).collect()
}

fn distance(name: &str, candidate: &str) -> Option<usize> {
    let edits = strsim::osa_distance(name, candidate);
    let (short, long) =
        if name.len() < candidate.len() { (name, candidate) } else { (candidate, name) };
    let is_slip = edits <= (long.len() / 3).clamp(1, 3) && edits < long.len();
    let is_part = short.len() >= 3
        && short.len() * 2 >= long.len()
        && (long.starts_with(short) || long.ends_with(short));
    (is_slip || is_part).then_some(edits)
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn suggests_only_close_spellings() {
        let fields = [
            "replicas",
            "readinessProbe",
            "livenessProbe",
            "imagePullPolicy",
            "name",
            "env",
            "envFrom",
        ];
        for (written, meant) in [
            ("replcas", Some("replicas")),
            ("readynessProbe", Some("readinessProbe")),
            ("image_pull_policy", Some("imagePullPolicy")),
            ("pullPolicy", Some("imagePullPolicy")),
            ("nmae", Some("name")),
            ("envs", Some("env")),
            ("colour", None),
            ("x", None),
        ] {
            assert_eq!(nearest(written, fields), meant, "{written}");
        }
    }
}
