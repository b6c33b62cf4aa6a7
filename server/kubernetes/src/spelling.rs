//! Guesses the spelling that the user meant.

/// Longer names are not compared, since the cost grows with the square of the length.
const MAX_LENGTH: usize = 300;

/// Returns the candidate closest to `name`, if any is close enough that `name` may be a typo of it.
/// Case, `_` and `-` are ignored.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > MAX_LENGTH {
        return None;
    }
    let stripped = strip_style(name);
    let (_, closest) = candidates
        .into_iter()
        .filter(|candidate| *candidate != name && candidate.len() <= MAX_LENGTH)
        .filter_map(|candidate| Some((distance(&stripped, &strip_style(candidate))?, candidate)))
        .min()?;
    Some(closest)
}

/// Like [`nearest`], but takes only a slip of one letter, or of two in a long name. This is for a
/// name that may well be right.
pub fn mistyped<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let closest = nearest(name, candidates)?;
    let edits = strsim::osa_distance(&strip_style(name), &strip_style(closest));
    (edits <= 1 || edits == 2 && closest.len() >= 12).then_some(closest)
}

/// Whether the two are equal apart from case, `_` and `-`.
pub fn eq_ignoring_style(a: &str, b: &str) -> bool {
    strip_style(a) == strip_style(b)
}

fn strip_style(name: &str) -> String {
    let mut stripped = name.to_lowercase();
    stripped.retain(|c| !matches!(c, '_' | '-'));
    stripped
}

/// Returns the edit distance, if it is small or one name is a large prefix or suffix of the other.
fn distance(a: &str, b: &str) -> Option<usize> {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let is_affix = short.len() >= 3
        && short.len() * 2 >= long.len()
        && (long.starts_with(short) || long.ends_with(short));
    let max_edits = (long.len() / 3).clamp(1, 3);
    // The lengths rule most names out, at far less cost than the distance.
    if !is_affix && long.chars().count().abs_diff(short.chars().count()) > max_edits {
        return None;
    }
    let edits = strsim::osa_distance(a, b);
    let is_typo = edits <= max_edits && edits < long.len();
    if is_typo || is_affix { Some(edits) } else { None }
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
