//! Replacements of bytes, and how two rounds of them become one.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    pub range: Range<usize>,
    pub text: String,
}

impl Replacement {
    /// The part of `text` at `within`, after `changes`, which are in order and lie inside it.
    pub fn apply(text: &str, within: Range<usize>, changes: &[Replacement]) -> String {
        let (mut changed, mut at) = (String::new(), within.start);
        for change in changes {
            changed.extend([&text[at..change.range.start], &change.text]);
            at = change.range.end;
        }
        changed + &text[at..within.end]
    }
}

/// Where the text of each change stands once all are made.
pub(super) fn new_ranges(changes: &[Replacement]) -> Vec<Range<usize>> {
    let (mut old_end, mut new_end) = (0, 0);
    let landing = |change: &Replacement| {
        let start = new_end + change.range.start - old_end;
        (old_end, new_end) = (change.range.end, start + change.text.len());
        start..new_end
    };
    changes.iter().map(landing).collect()
}

/// The changes that do what `first` and then `second` do. `between` is the text after `first`.
/// They repeat nothing that both leave alone, since that may be a secret.
pub(super) fn compose(
    first: &[Replacement],
    between: &str,
    second: &[Replacement],
) -> Vec<Replacement> {
    let landings = new_ranges(first);
    let mut stretches: Vec<_> =
        landings.iter().chain(second.iter().map(|change| &change.range)).cloned().collect();
    stretches.sort_by_key(|stretch| stretch.start);
    stretches.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    // The offset in the original text of a place that follows `count` of the first changes.
    let original = |at: usize, count: usize| match count.checked_sub(1) {
        Some(last) => first[last].range.end + at - landings[last].end,
        None => at,
    };
    let composed = stretches.into_iter().map(|stretch| {
        let start = original(
            stretch.start,
            landings.partition_point(|landing| landing.start < stretch.start),
        );
        let end =
            original(stretch.end, landings.partition_point(|landing| landing.start <= stretch.end));
        let inside = &second[second.partition_point(|change| change.range.start < stretch.start)..];
        let inside = &inside[..inside.partition_point(|change| change.range.start <= stretch.end)];
        Replacement { range: start..end, text: Replacement::apply(between, stretch, inside) }
    });
    composed.collect()
}
