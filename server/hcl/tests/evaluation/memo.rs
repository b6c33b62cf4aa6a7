//! An evaluation after an edit equals a fresh one, and keeps what the edit did not touch.

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;

use kubetf_hcl::host::VariableArgument;
use kubetf_hcl::{Evaluation, Inputs, Span, Value};

use crate::fixture::{Fixture, instances};

/// Returns the names of the instances that an edit gives a new `Arc`.
fn touched(fixture: &mut Fixture, edit: impl FnOnce(&mut Fixture)) -> Vec<String> {
    let before = fixture.evaluate();
    edit(fixture);
    let after = fixture.evaluate().instances;
    let new = after
        .iter()
        .filter(|instance| !before.instances.iter().any(|old| Arc::ptr_eq(old, instance)));
    new.map(|instance| instance.address.name.to_string()).collect()
}

#[test]
fn a_collection_of_literals_is_shared_among_instances_and_outlasts_an_edit() {
    let fixture = &mut Fixture::new(
        r#"
locals { a = 1 }
resource "kube_x" "all" {
  count = 2
  spec  = { n = local.a, ports = [{ name = "http" }], index = [count.index] }
}"#,
    );
    let before = fixture.evaluate();
    fixture.replace("main.tf", "a = 1", "a = 2");
    let after = fixture.evaluate();

    let copies_of = |key| {
        let instances = before.instances.iter().chain(&after.instances);
        let lists = instances.map(|instance| instance.body.get("spec").unwrap().get(key).unwrap());
        lists.map(|list| list.as_items().unwrap().as_ptr()).collect::<HashSet<_>>().len()
    };
    assert_eq!([copies_of("ports"), copies_of("index")], [1, 4]);
}

#[test]
fn an_edit_touches_only_the_instances_that_it_changes() {
    let fixture = &mut Fixture::new(
        r#"
locals { a = 1 }
locals { positive = local.a > 0 }
variable "v" {}
resource "kube_x" "plain" { n = 100 }
resource "kube_x" "local" { n = local.a }
resource "kube_x" "derived" { n = local.positive }
resource "kube_x" "file" { n = file("f") }
resource "kube_x" "variable" { n = var.v }
resource "kube_x" "configured" { n = kube_x.plain.n }
resource "kube_x" "recorded" { n = kube_x.plain.generation }
#- f
one
#- terraform.tfvars
v = 1
other = 1"#,
    );
    assert_eq!(
        touched(fixture, |fixture| fixture.replace("main.tf", "locals", "# moves all\nlocals")),
        [""; 0]
    );
    assert_eq!(touched(fixture, |fixture| fixture.replace("main.tf", "a = 1", "a = 2")), ["local"]);
    assert_eq!(
        touched(fixture, |fixture| fixture.replace("main.tf", "100", "200")),
        ["plain", "configured"]
    );
    assert_eq!(touched(fixture, |fixture| fixture.replace("f", "one", "two")), ["file"]);
    assert_eq!(
        touched(fixture, |fixture| fixture.replace("terraform.tfvars", "v = 1", "v = 2")),
        ["variable"]
    );
    assert_eq!(
        touched(fixture, |fixture| fixture.replace("terraform.tfvars", "other = 1", "other = 2")),
        [""; 0]
    );
    assert_eq!(touched(fixture, |fixture| fixture.resources.revision += 1), ["recorded"]);
}

#[test]
fn another_environment_touches_only_the_instances_that_differ_in_it() {
    let fixture = &mut Fixture::new(
        r#"
variable "v" {}
resource "kube_x" "plain" { n = 100 }
resource "kube_x" "variable" { n = var.v }
resource "kube_x" "workspace" { n = terraform.workspace }"#,
    );
    let flag = VariableArgument::Value { name: "v".into(), text: "2".into() };

    let in_environment =
        |fixture: &mut Fixture| fixture.inputs.environment.push(("v".into(), "1".into()));
    assert_eq!(touched(fixture, in_environment), ["variable"]);
    assert_eq!(touched(fixture, |fixture| fixture.inputs.arguments.push(flag)), ["variable"]);
    let in_prod = |fixture: &mut Fixture| fixture.inputs.workspace = Some("prod".into());
    assert_eq!(touched(fixture, in_prod), ["workspace"]);
}

