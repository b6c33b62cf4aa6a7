//! Helpers for the tests of this crate. A chart is written as text, in which a line `#- NAME` starts
//! each file.

mod documentation;
mod loading;
mod tracing;
mod unread;

use kubetf_kubernetes::Json;

use crate::chart::{Chart, ChartFile};

const METADATA: &str = "name: shop\nversion: 1.0.0\n";

/// The chart gets a `Chart.yaml` if it has none.
fn chart(text: &str) -> Chart {
    let mut files = Vec::new();
    for section in format!("\n{text}").split("\n#- ").skip(1) {
        let (name, text) = section.split_once('\n').unwrap_or((section, ""));
        files.push(ChartFile::new(name, format!("{text}\n").into_bytes()));
    }
    if files.iter().all(|file| file.name != "Chart.yaml") {
        files.push(ChartFile::new("Chart.yaml", METADATA.as_bytes()));
    }
    Chart::from_files(files).unwrap()
}

fn yaml(text: &str) -> Json {
    ChartFile::new("", text.as_bytes()).parse_map().unwrap()
}
