//! Joins fixes, and works out the texts that they give.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use kubetf_analysis::fixes::TextEdit;
use kubetf_analysis::{Action, Finding};
use kubetf_hcl::Host;
use kubetf_hcl::host::FileError;

use crate::files::real_path;

/// The edits of as many fixes as can be made together, and the number of those fixes.
/// An edit that several fixes share is made once.
pub fn combine<'a>(fixes: impl IntoIterator<Item = &'a [TextEdit]>) -> (Vec<TextEdit>, usize) {
    let (mut taken, mut count) = (Vec::<(PathBuf, &TextEdit)>::new(), 0);
    for fix in fixes {
        let mut edits: Vec<_> = fix.iter().map(|edit| (real_path(&edit.path), edit)).collect();
        let same = |a: &TextEdit, b: &TextEdit| a.range == b.range && a.text == b.text;
        edits.retain(|(file, edit)| {
            !taken.iter().any(|(other, made)| same(edit, made) && file == other)
        });
        let touch = |a: &TextEdit, b: &TextEdit| {
            a.range.start <= b.range.end && b.range.start <= a.range.end
        };
        let clashes = edits.iter().any(|(file, edit)| {
            taken.iter().any(|(other, made)| touch(edit, made) && file == other)
        });
        if !edits.is_empty() && !clashes {
            taken.extend(edits);
            count += 1;
        }
    }
    (taken.into_iter().map(|(_, edit)| edit.clone()).collect(), count)
}

/// Whether two findings have the same fixes, as the instances of one block often do. Working one
/// out costs an analysis.
pub fn are_fixed_alike(a: &Finding, b: &Finding) -> bool {
    let is_about_a_field =
        a.path.is_some() && a.fixes.iter().all(|it| it.action != Action::PlanReplacement);
    is_about_a_field && (a.span, &a.related, &a.fixes) == (b.span, &b.related, &b.fixes)
}

/// The new text of each edited file, by real path. `None` if an edit does not fit its file.
pub fn apply(edits: &[TextEdit], host: &dyn Host) -> Option<BTreeMap<PathBuf, Arc<str>>> {
    let mut by_file = BTreeMap::<PathBuf, Vec<&TextEdit>>::new();
    for edit in edits {
        by_file.entry(real_path(&edit.path)).or_default().push(edit);
    }
    let edited = by_file.into_iter().map(|(file, mut edits)| {
        let old = match host.read_configuration(&edits[0].path) {
            Err(FileError::Missing) => Arc::default(),
            text => text.ok()?,
        };
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let (mut new, mut end) = (String::with_capacity(old.len()), 0);
        for edit in edits {
            new.extend([old.get(end..edit.range.start)?, &edit.text]);
            end = edit.range.end;
        }
        Some((file, (new + old.get(end..)?).into()))
    });
    edited.collect()
}