#[test]
fn an_edit_looks_at_as_many_blocks_in_a_large_root_as_in_a_small_one() {
    let looks_in_root_of = |files: usize| {
        let mut fixture =
            Fixture::new("locals {\n  one = 1\n}\nresource \"kube_x\" \"one\" { n = local.one }");
        for file in 0..files {
            let pair = |n| {
                format!(
                    "resource \"kube_x\" \"a{file}_{n}\" {{ n = 100 }}\n\
                     resource \"kube_x\" \"b{file}_{n}\" \
                     {{ n = [kube_x.a{file}_{n}.n, var.all] }}\n"
                )
            };
            fixture.write(&format!("{file}.tf"), &(0..20).map(pair).collect::<String>());
        }
        fixture.write("variables.tf", "variable \"all\" { default = 1 }\n");
        fixture.evaluate();
        let edits = [
            ("0.tf", "100", "200"),
            ("0.tf", "200", "\""),
            ("0.tf", "a0_1", "c"),
            ("main.tf", "one = 1", "one = 2"),
        ];
        edits.map(|(file, old, new)| {
            fixture.replace(file, old, new);
            fixture.resources.blocks_listed.set(0);
            fixture.evaluate();
            fixture.resources.blocks_listed.get()
        })
    };
    assert_eq!(looks_in_root_of(50), looks_in_root_of(1));
}

#[test]
fn an_edit_looks_at_as_many_module_calls_in_a_large_root_as_in_a_small_one() {
    let batches_made_in_root_of = |files: usize| {
        let mut fixture = Fixture::new(
            "module \"all\" { source = \"./all\" }\n#- app/main.tf\nvariable \"n\" {}\n\
             resource \"kube_x\" \"it\" { n = var.n }",
        );
        for file in 0..files {
            let call =
                |n| format!("module \"m{file}_{n}\" {{\n  source = \"../app\"\n  n = 100\n}}\n");
            fixture.write(&format!("all/{file}.tf"), &(0..20).map(call).collect::<String>());
        }
        let mut before = fixture.evaluate();
        let edits =
            [("all/0.tf", "100", "200"), ("all/0.tf", "m0_1", "renamed"), ("main.tf", "}", " }")];
        edits.map(|(file, old, new)| {
            fixture.replace(file, old, new);
            let after = fixture.evaluate();
            let made = after
                .instances
                .batches()
                .iter()
                .filter(|batch| !before.instances.batches().contains(batch));
            let instances = made.map(|batch| batch.len()).sum::<usize>();
            before = after;
            instances
        })
    };
    assert_eq!(batches_made_in_root_of(50), batches_made_in_root_of(1));
}

#[test]
fn an_edit_shows_in_a_module_whose_source_has_changed() {
    let module = "locals { n = 1 }\nresource \"kube_x\" \"it\" { n = local.n }";
    let mut fixture = Fixture::new(&format!(
        "module \"m\" {{ source = \"./a\" }}\n#- a/main.tf\n{module}\n#- b/main.tf\n{module}"
    ));
    fixture.evaluate();
    fixture.replace("main.tf", "./a", "./b");
    fixture.evaluate();
    fixture.replace("b/main.tf", "n = 1", "n = 2");
    assert_eq!(instances(&fixture.evaluate()), ["module.m.kube_x.it {n = 2}"]);
}

#[test]
fn the_limit_on_instances_is_met_in_a_remembered_module() {
    let mut fixture = Fixture::new(
        "module \"first\" {\n  source = \"./m\"\n  count = 1\n}\n#- z.tf\n\
         module \"last\" {\n  source = \"./m\"\n  count = 5000\n}\n#- m/main.tf\n",
    );
    for (before, now, errors) in [(1, 2, 0), (2, 5001, 1), (5001, 1, 0)] {
        fixture.replace("main.tf", &format!("= {before}"), &format!("= {now}"));
        assert_eq!(fixture.evaluate().errors.len(), errors);
    }
}

