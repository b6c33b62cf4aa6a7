//! Evaluates expressions in a module held in memory, where `var.unknown` has no value and
//! `var.secret` is sensitive.

use std::path::Path;

use kubetf_hcl::evaluation::EvalErrorKind;
use kubetf_hcl::functions::{FunctionContext, ValueError};
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{
    Data, Evaluation, Evaluator, Inputs, Instance, MemoryHost, ResourceResolver, Span, Value,
    number,
};

pub const SECRET: &str = "hunter2";

pub struct Module {
    pub values: Vec<Value>,
    evaluation: Evaluation,
}

pub fn evaluate(expression: &str) -> Module {
    evaluate_with(expression, &[])
}

pub fn evaluate_with(expression: &str, files: &[(&str, &str)]) -> Module {
    evaluate_all(&[expression.to_owned()], files, Path::new("/project"))
}

pub fn evaluate_all(expressions: &[String], files: &[(&str, &str)], root: &Path) -> Module {
    let mut main = format!(
        "variable \"unknown\" {{}}\nvariable \"secret\" {{\n  default   = \"{SECRET}\"\n  \
         sensitive = true\n}}\n"
    );
    for (index, expression) in expressions.iter().enumerate() {
        main += &format!("resource \"probe\" \"p{index:05}\" {{\n  value = {expression}\n}}\n");
    }
    let mut host = MemoryHost::default();
    for (name, text) in files.iter().chain([&("main.tf", main.as_str())]) {
        host.write(root.join(name), text);
    }
    let inputs = Inputs { home: Some("/home/someone".into()), ..Inputs::default() };
    let evaluation = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(kubetf_hcl::STACK_SIZE);
        thread
            .spawn_scoped(scope, || Evaluator::default().evaluate(root, &inputs, &host, &Probes))
            .unwrap()
            .join()
            .unwrap()
    });
    let values: Vec<_> =
        evaluation.instances.iter().filter_map(|probe| probe.body.get("value").cloned()).collect();
    assert_eq!(values.len(), expressions.len(), "{:?}", evaluation.errors);
    Module { values, evaluation }
}

impl Module {
    /// Writes the first value like JSON without quotes on keys. `?` is unknown, `..` is more of a
    /// collection, and `!` marks what is sensitive.
    pub fn shown(&self) -> String {
        show(&self.values[0])
    }

    /// Returns where the key at a dotted path is written.
    pub fn key(&self, path: &str) -> String {
        let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
        self.place(
            self.at(parent)
                .entry(key)
                .unwrap_or_else(|| panic!("no {path} in {}", self.shown()))
                .key_span,
        )
    }

    pub fn origin(&self, path: &str) -> String {
        self.place(self.at(path).origin)
    }

    pub fn errors(&self, kind: EvalErrorKind) -> Vec<(String, &str)> {
        let errors = self.evaluation.errors.iter().filter(|error| error.kind == kind);
        errors.map(|error| (self.place(error.span), error.message.as_str())).collect()
    }

    fn at(&self, path: &str) -> &Value {
        path.split('.').filter(|step| !step.is_empty()).fold(&self.values[0], |value, step| {
            let child = step
                .parse()
                .map_or_else(|_| value.get(step), |index: usize| value.as_items()?.get(index));
            child.unwrap_or_else(|| panic!("no {path} in {}", self.shown()))
        })
    }

    /// Writes a span as `FILE:LINE TEXT`, or as only the text if it is in the module's own file.
    fn place(&self, span: Span) -> String {
        let location = self.evaluation.sources.locate(span).expect("the span is in a file");
        let line = location.file.text[..location.range.start].matches('\n').count() + 1;
        match location.file.path.file_name().unwrap().to_str().unwrap() {
            "main.tf" => location.text().to_owned(),
            name => format!("{name}:{line} {}", location.text()),
        }
    }
}

pub fn show(value: &Value) -> String {
    let text = match &value.data {
        Data::Unknown(_) => "?".into(),
        Data::Null => "null".into(),
        Data::Bool(flag) => flag.to_string(),
        Data::Number(value) => number::format(value),
        Data::String(text) => format!("{:?}", text.text),
        Data::List(list) => {
            format!(
                "[{}]",
                members(list.items.iter().map(show).collect(), list.kind == ListKind::Open)
            )
        }
        Data::Object(object) => {
            let entries = object
                .entries()
                .iter()
                .map(|entry| format!("{}: {}", entry.key, show(&entry.value)));
            format!("{{{}}}", members(entries.collect(), object.is_open))
        }
    };
    if value.sensitive { format!("!{text}") } else { text }
}

fn members(mut members: Vec<String>, is_open: bool) -> String {
    if is_open {
        members.push("..".into());
    }
    members.join(", ")
}

struct Probes;

impl ResourceResolver for Probes {
    fn should_evaluate(&self, resource_type: &str) -> bool {
        resource_type == "probe"
    }

    fn should_evaluate_provider(&self, _provider_type: &str) -> bool {
        false
    }

    fn value(&self, instance: &Instance, _: &mut dyn FunctionContext) -> Result<Value, ValueError> {
        Ok(instance.body.clone())
    }

    fn revision(&self) -> u64 {
        0
    }
}
