//! Joins fixes, and works out the texts that they give.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::awaited::fixes::Edit;
use kubetf_hcl::Host;
use kubetf_hcl::host::Unreadable;

use crate::files::real_path;

/// The edits of as many fixes as can be made together, and the number of those fixes.
/// A fix that several instances or roots share is made once.
pub fn combine<'a>(fixes: impl IntoIterator<Item = &'a [Edit]>) -> (Vec<Edit>, usize) {
    let (mut taken, mut count) = (Vec::<(PathBuf, &Edit)>::new(), 0);
    for fix in fixes {
        let edits: Vec<_> = fix.iter().map(|edit| (real_path(&edit.path), edit)).collect();
        let touch = |a: &Edit, b: &Edit| a.range.start <= b.range.end && b.range.start <= a.range.end;
        if !edits.iter().any(|(file, edit)| taken.iter().any(|(other, made)| touch(edit, made) && file == other)) {
            taken.extend(edits);
            count += 1;
        }
    }
    (taken.into_iter().map(|(_, edit)| edit.clone()).collect(), count)
}

/// The new text of each edited file, by real path. `None` if an edit does not fit its file.
pub fn apply(edits: &[Edit], host: &dyn Host) -> Option<BTreeMap<PathBuf, Arc<str>>> {
    let mut by_file = BTreeMap::<PathBuf, Vec<&Edit>>::new();
    for edit in edits {
        by_file.entry(real_path(&edit.path)).or_default().push(edit);
    }
    let edited = by_file.into_iter().map(|(file, mut edits)| {
        let old = match host.read_configuration(&edits[0].path) {
            Err(Unreadable::Missing) => Arc::default(),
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