#[test]
fn a_limit_is_met_whether_or_not_the_way_to_it_is_remembered() {
    let links: String =
        (1..=1500).map(|n| format!("locals {{ l{n} = local.l{} }}\n", n - 1)).collect();
    let mut fixture = Fixture::new(&format!(
        "resource \"kube_x\" \"it\" {{ n = local.l0 }}\n#- chain.tf\nlocals {{ l0 = 0 }}\n{links}"
    ));
    for (before, now, errors) in [(0, 750, 0), (750, 1500, 1), (1500, 750, 0)] {
        fixture.replace("main.tf", &format!("l{before}"), &format!("l{now}"));
        assert_eq!(fixture.evaluate().errors.len(), errors);
    }
}

const EXPRESSIONS: &[&str] = &[
    "1",
    "2",
    "null",
    "\"a\"",
    "{ k = @ }",
    "[@, @]",
    "\"x${@}\"",
    "try(@.k, @)",
    "@ == 1 ? @ : 3",
    "(@",
    "sensitive(@)",
    "local.a",
    "local.b",
    "local.c",
    "var.v",
    "var.w",
    "count.index",
    "each.key",
    "path.module",
    "terraform.workspace",
    "module.m.o",
    "module.m[0].o",
    "module.m",
    "module.n.o",
    "kube_x.a.n",
    "other.o.n",
    "kube_x.b[*].n",
    "kube_x.a.generation",
    "file(\"f\")",
    "yamldecode(file(\"f\"))",
    "templatefile(\"f\", { n = @ })",
    "fileset(\".\", \"*\")",
];

