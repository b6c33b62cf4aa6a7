//! Combines the edits of several fixes, and works out the texts that they give.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use kubetf_analysis::fixes::TextEdit;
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

/// An edit, with the real path of its file.
struct ResolvedEdit<'a> {
    file: PathBuf,
    edit: &'a TextEdit,
}

impl ResolvedEdit<'_> {
    fn repeats(&self, other: &ResolvedEdit<'_>) -> bool {
        self.edit.range == other.edit.range
            && self.edit.text == other.edit.text
            && self.file == other.file
    }

    fn touches(&self, other: &ResolvedEdit<'_>) -> bool {
        self.edit.range.start <= other.edit.range.end
            && other.edit.range.start <= self.edit.range.end
            && self.file == other.file
    }
}

/// Takes as many fixes as can be made together. An edit that several fixes share is made once.
pub fn combine<'a>(fixes: impl IntoIterator<Item = &'a [TextEdit]>) -> CombinedEdits {
    let mut taken = Vec::<ResolvedEdit<'_>>::new();
    let mut fix_count = 0;
    for fix in fixes {
        let edits: Vec<_> = fix
            .iter()
            .map(|edit| ResolvedEdit { file: real_path(&edit.path), edit })
            .filter(|edit| !taken.iter().any(|other| edit.repeats(other)))
            .collect();
        let overlaps = edits.iter().any(|edit| taken.iter().any(|other| edit.touches(other)));
        if !edits.is_empty() && !overlaps {
            taken.extend(edits);
            fix_count += 1;
        }
    }
    CombinedEdits { edits: taken.iter().map(|taken| taken.edit.clone()).collect(), fix_count }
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
