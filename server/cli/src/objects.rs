//! `kubetf render` and `kubetf diff`.

use anyhow::Result;
use clap::builder::styling::Style;
use kubetf_analysis::Code;
use kubetf_analysis::diff::{self, Diff};
use kubetf_analysis::render::{self, RenderedObject};
use kubetf_repository::binding::why_no_cluster;
use kubetf_repository::lines::LineIndex;
use kubetf_repository::{LiveUnit, Settings};
use serde::Serialize;

use crate::arguments::{DiffArguments, ObjectFormat, RenderArguments};
use crate::output::{self, BOLD, ExitStatus, GREEN, RED, printable};
use crate::run::{Run, unit_title};

#[derive(Serialize)]
struct UnitObject {
    root: String,
    #[serde(flatten)]
    rendered: RenderedObject,
}

pub fn render(arguments: &RenderArguments, settings: Settings) -> Result<ExitStatus> {
    let run = Run::for_inspection(&arguments.path, settings)?;
    let visited = run.visit_units(|unit, failures| {
        report_hidden_objects(unit, &run, failures);
        let Some(analysis) = unit.analysis() else { return Vec::new() };
        render::objects(analysis, arguments.show_secrets)
            .into_iter()
            .map(|rendered| UnitObject { root: run.name(unit.folder()), rendered })
            .collect()
    });

    let objects: Vec<_> = visited.results.iter().flatten().collect();
    match arguments.format {
        ObjectFormat::Json => output::print_json(&objects)?,
        ObjectFormat::Yaml => {
            let documents: Vec<_> =
                objects.iter().map(|object| yaml_document(object, &run)).collect();
            output::print_data(&documents.join("---\n"))?;
        }
    }
    Ok(visited.finish(ExitStatus::Success))
}

pub fn diff(arguments: &DiffArguments, settings: Settings) -> Result<ExitStatus> {
    let run = Run::for_inspection(&arguments.path, settings)?;
    let visited = run.visit_units(|unit, failures| diff_unit(unit, &run, failures));

    let mut text = String::new();
    let mut differs = false;
    for (name, diff) in visited.results.iter().flatten() {
        if run.unit_count() > 1 {
            if !text.is_empty() {
                text.push('\n');
            }
            text += &format!("{BOLD}== {} =={BOLD:#}\n\n", printable(name));
        }
        text.extend(diff.text.lines().map(coloured_line));
        differs |= diff.differing > 0;
    }
    output::print(&text)?;
    Ok(visited.finish(ExitStatus::found_if(differs && arguments.exit_code)))
}

/// Returns the unit's name and its diff. Among several units, one with no objects is left out.
fn diff_unit(unit: &LiveUnit, run: &Run, failures: &mut Vec<String>) -> Option<(String, Diff)> {
    let analysis = unit.analysis()?;
    for why in analysis.input.bindings.values().filter_map(why_no_cluster) {
        failures.push(run.failure(unit, &why));
    }
    report_hidden_objects(unit, run, failures);

    let diff = diff::against_live(analysis);
    let is_empty = diff.in_sync + diff.differing + diff.not_compared == 0;
    if is_empty && run.unit_count() > 1 {
        return None;
    }
    Some((run.name(unit.folder()), diff))
}

fn yaml_document(object: &UnitObject, run: &Run) -> String {
    let yaml = object.rendered.to_yaml();
    if run.unit_count() == 1 {
        return yaml;
    }
    format!("# {}\n{yaml}", printable(&unit_title(&object.root)))
}

fn coloured_line(line: &str) -> String {
    let style = match line.chars().next() {
        Some('+') => GREEN,
        Some('-') => RED,
        Some('@') => BOLD,
        _ => Style::new(),
    };
    format!("{style}{}{style:#}\n", printable(line))
}

/// Reports what may hide objects. A syntax error is a failure. A module that needs `terraform init`
/// or a limit that was reached gets only a note.
fn report_hidden_objects(unit: &LiveUnit, run: &Run, failures: &mut Vec<String>) {
    let Some(evaluation) = unit.evaluation() else { return };
    for call in evaluation.calls.iter() {
        if let Err(why) = &call.folder {
            output::note(&format!("the module `{}` is left out: {why}", call.name));
        }
    }

    for release in unit.analysis().iter().flat_map(|analysis| &analysis.releases) {
        if let Some(why) = release.why_objects_are_unknown() {
            output::note(&format!("`{}` is not rendered: {why}", release.instance().address));
        }
    }
    for (finding, location) in unit.findings() {
        if !matches!(finding.code, Code::Syntax | Code::Limit) {
            continue;
        }
        let line = LineIndex::new(&location.file.text).position(location.range.start).line;
        let text = format!("{}:{line}: {}", run.name(&location.file.path), finding.message);
        if finding.code == Code::Syntax {
            failures.push(text);
        } else {
            output::note(&text);
        }
    }
}