/// The file of each part that is edited, and the forms that it takes.
const PARTS: &[(&str, &[&str])] = &[
    ("main.tf", &["locals {\n a = @\n b = @\n}"]),
    ("main.tf", &["locals {\n c = @\n}"]),
    ("main.tf", &["variable \"v\" {\n default = 1\n}", "variable \"v\" {\n type = string\n}"]),
    (
        "main.tf",
        &[
            "resource \"kube_x\" \"a\" {\n n = @\n}",
            "resource \"kube_x\" \"a\" {\n n = @\n provider = kube.b\n}",
        ],
    ),
    (
        "b.tf",
        &[
            "resource \"kube_x\" \"b\" {\n count = @\n n = @\n}",
            "resource \"kube_x\" \"b\" {\n for_each = { k = @ }\n n = @\n}",
        ],
    ),
    (
        "b.tf",
        &[
            "module \"m\" {\n source = \"./m\"\n w = @\n}",
            "module \"m\" {\n source = \"./m\"\n count = 2\n w = @\n \
             providers = { kube = kube.b }\n}",
            "module \"m\" {\n source = \"./other\"\n}",
            "module \"m\" {\n source = \"acme/m/kube\"\n w = @\n}",
        ],
    ),
    (
        "c.tf",
        &[
            "module \"n\" {\n source = \"./m\"\n w = @\n}",
            "module \"n\" {\n source = \"./m\"\n for_each = { k = @ }\n}",
            "module \"n\" {\n source = \"./linked\"\n w = @\n}",
            "module \"m\" {\n source = \"./other\"\n}",
        ],
    ),
    (
        "m/main.tf",
        &[
            "module \"m\" {\n source = \"../other\"\n w = @\n}",
            "module \"m\" {\n source = \"../other\"\n w = @\n providers = { kube = kube.b }\n}",
            "module \"m\" {\n source = \"./\"\n}",
        ],
    ),
    (
        "m/versions.tf",
        &[
            "terraform {\n required_providers {\n kube = { source = \"acme/kube\" }\n }\n}",
            "moved {\n from = kube_x.z\n to = kube_x.a\n}",
        ],
    ),
    (
        "other/w.tf",
        &["variable \"w\" {}\noutput \"o\" {\n value = var.w\n}", "locals {\n a = 1\n}"],
    ),
    ("other/w.tf", &["resource \"kube_x\" \"w\" {\n n = [@, local.a]\n}"]),
    ("linked/main.tf", &["resource \"kube_x\" \"l\" {\n n = @\n}"]),
    ("b.tf", &["resource \"kube_x\" \"a\" {\n twin = @\n}", "locals {\n c = @\n}"]),
    (
        "b.tf",
        &[
            "resource \"other\" \"o\" {\n n = @\n}",
            "resource \"other\" \"o\" {\n provisioner \"p\" {}\n}",
        ],
    ),
    (
        "c.tf",
        &["import {\n to = kube_x.a\n id = @\n}", "resource \"kube_x\" \"c\" {\n count = 0\n}"],
    ),
    ("d.tf", &["resource \"kube_x\" \"d\" {\n n = @\n}"]),
    ("b.tf", &["provider \"kube\" {\n host = @\n}"]),
    (
        "override.tf",
        &[
            "locals {\n a = @\n}",
            "resource \"kube_x\" \"a\" {\n extra = @\n}",
            "module \"m\" {\n w = @\n}",
        ],
    ),
    ("m/main.tf", &["variable \"w\" {\n default = 5\n}", "variable \"w\" {}"]),
    ("m/main.tf", &["output \"o\" {\n value = @\n}", "output \"o\" {\n value = var.w\n}"]),
    ("m/main.tf", &["resource \"kube_x\" \"a\" {\n n = [var.w, @]\n}"]),
    ("m/main.tf", &["provider \"kube\" {\n host = 1\n}", "locals {\n a = @\n}"]),
    (
        "other/main.tf.json",
        &[r#"{ "resource": { "kube_x": { "a": { "n": "${path.module}" } } } }"#],
    ),
    (
        ".terraform/modules/modules.json",
        &[
            r#"{ "Modules": [{ "Key": "m", "Dir": "m" }] }"#,
            r#"{ "Modules": [{ "Key": "m", "Dir": "other" }, { "Key": "n", "Dir": "m" }] }"#,
        ],
    ),
    ("terraform.tfvars", &["v = 2", "v = \"b\"", "v ="]),
    ("prod.tfvars", &["v = 3", "unrelated = 1"]),
    ("f", &["k: 1", "k: ${n}", "k: ["]),
];

/// Replaces each `@` in `form` with a random expression.
fn fill(form: &str, depth: usize, random: &mut fastrand::Rng) -> String {
    let choices: Vec<_> =
        EXPRESSIONS.iter().filter(|choice| depth > 0 || !choice.contains('@')).collect();
    let mut pieces = form.split('@');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        text += &fill(choices[random.usize(..choices.len())], depth.saturating_sub(1), random);
        text += piece;
    }
    text
}

fn random_part(forms: &[&str], random: &mut fastrand::Rng) -> Option<String> {
    if random.usize(..6) == 0 {
        return None;
    }
    Some(fill(forms[random.usize(..forms.len())], 2, random))
}

/// Now and then, changes something that the evaluation is given besides the files.
fn vary_inputs(fixture: &mut Fixture, random: &mut fastrand::Rng) {
    let Fixture { inputs, resources, .. } = fixture;
    let text = random.u8(..3).to_string();
    match random.usize(..20) {
        0 | 1 => resources.revision += 1,
        2 => resources.evaluates_everything ^= true,
        3 => inputs.var_files_chosen ^= true,
        4 => inputs.external_variables ^= true,
        5 => inputs.workspace = Some(text),
        6 => inputs.environment = vec![("v".into(), text)],
        7 => inputs.arguments = vec![VariableArgument::Value { name: "v".into(), text }],
        8 => inputs.arguments = vec![VariableArgument::File("prod.tfvars".into())],
        9 => *inputs = Inputs::default(),
        _ => {}
    }
}

