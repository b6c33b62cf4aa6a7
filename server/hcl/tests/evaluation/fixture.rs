//! A root module that is written as one string, and helpers that write results as one line.

use std::cell::Cell;
use std::path::Path;

use kubetf_hcl::evaluation::EvalErrorKind;
use kubetf_hcl::functions::{FunctionContext, ValueError};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{
    Data, Evaluation, Evaluator, Inputs, Instance, MemoryHost, ModulePath, ResourceResolver, Span,
    Value,
};
use kubetf_hcl::{STACK_SIZE, syntax};

pub const ROOT: &str = "/repo/root";

#[derive(Default)]
pub struct Fixture {
    pub host: MemoryHost,
    pub inputs: Inputs,
    pub resources: Configured,
    pub evaluator: Evaluator,
}

/// Evaluates the types that start with `kube`. A reference gives the configured arguments, and the
/// revision as `generation`.
#[derive(Default)]
pub struct Configured {
    pub revision: u64,
    pub evaluates_everything: bool,
    pub blocks_listed: Cell<usize>,
}

impl ResourceResolver for Configured {
    fn should_evaluate(&self, resource_type: &str) -> bool {
        self.blocks_listed.update(|count| count + 1);
        resource_type.starts_with("kube")
    }

    fn should_evaluate_provider(&self, provider_type: &str) -> bool {
        provider_type.starts_with("kube")
    }

    fn evaluates_everything(&self) -> bool {
        self.evaluates_everything
    }

    fn is_block(&self, _: &str, path: &[&str]) -> bool {
        matches!(path, ["metadata"] | ["spec"] | ["spec", "port"])
    }

    fn value(&self, instance: &Instance, _: &mut dyn FunctionContext) -> Result<Value, ValueError> {
        let mut entries = instance.body.as_object().unwrap().entries().to_vec();
        entries.push(kubetf_hcl::Entry::at(
            "generation",
            Value::number(self.revision, Span::NOWHERE),
            Span::NOWHERE,
        ));
        Ok(Value::object(entries, true, instance.body.origin))
    }

    fn revision(&self) -> u64 {
        self.revision
    }
}

impl Fixture {
    /// Splits `files` at each line `#- PATH`. The text before the first such line is `main.tf`.
    pub fn new(files: &str) -> Fixture {
        let mut fixture = Fixture::default();
        for section in format!("main.tf\n{files}").split("\n#- ") {
            let (name, text) = section.split_once('\n').unwrap_or((section, ""));
            fixture.write(name, &format!("{text}\n"));
        }
        fixture
    }

    pub fn write(&mut self, name: &str, text: &str) {
        self.host.write(kubetf_hcl::files::join(Path::new(ROOT), name), text);
    }

    pub fn replace(&mut self, name: &str, old: &str, new: &str) {
        let text = self.host.0[&Path::new(ROOT).join(name)].clone();
        assert!(text.contains(old));
        self.write(name, &text.replacen(old, new, 1));
    }

    pub fn evaluate(&mut self) -> Evaluation {
        let Fixture { evaluator, inputs, host, resources } = self;
        let evaluate = move || evaluator.evaluate(Path::new(ROOT), inputs, host, resources);
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
        std::thread::scope(|scope| thread.spawn_scoped(scope, evaluate).unwrap().join().unwrap())
    }

    /// Evaluates an expression in the root module.
    pub fn value(&mut self, expression: &str) -> Value {
        self.write(
            "probe.tf",
            &format!("resource \"kube_probe\" \"it\" {{\n  it = {expression}\n}}\n"),
        );
        let evaluation = self.evaluate();
        let probe = evaluation
            .instances
            .iter()
            .find(|instance| instance.address.resource_type == "kube_probe");
        probe.unwrap().body.get("it").unwrap().clone()
    }

    /// Checks lines of the form `EXPRESSION ==> VALUE`. A long one may break before the arrow.
    #[track_caller]
    pub fn check(&mut self, table: &str) {
        let mut rest = table;
        while let Some((expression, after)) = rest.split_once("==>") {
            let (expected, after) = after.split_once('\n').unwrap_or((after, ""));
            let expression = expression.trim();
            assert_eq!(show(&self.value(expression)), expected.trim(), "{expression}");
            rest = after;
        }
    }
}

pub fn evaluate(files: &str) -> Evaluation {
    Fixture::new(files).evaluate()
}

/// Writes each instance as `ADDRESS BODY`, with a `?` after an address that may not exist.
pub fn instances(evaluation: &Evaluation) -> Vec<String> {
    let lines = evaluation.instances.iter().map(|instance| {
        let mark = if instance.existence_known { "" } else { "?" };
        format!("{}{mark} {}", instance.address, show(&instance.body))
    });
    lines.collect()
}

/// Returns the kind and the `FILE:LINE` of each error.
pub fn errors(evaluation: &Evaluation) -> Vec<(EvalErrorKind, String)> {
    evaluation.errors.iter().map(|error| (error.kind, place(evaluation, error.span))).collect()
}

pub fn place(evaluation: &Evaluation, span: Span) -> String {
    let location = evaluation.sources.locate(span).unwrap();
    let line = location.file.text[..location.range.start].matches('\n').count() + 1;
    format!("{}:{line}", kubetf_hcl::files::relative(Path::new(ROOT), &location.file.path))
}

pub fn hover(
    evaluation: &Evaluation,
    module: &str,
    instance: Option<&str>,
    expression: &str,
) -> String {
    let module: ModulePath = module.parse().unwrap();
    let instance = instance.map(|text| text.parse().unwrap());
    let expr = syntax::parse_expression(expression).unwrap();
    show(&evaluation.value_of(&module, instance.as_ref(), &expr, &Configured::default()))
}

/// Writes a value, with `?` for unknown, `...` for open and `!` for sensitive.
pub fn show(value: &Value) -> String {
    let shown = match &value.data {
        Data::Unknown(unknown) => {
            unknown.partial.as_ref().map_or("?".into(), |text| format!("?{:?}", text.text.as_str()))
        }
        Data::Null => "null".into(),
        Data::Bool(flag) => flag.to_string(),
        Data::Number(number) => kubetf_hcl::number::format(number).to_string(),
        Data::String(text) => format!("{:?}", text.text.as_str()),
        Data::List(list) => {
            let kind = match list.kind {
                ListKind::Tuple => "",
                ListKind::List => "list",
                ListKind::Set => "set",
                ListKind::Blocks | ListKind::Open => "blocks",
            };
            format!(
                "{kind}[{}]",
                join(list.items.iter().map(show).collect(), list.kind == ListKind::Open)
            )
        }
        Data::Object(object) => {
            let entries = object
                .entries()
                .iter()
                .map(|entry| format!("{} = {}", entry.key, show(&entry.value)));
            format!(
                "{}{{{}}}",
                if object.is_map { "map" } else { "" },
                join(entries.collect(), object.is_open)
            )
        }
    };
    if value.sensitive { format!("!{shown}") } else { shown }
}

fn join(mut members: Vec<String>, is_open: bool) -> String {
    if is_open {
        members.push("...".into());
    }
    members.join(", ")
}
