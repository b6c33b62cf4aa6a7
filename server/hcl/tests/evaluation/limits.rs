//! A configuration that would never finish, or never fit in memory, gives a `limit` error, and the
//! rest of it is still checked.

use kubetf_hcl::Evaluation;
use kubetf_hcl::evaluation::EvalErrorKind;

use crate::fixture::{Fixture, evaluate, instances, place};

fn with_value(expression: &str, rest: &str) -> String {
    format!(
        "resource \"kube_x\" \"fine\" {{ n = 1 }}\nresource \"kube_x\" \"it\" {{\n  \
         n = {expression}\n}}\n{rest}"
    )
}

/// `local.l0` is `first`, and each later one is `next` with `@` for the one before.
fn chain(first: &str, next: &str, length: usize) -> String {
    let links: String = (1..=length)
        .map(|n| format!("  l{n} = {}\n", next.replace('@', &format!("local.l{}", n - 1))))
        .collect();
    with_value(&format!("local.l{length}"), &format!("locals {{\n  l0 = {first}\n{links}}}"))
}

#[track_caller]
fn check_limit(files: &str, message: &str) -> Evaluation {
    let mut fixture = Fixture::new(files);
    let evaluation = fixture.evaluate();
    assert!(
        evaluation.errors.iter().any(|error| error.message.contains(message)),
        "{:?}",
        evaluation.errors
    );
    assert!(evaluation.errors.iter().all(|error| error.kind == EvalErrorKind::Limit));
    assert_eq!(evaluation.instances[0].address.name, "fine");
    assert!(evaluation.instances[0].body.is_wholly_known());
    assert_eq!(fixture.evaluate().errors, evaluation.errors);
    evaluation
}

#[test]
fn locals_that_double() {
    for next in ["[@, @]", r#""${@}${@}""#, "{ a = @, b = @ }"] {
        check_limit(&chain(r#""x""#, next, 60), "larger than");
    }
    check_limit(&chain(r#"["x"]"#, "concat(@, @)", 60), "larger than");
}

#[test]
fn a_long_chain_of_references() {
    assert_eq!(instances(&evaluate(&chain("0", "@ + 1", 500)))[1], "kube_x.it {n = 500}");
    for next in ["@", "try(upper(@), 1)", r#"[for v in [1] : "%{for w in [1]}${@}%{endfor}"][0]"#] {
        check_limit(&chain("0", next, 2000), "nested more than");
    }
    check_limit(&chain("0", "[@]", 300), "nested more than");
}

#[test]
fn a_long_chain_of_resources() {
    let links: String = (1..1500)
        .map(|n| format!("resource \"other\" \"r{n}\" {{ n = other.r{}.n }}\n", n + 1))
        .collect();
    check_limit(&with_value("other.r1.n", &links), "nested more than");
}

#[test]
fn a_template_that_renders_itself() {
    check_limit(
        &with_value(r#"templatefile("t", {})"#, "#- t\nx${templatefile(\"t\", {})}"),
        "nested more than",
    );
}

#[test]
fn endless_loops() {
    let nested = "[for a in local.r : [for b in local.r : [for c in local.r : 1 if false]]]";
    let evaluation = check_limit(&with_value(nested, "locals { r = range(1000) }"), "steps");
    assert_eq!(evaluation.errors.len(), 1);
}

#[test]
fn much_work_spread_over_many_instances() {
    let rest = r#"
locals { text = format("%1000000s", "") }
resource "kube_x" "many" {
  count = 5000
  n     = length("${local.text}${count.index}" == "" ? [] : [])
}"#;
    assert_eq!(check_limit(&with_value("1", rest), "root module takes").errors.len(), 1);
}

#[test]
fn a_large_value_that_many_instances_share() {
    let many = "resource \"kube_x\" \"many\" {\n  count = 1000\n  n = local.l16\n}";
    let evaluation =
        check_limit(&format!("{}\n{many}", chain("1", "[@, @]", 16)), "root module takes");
    assert!(
        evaluation.instances.iter().map(|instance| instance.body.weight()).sum::<usize>()
            < 512 << 20
    );
}

#[test]
fn a_huge_count_is_checked_once() {
    let evaluation = check_limit(
        &with_value("1", r#"resource "kube_x" "many" { count = 1000000000 }"#),
        "instances",
    );
    assert_eq!(instances(&evaluation)[2], "kube_x.many? {}");
}

#[test]
fn modules_that_call_themselves_or_multiply() {
    check_limit(&with_value("module.me.x", r#"module "me" { source = "./" }"#), "calls itself");
    let levels = |calls: &str, depth| -> String {
        let level = |n| {
            format!(
                "#- ../m{n}/main.tf\n{}\n",
                calls.replace('@', &format!("source = \"../m{}\"", n + 1))
            )
        };
        format!(
            "module \"a\" {{ source = \"../m0\" }}\n{}#- ../m{depth}/main.tf\n",
            (0..depth).map(level).collect::<String>()
        )
    };
    check_limit(&with_value("1", &levels("module \"a\" { @ }", 40)), "nested more than");
    check_limit(
        &with_value("1", &levels("module \"a\" {\n  @\n  count = 1000\n}", 3)),
        "module instances",
    );
    check_limit(
        &with_value("1", &levels("module \"a\" { @ }\nmodule \"b\" { @ }", 20)),
        "module instances",
    );
}

#[test]
fn the_call_that_spends_the_budget_is_the_one_reported() {
    let variables: String = (0..1000).map(|n| format!("variable \"v{n}\" {{}}\n")).collect();
    let call = |name, count| {
        format!("module \"{name}\" {{\n  source = \"./m\"\n  count = true ? {count} : 0\n}}\n")
    };
    let evaluation =
        evaluate(&format!("{}{}#- m/main.tf\n{variables}", call("a", 4000), call("b", 2)));
    let places: Vec<_> =
        evaluation.errors.iter().map(|error| place(&evaluation, error.span)).collect();
    assert_eq!(places, ["main.tf:1"]);
}

#[test]
fn many_instances_of_a_large_module() {
    let module = |block: &str| {
        let blocks: String = (0..1000).map(|n| block.replace('@', &n.to_string()) + "\n").collect();
        format!("module \"m\" {{\n  source = \"./m\"\n  count = 10000\n}}\n#- m/main.tf\n{blocks}")
    };
    check_limit(&with_value("1", &module(r#"resource "kube_x" "r@" {}"#)), "resource instances");
    check_limit(&with_value("1", &module(r#"variable "v@" {}"#)), "root module takes");
}
