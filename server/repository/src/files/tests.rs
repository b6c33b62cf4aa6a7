use std::fs;

use kubetf_hcl::Host;
use tempfile::TempDir;

use super::*;

/// Makes a folder inside a temporary one, so that there is room for files outside it.
fn work_folder() -> (TempDir, PathBuf) {
    let temporary = tempfile::tempdir().unwrap();
    let work = temporary.path().canonicalize().unwrap().join("work");
    fs::create_dir(&work).unwrap();
    (temporary, work)
}

fn names_in(files: &FileCache, folder: &Path) -> Vec<String> {
    let entries = FileView::unrestricted(files).list(folder).unwrap();
    entries.iter().map(|entry| entry.name.clone()).collect()
}

fn read(files: &FileCache, path: &Path) -> Arc<str> {
    FileView::unrestricted(files).read_configuration(path).unwrap()
}

#[test]
fn a_file_keeps_its_arc_until_it_changes() {
    let (_temporary, work) = work_folder();
    let path = work.join("main.tf");
    let mut files = FileCache::default();
    let mut changed = PathSet::default();

    fs::write(&path, "a = 1").unwrap();
    let first = read(&files, &path);
    files.revalidate(&mut changed);
    assert!(changed.is_empty());
    assert!(Arc::ptr_eq(&first, &read(&files, &path)));

    fs::write(&path, "a = 2").unwrap();
    files.revalidate(&mut changed);
    assert!(changed.contains(path.as_path()));
    assert_eq!(&*read(&files, &path), "a = 2");
}

#[test]
fn a_new_buffer_is_listed_but_not_one_whose_file_was_renamed() {
    let (_temporary, work) = work_folder();
    let mut files = FileCache::default();
    let mut changed = PathSet::default();

    fs::write(work.join("old.tf"), "\u{feff}a = 1\r\n").unwrap();
    files.set_buffer(&work.join("old.tf"), "a = 1\n".into(), &mut changed);
    files.set_buffer(&work.join("draft.tf"), "".into(), &mut changed);
    assert_eq!(names_in(&files, &work), ["draft.tf", "old.tf"]);
    assert_eq!(files.unsaved().collect::<Vec<_>>(), [work.join("draft.tf")]);

    fs::rename(work.join("old.tf"), work.join("new.tf")).unwrap();
    files.revalidate(&mut changed);
    assert_eq!(names_in(&files, &work), ["draft.tf", "new.tf"]);
}

#[cfg(unix)]
#[test]
fn an_untrusted_folder_reads_no_data_outside_itself() {
    let (_temporary, work) = work_folder();
    let outside = work.with_file_name("key");
    fs::write(&outside, "private").unwrap();
    fs::write(work.join("own.yaml"), "own").unwrap();
    std::os::unix::fs::symlink(&outside, work.join("link.tfvars")).unwrap();
    std::os::unix::fs::symlink(work.parent().unwrap(), work.join("up")).unwrap();

    let files = FileCache::default();
    let access = Access::Within { repository: work.clone(), named_files: Vec::new() };
    let view = FileView::new(&files, &access);

    assert!(view.read_data(&work.join("own.yaml")).is_ok());
    for path in
        [outside.clone(), work.join("link.tfvars"), work.join("up/key"), work.join("../key")]
    {
        assert!(
            matches!(view.read_data(&path), Err(FileError::Other(why)) if why.contains("trust")),
            "{path:?}"
        );
        assert!(view.read_configuration(&path).is_err(), "{path:?}");
    }
    assert!(view.list_data(&work).is_ok());
    assert!(view.list_data(&work.join("up")).is_err());
    assert!(FileView::unrestricted(&files).read_data(&outside).is_ok());
}

#[cfg(unix)]
#[test]
fn devices_and_huge_files_are_past_the_limit() {
    let (_temporary, work) = work_folder();
    fs::File::create(work.join("huge.tf")).unwrap().set_len(1 << 32).unwrap();
    let files = FileCache::default();

    for path in [Path::new("/dev/zero"), &work.join("huge.tf")] {
        let result = FileView::unrestricted(&files).read_data(path);
        assert!(matches!(result, Err(FileError::ExceedsLimit(_))));
    }
}
