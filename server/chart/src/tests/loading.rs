use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use kubetf_hcl::MemoryHost;

use super::{METADATA, yaml};
use crate::chart::{Chart, ChartError, MAX_CHART_BYTES};

/// Each entry has a name, the size that its header claims, and its content.
fn archive(entries: &[(&str, usize, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, size, text) in entries {
        let mut header = tar::Header::new_gnu();
        // `set_path` would refuse a name that leads out of the folder.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(*size as u64);
        header.set_cksum();
        builder.append(&header, text.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}

#[test]
fn an_archive_that_is_broken_too_large_or_leads_out_of_its_folder_is_refused() {
    let with =
        |entry| Chart::from_archive(&archive(&[("a/Chart.yaml", METADATA.len(), METADATA), entry]));
    assert_eq!(with(("a/values.yaml", 4, "a: 1")).unwrap().defaults, yaml("a: 1"));
    assert!(matches!(with(("a/../../x", 0, "")), Err(ChartError::Invalid(_))));
    assert!(matches!(with(("a/x", MAX_CHART_BYTES + 1, "")), Err(ChartError::Unreadable(_))));
    assert!(matches!(Chart::from_archive(b"<html>"), Err(ChartError::Invalid(_))));
}

fn folder(files: &[(&str, &str)]) -> Result<Chart, ChartError> {
    let mut host = MemoryHost::default();
    for (name, text) in files {
        host.write(Path::new("/chart").join(name), text);
    }
    Chart::from_folder(Path::new("/chart"), &host)
}

#[test]
fn a_folder_is_read_without_what_helm_ignores_and_whatever_its_line_ends() {
    let chart = folder(&[
        ("Chart.yaml", "\u{feff}name: shop\r\nversion: 1.0.0\r\n"),
        (".helmignore", "\u{feff}*.bak\r\n# A comment\r\ndocs/\r\n"),
        ("values.yaml", "\u{feff}a: 1\r\n"),
        ("docs/a.md", ""),
        ("templates/a.yaml", ""),
        ("templates/a.yaml.bak", ""),
        ("templates/.a.yaml.swp", ""),
    ])
    .unwrap();
    let names: Vec<_> = chart.files.iter().map(|file| file.name.as_str()).collect();
    assert_eq!(names, [".helmignore", "Chart.yaml", "templates/a.yaml", "values.yaml"]);
    assert_eq!(chart.defaults, yaml("a: 1"));
}

#[test]
fn a_folder_that_helm_cannot_load_says_why() {
    for (files, why) in [
        (&[("values.yaml", "")][..], "there is no Chart.yaml"),
        (&[("Chart.yaml", "name: a")], "Chart.yaml has no `version`"),
        (&[("Chart.yaml", METADATA), ("values.yaml", "a: 1\nb: c: d")], "line 2 of values.yaml"),
    ] {
        let error = folder(files).unwrap_err().to_string();
        assert!(error.starts_with(why), "{error}");
    }
}