#[test]
fn memoised_equals_fresh_over_random_edits() {
    for seed in 0..40 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut parts: Vec<_> = PARTS.iter().map(|(_, forms)| random_part(forms, random)).collect();
        let mut fixture = Fixture::default();
        for edit in 0..50 {
            let index = random.usize(..PARTS.len());
            parts[index] = random_part(PARTS[index].1, random);
            vary_inputs(&mut fixture, random);
            fixture.host.0.clear();
            for (file, _) in PARTS {
                let of_file = PARTS.iter().zip(&parts).filter(|((name, _), _)| name == file);
                let text: String =
                    of_file.filter_map(|(_, part)| Some(format!("{}\n", part.as_ref()?))).collect();
                if !text.is_empty() {
                    fixture.write(file, &text);
                }
            }
            let memoised = fixture.evaluate();
            let kept = std::mem::take(&mut fixture.evaluator);
            assert_eq!(
                describe(&memoised),
                describe(&fixture.evaluate()),
                "seed {seed}, edit {edit}: {:#?}",
                fixture.host
            );
            fixture.evaluator = kept;
        }
    }
}

/// Writes out everything observable. Spans become places in files, since anchors differ from one
/// evaluator to the next.
fn describe(evaluation: &Evaluation) -> String {
    let mut text = instances(evaluation).join("\n");
    for instance in &evaluation.instances {
        let call = instance.remote_call.map(|span| locate(evaluation, span));
        write!(text, "\n{:?} {call:?}", instance.provider).unwrap();
        describe_origins(evaluation, &instance.body, &mut text);
    }
    for resource in &evaluation.resources {
        let header = locate(evaluation, resource.block.header);
        let call = resource.remote_call.map(|span| locate(evaluation, span));
        write!(text, "\n{} {header} {call:?}", resource.address).unwrap();
    }
    for module in &evaluation.modules {
        let files: Vec<_> = module.files.iter().map(|file| &file.source.text).collect();
        write!(
            text,
            "\n{} {:?} {files:?} {} {}",
            module.path, module.folder, module.is_remote, module.has_syntax_errors
        )
        .unwrap();
    }
    for call in &evaluation.calls {
        let header = locate(evaluation, call.block.header);
        let remote = call.remote_call.map(|span| locate(evaluation, span));
        write!(text, "\n{} {header} {:?} {remote:?}", call.caller, call.folder).unwrap();
    }
    for moved in &evaluation.moves {
        write!(text, "\n{} {:?} {:?}", locate(evaluation, moved.header), moved.from, moved.to)
            .unwrap();
    }
    let others: Vec<_> = evaluation.other_resources.iter().collect();
    write!(text, "\n{others:?} {:?}", evaluation.used_providers).unwrap();
    for import in &evaluation.imports {
        describe_origins(evaluation, &import.id, &mut text);
    }
    for provider in &evaluation.providers {
        describe_origins(evaluation, &provider.body, &mut text);
    }
    for error in &evaluation.errors {
        write!(text, "\n{} {}", locate(evaluation, error.span), error.message).unwrap();
    }
    let mut paths: Vec<_> = evaluation.paths_read().collect();
    paths.sort();
    format!("{text}\n{paths:?}")
}

fn describe_origins(evaluation: &Evaluation, value: &Value, text: &mut String) {
    write!(text, " {} {:?}", locate(evaluation, value.origin), value.unknown_reason()).unwrap();
    for entry in value.as_object().map_or(&[][..], |object| object.entries()) {
        write!(
            text,
            " {} {}",
            locate(evaluation, entry.key_span),
            locate(evaluation, entry.value_span)
        )
        .unwrap();
        describe_origins(evaluation, &entry.value, text);
    }
    for item in value.as_items().unwrap_or_default() {
        describe_origins(evaluation, item, text);
    }
}

fn locate(evaluation: &Evaluation, span: Span) -> String {
    if span.is_nowhere() {
        return "nowhere".into();
    }
    let location = evaluation.sources.locate(span).expect("no span outlives its text");
    format!("{}{:?}", location.file.path.display(), location.range)
}
