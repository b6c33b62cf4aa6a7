//! Combines the edits of several fixes, and works out the texts that they give.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use kubetf_analysis::fixes::{EditSet, TextEdit};
use kubetf_hcl::Host;
use kubetf_hcl::host::FileError;

use crate::files::real_path;

/// The texts of files, by real path.
pub type FileTexts = BTreeMap<PathBuf, Arc<str>>;

/// The edits of several fixes, none of which overlap.
pub struct CombinedEdits {
    pub edits: Vec<TextEdit>,
    pub fix_count: usize,
}

/// Takes as many fixes as can be made together. An edit that several fixes share is made once.
pub fn combine<'a>(fixes: impl IntoIterator<Item = &'a [TextEdit]>) -> CombinedEdits {
    // Units may reach one file through different symlinks. The first name is used for it.
    let mut names = BTreeMap::new();
    let mut taken = EditSet::default();
    let mut fix_count = 0;
    for fix in fixes {
        let mut fix = fix.to_vec();
        for TextEdit { path, .. } in &mut fix {
            *path = names.entry(real_path(path)).or_insert_with(|| path.clone()).clone();
        }
        if taken.admits(&fix) && taken.add(&fix) {
            fix_count += 1;
        }
    }
    CombinedEdits { edits: taken.into_edits(), fix_count }
}

/// Returns the new text of each edited file, or `None` if an edit does not fit its file.
pub fn apply(edits: &[TextEdit], host: &dyn Host) -> Option<FileTexts> {
    let mut by_file = BTreeMap::<PathBuf, Vec<&TextEdit>>::new();
    for edit in edits {
        by_file.entry(real_path(&edit.path)).or_default().push(edit);
    }

    let mut texts = FileTexts::new();
    for (file, edits) in by_file {
        let old = match host.read_configuration(&edits[0].path) {
            Ok(text) => text,
            Err(FileError::Missing) => Arc::default(),
            Err(_) => return None,
        };
        texts.insert(file, apply_to_text(&old, edits)?.into());
    }
    Some(texts)
}

fn apply_to_text(old: &str, mut edits: Vec<&TextEdit>) -> Option<String> {
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut new = String::with_capacity(old.len());
    let mut copied_to = 0;
    for edit in edits {
        new += old.get(copied_to..edit.range.start)?;
        new += &edit.text;
        copied_to = edit.range.end;
    }
    new += old.get(copied_to..)?;
    Some(new)
}
