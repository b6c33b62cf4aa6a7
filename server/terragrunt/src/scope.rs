//! Evaluates the locals and sections of one file, each only when something reads it.

use std::path::Path;

use kubetf_hcl::ast::{Attribute, Block, Body, Expr};
use kubetf_hcl::evaluation::{EvalError, EvalErrorKind};
use kubetf_hcl::functions::ValueError;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{Entry, ExpressionEvaluator, Scope, Span, Value};

use crate::config::{Config, ConfigFile, Item};
use crate::dependency;
use crate::loader::Loader;
use crate::selection::Selection;

/// The sections that another file can read, besides `locals` and `dependency`.
const EXPOSED_SECTIONS: [&str; 6] =
    ["download_dir", "generate", "inputs", "remote_state", "terraform", "terraform_binary"];

/// The blocks of these types have a label, and together make an object by label.
const LABELLED_SECTIONS: [&str; 3] = ["dependency", "feature", "generate"];

/// One file of a configuration: its own file, or one that it includes.
pub(crate) struct FileScope<'a> {
    pub loader: &'a Loader<'a>,
    pub config: &'a Config,
    pub file: &'a ConfigFile,
}

impl FileScope<'_> {
    pub fn is_included(&self) -> bool {
        !std::ptr::eq(self.file, &self.config.own)
    }

    /// Evaluates a top-level attribute, or the blocks of that name, without what is included.
    pub fn section(&self, name: &'static str, cx: &mut ExpressionEvaluator<'_>) -> Option<Value> {
        let body = &self.file.syntax.body;
        if let Some(Attribute { value: expr, .. }) = body.attribute(name) {
            return self.once(Item::Section(name), expr.span, cx, |cx| {
                Some(self.evaluate(expr, cx)).filter(|value| !value.is_null())
            });
        }
        let first = body.block(name)?;
        self.once(Item::Section(name), first.header, cx, |cx| {
            if !LABELLED_SECTIONS.contains(&name) {
                return Some(self.block(first, cx));
            }
            let mut entries = Vec::new();
            for block in body.blocks_of(name) {
                let Some(label) = block.labels.first() else { continue };
                entries.push(Entry::at(label.text.clone(), self.block(block, cx), block.header));
            }
            Some(Value::object(entries, false, first.header))
        })
    }

    /// Evaluates a block to an object. The nested blocks of each type become a list, and each has
    /// its label as `name`.
    pub fn block(&self, block: &Block, cx: &mut ExpressionEvaluator<'_>) -> Value {
        let mut entries = self.entries(&block.body, cx);
        if let Some(label) = block.labels.first() {
            entries.push(Entry::at(
                "name",
                Value::string(label.text.clone(), label.span),
                label.span,
            ));
        }
        for nested in &block.body.blocks {
            let kind = &nested.kind.text;
            if entries.iter().all(|entry| entry.key != *kind) {
                let items: Vec<_> =
                    block.body.blocks_of(kind).map(|item| self.block(item, cx)).collect();
                let list = Value::list(ListKind::Tuple, items, nested.header);
                entries.push(Entry::at(kind.clone(), list, nested.header));
            }
        }
        Value::object(entries, block.body.has_syntax_errors, block.header)
    }

    pub fn entries(&self, body: &Body, cx: &mut ExpressionEvaluator<'_>) -> Vec<Entry> {
        let mut entries = Vec::new();
        for Attribute { name, value: expr } in &body.attributes {
            let value = if name.text == "mock_outputs" {
                Value::unknown("it is a mock", expr.span)
            } else {
                self.evaluate(expr, cx)
            };
            let key = name.text.clone();
            entries.push(Entry { key, key_span: name.span, value_span: expr.span, value });
        }
        entries
    }

    pub fn locals(&self, wanted: &Selection, at: Span, cx: &mut ExpressionEvaluator<'_>) -> Value {
        let body = &self.file.syntax.body;
        let mut entries = Vec::new();
        for Attribute { name, value: expr } in
            body.blocks_of("locals").flat_map(|block| &block.body.attributes)
        {
            if wanted.inside(&name.text).is_some() {
                let local = Item::Local(name.text.clone());
                let value = self.once(local, expr.span, cx, |cx| Some(self.evaluate(expr, cx)));
                entries.extend(value.map(|value| Entry {
                    key: name.text.clone(),
                    key_span: name.span,
                    value_span: expr.span,
                    value,
                }));
            }
        }
        Value::object(entries, !self.file.syntax.errors.is_empty(), at)
    }

    /// Returns the file as `read_terragrunt_config` or an exposed `include` gives it. Only the
    /// first has the sections of included files merged in.
    pub fn as_value(
        &self,
        wanted: &Selection,
        at: Span,
        cx: &mut ExpressionEvaluator<'_>,
    ) -> Value {
        let mut entries = Vec::new();
        if let Some(wanted) = wanted.inside("locals") {
            entries.push(Entry::at("locals", self.locals(&wanted, at, cx), at));
        }
        if let Some(wanted) = wanted.inside("dependency") {
            entries.push(Entry::at("dependency", dependency::variable(self, &wanted, at, cx), at));
        }
        for name in EXPOSED_SECTIONS.into_iter().filter(|name| wanted.inside(name).is_some()) {
            let section = if self.is_included() {
                self.section(name, cx)
            } else {
                self.config.merged(name, self.loader, cx)
            };
            let empty_inputs = (name == "inputs").then(|| Value::object(Vec::new(), false, at));
            entries.extend(section.or(empty_inputs).map(|value| Entry::at(name, value, at)));
        }
        Value::object(entries, true, at)
    }

    pub fn evaluate(&self, expr: &Expr, cx: &mut ExpressionEvaluator<'_>) -> Value {
        let at = expr.span;
        let read = Selection::read_by(expr);
        let mut variables = Vec::new();
        for name in ["local", "include", "dependency", "feature", "values"] {
            let Some(wanted) = read.inside(name) else { continue };
            let value = match name {
                "local" => self.locals(&wanted, at, cx),
                "include" => self.includes(&wanted, at, cx),
                "dependency" => dependency::variable(self, &wanted, at, cx),
                "feature" => self.features(at, cx),
                _ => self.loader.values(at, cx),
            };
            variables.push(Entry::at(name, value, at));
        }
        cx.evaluate(expr, Value::object(variables, true, at), self)
    }

    /// Mirrors `includeMapAsCtyVal`.
    fn includes(&self, wanted: &Selection, at: Span, cx: &mut ExpressionEvaluator<'_>) -> Value {
        let mut entries = Vec::new();
        for include in &self.config.includes {
            let is_bare = include.name.is_empty() && self.config.includes.len() == 1;
            let inside = wanted.inside(&include.name);
            let Some(wanted) = (if is_bare { Some(wanted) } else { inside.as_ref() }) else {
                continue;
            };
            let value = match &include.file {
                Ok(file) => FileScope { file, ..*self }.as_value(wanted, at, cx),
                Err(why) => Value::unknown(why.as_str(), at),
            };
            if is_bare {
                return value;
            }
            entries.push(Entry::at(include.name.clone(), value, at));
        }
        Value::object(entries, true, at)
    }

    fn features(&self, at: Span, cx: &mut ExpressionEvaluator<'_>) -> Value {
        if self.loader.environment.variable("TG_FEATURE").is_some() {
            return Value::unknown("TG_FEATURE may set the feature flags", at);
        }
        // A file sees only the flags that it declares itself.
        let blocks = self.section("feature", cx);
        let mut entries = Vec::new();
        for flag in blocks.iter().filter_map(Value::as_object).flat_map(|all| all.entries()) {
            let value =
                flag.value.get("default").map(|value| Entry::at("value", value.clone(), at));
            entries.push(flag.with_value(Value::object(Vec::from_iter(value), true, at)));
        }
        Value::object(entries, true, at)
    }

    fn once(
        &self,
        item: Item,
        at: Span,
        cx: &mut ExpressionEvaluator<'_>,
        evaluate: impl FnOnce(&mut ExpressionEvaluator<'_>) -> Option<Value>,
    ) -> Option<Value> {
        match self.file.values.borrow().get(&item) {
            Some(Some(value)) => return value.clone(),
            Some(None) => {
                // Terragrunt reads some sections in several passes, so only a local is sure to fail.
                if let Item::Local(_) = item {
                    let message = "this value depends on itself".into();
                    cx.errors.push(EvalError { kind: EvalErrorKind::Syntax, span: at, message });
                }
                return Some(Value::unknown("it depends on itself", at));
            }
            None => {}
        }
        self.file.values.borrow_mut().insert(item.clone(), None);
        let value = self.loader.nested(at, cx, evaluate);
        self.file.values.borrow_mut().insert(item, Some(value.clone()));
        value
    }
}

impl Scope for FileScope<'_> {
    fn folder(&self) -> &Path {
        self.file.folder()
    }

    fn call(
        &self,
        name: &str,
        arguments: &[Value],
        at: Span,
        cx: &mut ExpressionEvaluator<'_>,
    ) -> Option<Result<Value, ValueError>> {
        crate::functions::call(self, name, arguments, at, cx)
    }
}
