//! Replacements of byte ranges, and how two rounds of them are composed into one.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    pub range: Range<usize>,
    pub text: String,
}

impl Replacement {
    /// Returns the part of `text` at `within` after the replacements, which must be in order and
    /// lie inside that part.
    pub fn apply(text: &str, within: Range<usize>, replacements: &[Replacement]) -> String {
        let mut result = String::new();
        let mut at = within.start;
        for replacement in replacements {
            result.push_str(&text[at..replacement.range.start]);
            result.push_str(&replacement.text);
            at = replacement.range.end;
        }
        result + &text[at..within.end]
    }
}

/// Returns where the text of each replacement is once all of them are applied.
pub(super) fn new_ranges(replacements: &[Replacement]) -> Vec<Range<usize>> {
    let mut ranges = Vec::with_capacity(replacements.len());
    let mut old_end = 0;
    let mut new_end = 0;
    for replacement in replacements {
        let start = new_end + replacement.range.start - old_end;
        old_end = replacement.range.end;
        new_end = start + replacement.text.len();
        ranges.push(start..new_end);
    }
    ranges
}

/// Returns replacements that do what `first` and then `second` do. `between` is the text after
/// `first`. The result repeats no text that both leave alone, since that may be a secret.
pub(super) fn compose(
    first: &[Replacement],
    between: &str,
    second: &[Replacement],
) -> Vec<Replacement> {
    let first_ranges = new_ranges(first);
    let second_ranges = second.iter().map(|replacement| &replacement.range);
    let touched = merge_touching(first_ranges.iter().chain(second_ranges).cloned().collect());

    let mut composed = Vec::with_capacity(touched.len());
    for range in touched {
        let before = first_ranges.partition_point(|other| other.start < range.start);
        let through = first_ranges.partition_point(|other| other.start <= range.end);
        let start = original_offset(range.start, &first[..before], &first_ranges[..before]);
        let end = original_offset(range.end, &first[..through], &first_ranges[..through]);

        let inside = &second[second.partition_point(|other| other.range.start < range.start)..];
        let inside = &inside[..inside.partition_point(|other| other.range.start <= range.end)];
        let text = Replacement::apply(between, range, inside);
        composed.push(Replacement { range: start..end, text });
    }
    composed
}

/// Sorts the ranges, and joins those that overlap or touch.
fn merge_touching(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::with_capacity(ranges.len());
    for range in ranges {
        match merged.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
}

/// Maps an offset in the new text back to the old one, given the replacements that precede it and
/// their [`new_ranges`].
fn original_offset(at: usize, preceding: &[Replacement], new_ranges: &[Range<usize>]) -> usize {
    match (preceding.last(), new_ranges.last()) {
        (Some(replacement), Some(new_range)) => replacement.range.end + at - new_range.end,
        _ => at,
    }
}
