//! `kubetf render`.

use anyhow::Result;
use kubetf_analysis::Code;
use kubetf_analysis::render::{self, PrintedObject};
use kubetf_repository::lines::LineIndex;
use kubetf_repository::{LiveUnit, Settings};
use serde::Serialize;

use crate::arguments::{ObjectFormat, RenderArguments};
use crate::output::{self, ExitStatus, printable};
use crate::run::{Run, unit_title};

#[derive(Serialize)]
struct UnitObject {
    root: String,
    #[serde(flatten)]
    rendered: PrintedObject,
}

pub fn run(arguments: &RenderArguments, settings: Settings) -> Result<ExitStatus> {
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

fn yaml_document(object: &UnitObject, run: &Run) -> String {
    let yaml = object.rendered.to_yaml();
    if run.unit_count() == 1 {
        return yaml;
    }
    format!("# {}\n{yaml}", printable(&unit_title(&object.root)))
}

/// Reports what may hide objects. A syntax error is a failure. A module that needs `terraform init`
/// or a limit that was reached gets only a note.
pub fn report_hidden_objects(unit: &LiveUnit, run: &Run, failures: &mut Vec<String>) {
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
        if !matches!(finding.code, Code::Syntax | Code::Limit) || unit.is_switched_off(finding) {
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
