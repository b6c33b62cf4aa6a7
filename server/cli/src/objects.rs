//! `kubetf render` and `kubetf diff`.

use anyhow::Result;
use kubetf_analysis::render::{self, RenderedObject};
use kubetf_analysis::{Code, diff};
use serde::Serialize;

use super::ExitStatus;
use super::arguments::{Diff, ObjectFormat, Render};
use super::output::{self, BOLD, GREEN, RED, printable};
use super::report::root_title;
use super::roots::Roots;
use kubetf_repository::lines::LineIndex;
use kubetf_repository::root::LiveUnit;
use kubetf_repository::settings::Settings;
use kubetf_repository::status::why_no_cluster;

#[derive(Serialize)]
struct InRoot {
    root: String,
    #[serde(flatten)]
    rendered: RenderedObject,
}

pub fn render(arguments: &Render, settings: Settings) -> Result<ExitStatus> {
    let roots = Roots::find_some(&arguments.path, Settings { dry_run: false, ..settings })?;
    let visited = roots.visit(|root, failures| {
        failures.extend(gaps(root, &roots));
        let objects = root
            .analysis()
            .into_iter()
            .flat_map(|analysis| render::objects(analysis, arguments.show_secrets));
        objects
            .map(|rendered| InRoot { root: roots.name(root.path()), rendered })
            .collect::<Vec<_>>()
    });
    let objects: Vec<_> = visited.results.iter().flatten().collect();
    let document = |object: &&InRoot| match roots.count() {
        1 => object.rendered.to_yaml(),
        _ => format!("# {}\n{}", printable(&root_title(&object.root)), object.rendered.to_yaml()),
    };
    output::print_data(&match arguments.format {
        ObjectFormat::Json => serde_json::to_string_pretty(&objects)? + "\n",
        ObjectFormat::Yaml => objects.iter().map(document).collect::<Vec<_>>().join("---\n"),
    })?;
    Ok(visited.finish(ExitStatus::Clean))
}

pub fn diff(arguments: &Diff, settings: Settings) -> Result<ExitStatus> {
    let roots = Roots::find_some(&arguments.path, Settings { dry_run: false, ..settings })?;
    let visited = roots.visit(|root, failures| {
        let (name, analysis) = (roots.name(root.path()), root.analysis()?);
        let unseen = analysis.input.bindings.values().filter_map(why_no_cluster);
        failures.extend(
            unseen.map(|why| format!("{}: {why}", root_title(&name))).chain(gaps(root, &roots)),
        );
        let diff = diff::against_live(analysis);
        (diff.in_sync + diff.differing + diff.not_compared > 0 || roots.count() == 1)
            .then_some((name, diff))
    });
    let mut text = String::new();
    for (name, diff) in visited.results.iter().flatten() {
        if roots.count() > 1 {
            text += &format!(
                "{}{BOLD}== {} =={BOLD:#}\n\n",
                if text.is_empty() { "" } else { "\n" },
                printable(name)
            );
        }
        text.extend(diff.text.lines().map(coloured));
    }
    output::print(&text)?;
    let differs = visited.results.iter().flatten().any(|(_, diff)| diff.differing > 0);
    Ok(visited.finish(if differs && arguments.exit_code {
        ExitStatus::Found
    } else {
        ExitStatus::Clean
    }))
}

fn coloured(line: &str) -> String {
    let style = match line.chars().next() {
        Some('+') => GREEN,
        Some('-') => RED,
        Some('@') => BOLD,
        _ => Default::default(),
    };
    format!("{style}{}{style:#}\n", printable(line))
}

/// The errors that may hide objects. What only needs `terraform init`, or is past a limit, is
/// remarked on instead.
fn gaps(root: &LiveUnit, roots: &Roots) -> Vec<String> {
    for call in root.analysis().iter().flat_map(|analysis| &analysis.input.evaluation.calls) {
        if let Err(why) = &call.folder {
            output::remark(&format!("the module `{}` is left out: {why}", call.name));
        }
    }
    let mut errors = Vec::new();
    for (finding, at) in
        root.findings().filter(|(finding, _)| matches!(finding.code, Code::Syntax | Code::Limit))
    {
        let line = LineIndex::new(&at.file.text).position(at.range.start).line;
        let text = format!("{}:{line}: {}", roots.name(&at.file.path), finding.message);
        if finding.code == Code::Syntax { errors.push(text) } else { output::remark(&text) }
    }
    errors
}
