//! Takes the same measurements on 50, 500 and 5,000 objects.

use std::time::Duration;

use kubetf_testkit::{ControlPlane, LspClient, Project, tools};

use crate::headline::watching_editor;
use crate::measure::{self, Samples, ms, time};
use crate::shop::{self, FILE, Shop, TYPO};

const SIZES: [usize; 3] = [50, 500, 5000];

pub fn run(plane: &ControlPlane) {
    let columns = SIZES.map(|count| [applied(plane, count), layouts(count)].concat());
    measure::print_header(&["Objects", "50", "500", "5,000"]);
    for (row, (measure, _)) in columns[0].iter().enumerate() {
        println!(
            "| {measure} | {} |",
            columns.each_ref().map(|column| column[row].1.as_str()).join(" | ")
        );
    }
}

fn applied(plane: &ControlPlane, count: usize) -> Vec<(&'static str, String)> {
    let shop = Shop::applied(plane, count);
    let check = Samples::of(3, |_| measure::cold_check(&shop.project, count)).median();
    let check_memory = measure::memory_of(shop.project.command(tools::kubetf()).arg("check"));
    let mut client = watching_editor(&shop);
    let edits = typos(&mut client);
    let decorations = Samples::of(100, |_| {
        time(|| {
            ["inlayHint", "codeLens"]
                .map(|method| client.request_all(&format!("textDocument/{method}"), FILE))
        })
    });
    let memory = measure::peak_memory(client.pid()).unwrap();

    client.open("locals.tf");
    client.replace("locals.tf", "IfNotPresent", "Sometimes");
    client.wait_for_finding(FILE, "invalid-value");
    vec![
        ("`check`, median of 3", ms(check)),
        ("its memory", format!("{check_memory} MB")),
        ("the server's memory", format!("{memory} MB")),
        ("an edit, median of 100", ms(edits.median())),
        ("an edit, p95", ms(edits.p95())),
        ("hints and lenses of a file, median", ms(decorations.median())),
        ("an edit while every object has a finding, median", ms(typos(&mut client).median())),
    ]
}

/// Measures edits when the same objects are laid out in other ways, with no cluster.
fn layouts(count: usize) -> Vec<(&'static str, String)> {
    let names: Vec<_> = (0..count).map(|index| format!("app-{index:05}")).collect();
    let ten_files = in_files(&names, count / 10, shop::deployment);

    let modules = in_files(&names, 50, |name| shop::module_call(name, "./app"));
    modules.write("app/main.tf", shop::module());

    vec![
        (
            "an edit in one of ten files, median",
            ms(median_edit(&ten_files, FILE, TYPO, "unknown-field")),
        ),
        (
            "an edit with a module call for each object, median",
            ms(median_edit(&modules, "app/main.tf", ("Always", "Alwys"), "invalid-value")),
        ),
    ]
}

fn in_files(names: &[String], per_file: usize, block: impl Fn(&str) -> String) -> Project {
    let project = Project::new();
    project.write("locals.tf", shop::locals("shop"));
    for (index, names) in names.chunks(per_file).enumerate() {
        project.write(
            format!("apps-{index}.tf"),
            names.iter().map(|name| block(name)).collect::<String>(),
        );
    }
    project
}

fn median_edit(project: &Project, shown_in: &str, edit: (&str, &str), code: &str) -> Duration {
    let mut client = measure::start_editor(project);
    client.open(FILE);
    measure::edits_shown_in(&mut client, [FILE, shown_in], edit, code, 40).median()
}

fn typos(client: &mut LspClient) -> Samples {
    measure::edits(client, FILE, TYPO, "unknown-field", 100)
}
