//! Sets a field through the variable that it comes from, for one unit alone: by an argument of its
//! own module call, or in its own variable file. A default, and `terraform.tfvars` beside other
//! variable files, belong to every unit.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kubetf_hcl::ast::{Block, Expr, ExprKind};
use kubetf_hcl::files::{is_json, join};
use kubetf_hcl::host::VariableArgument;
use kubetf_hcl::value::{PieceKind, TextSource};
use kubetf_hcl::write::{self, Container};
use kubetf_hcl::{Address, Evaluation, InstanceKey, ModulePath, Span, Value};
use kubetf_kubernetes::{FieldPath, Json, Step};
use kubetf_provider::convert::{children, to_json};

use super::add::nested;
use super::to_hcl;
use crate::fixes::arguments::add_to_block;
use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::operation::{Operation, Verb, value_at};
use crate::fixes::syntax::{self, Language};
use crate::object::Object;

/// Each costs an analysis.
const MAX_ASSIGNMENTS: usize = 8;
/// How many expressions are looked at on the way from a field to its variables. Locals may refer to
/// each other.
const MAX_STEPS: usize = 200;

/// A new value for a variable of one module instance, or for a part of it. `None` removes that
/// part.
#[derive(PartialEq)]
struct Assignment {
    module: ModulePath,
    name: String,
    path: FieldPath,
    value: Option<Json>,
}

/// The ways to make `operation` through a variable, the narrowest first.
pub(super) fn drafts<'a>(
    evaluation: &'a Evaluation,
    object: &Object,
    tree: &Value,
    operation: &Operation,
) -> Vec<EditBuilder<'a>> {
    let steps = &operation.path.0;
    let depth =
        (1..=steps.len()).take_while(|length| value_at(tree, &steps[..*length]).is_some()).count();
    let Some(written) = value_at(tree, &steps[..depth]) else { return Vec::new() };
    let mut search = VariableSearch {
        evaluation,
        address: object.address(),
        parts: Vec::new(),
        steps: 0,
        found: Vec::new(),
    };
    match &operation.verb {
        Verb::Set(new) if depth == steps.len() => {
            let new = in_type_of(written, new);
            for (part, new_part) in parts_to_change(written, &new) {
                search.add_supplier(part.origin, &[], Some(new_part.clone()));
                search.parts.push((part, new_part));
            }
            search.add_supplier(written.origin, &[], Some(new.clone()));
            if let Some((Step::Key(key), parent)) = steps.split_last()
                && let Some(entry) = value_at(tree, parent).and_then(|parent| parent.entry(key))
                && let Some(expression) = syntax::expression(&evaluation.sources, entry.value_span)
                && let Some(module) = search.module_at(entry.value_span)
            {
                search.add_read_by(&module, expression, &[], &new);
            }
        }
        Verb::Set(new) => search.add_supplier(written.origin, &steps[depth..], Some(new.clone())),
        Verb::Remove => search.add_supplier(written.origin, &[], None),
        _ => {}
    }
    search
        .found
        .iter()
        .take(MAX_ASSIGNMENTS)
        .flat_map(|assignment| assignment.drafts(evaluation))
        .collect()
}

/// The interpolations of a template that can each make it `new`, with the value that does so.
pub(super) fn parts_to_change<'v>(template: &'v Value, new: &Json) -> Vec<(&'v Value, Json)> {
    let (Some(text), Some(new)) = (template.as_text(), new.as_str()) else { return Vec::new() };
    let Some(TextSource::Pieces(pieces)) = text.source.as_deref() else { return Vec::new() };
    let mut found = Vec::new();
    for piece in pieces {
        let PieceKind::Interpolated(part) = &piece.kind else { continue };
        let (before, after) =
            (&text.text[..piece.range.start as usize], &text.text[piece.range.end as usize..]);
        if let Some(middle) = new.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)) {
            found.push((part, in_type_of(part, &middle.into())));
        }
    }
    found
}

/// A provider or a template may have made a string of a number. It is written as a number again.
fn in_type_of(old: &Value, new: &Json) -> Json {
    let number = new
        .as_str()
        .and_then(|text| text.parse::<i64>().ok().filter(|number| number.to_string() == text));
    match number {
        Some(number) if old.as_number().is_some() => Json::Int(number),
        _ => new.clone(),
    }
}

struct VariableSearch<'a, 'v> {
    evaluation: &'a Evaluation,
    /// The object's own.
    address: &'v Address,
    /// The interpolations that can each give the field its new value, with the value that does so.
    parts: Vec<(&'v Value, Json)>,
    steps: usize,
    found: Vec<Assignment>,
}

impl<'a> VariableSearch<'a, '_> {
    /// Adds the variable whose default or variable file holds the value at `origin`. `below` leads
    /// on from that value.
    fn add_supplier(&mut self, origin: Span, below: &[Step], value: Option<Json>) {
        let sources = &self.evaluation.sources;
        let (module, name) = match syntax::blocks_around(sources, origin).first() {
            Some(block) if block.kind.text == "variable" => {
                (self.module_at(origin), block.labels.first())
            }
            Some(_) => return,
            None => (
                Some(ModulePath::default()),
                syntax::attribute_around(sources, origin).map(|it| &it.name),
            ),
        };
        let (Some(module), Some(name)) = (module, name) else { return };
        let whole = syntax::value_of_code(self.evaluation, &module, &format!("var.{}", name.text));
        if let Some(mut path) = whole.and_then(|whole| path_to(&whole, origin)) {
            path.0.extend_from_slice(below);
            self.add(Assignment { module, name: name.text.to_string(), path, value });
        }
    }

    /// Adds the variables that may give an expression `value` at `keys`, since it may prefer one to
    /// its own value, as `coalesce(var.replicas, 2)` and `merge(local.defaults, var.settings)` do.
    fn add_read_by(&mut self, module: &ModulePath, expression: &Expr, keys: &[Step], value: &Json) {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return;
        }
        let from = |first: Step| [&[first], keys].concat();
        match &expression.kind {
            ExprKind::Variable(name) => self.add_named(module, name, keys, value),
            ExprKind::Attribute(base, name) => {
                self.add_read_by(module, base, &from(Step::Key(name.text.clone())), value)
            }
            ExprKind::Index(base, key) => {
                if let Some(step) = self.step(module, key) {
                    self.add_read_by(module, base, &from(step), value);
                }
            }
            ExprKind::Object(items) => {
                let Some((first, rest)) = keys.split_first() else { return };
                if let Some(item) =
                    items.iter().rfind(|item| self.step(module, &item.key).as_ref() == Some(first))
                {
                    self.add_read_by(module, &item.value, rest, value);
                }
            }
            ExprKind::Conditional(_, yes, no) => {
                self.add_read_by(module, yes, keys, value);
                self.add_read_by(module, no, keys, value);
            }
            ExprKind::Call(call) if call.name.text == "lookup" => {
                let [map, key, fallback @ ..] = &call.arguments[..] else { return };
                if let Some(step) = self.step(module, key) {
                    self.add_read_by(module, map, &from(step), value);
                }
                for expression in fallback {
                    self.add_read_by(module, expression, keys, value);
                }
            }
            _ => {
                for child in expression.children() {
                    let old = syntax::value_of(self.evaluation, module, child);
                    let part = self.parts.iter().find(|(part, _)| part.equals(&old) == Some(true));
                    match part.filter(|_| keys.is_empty()).map(|(_, new)| new.clone()) {
                        Some(new) => self.add_read_by(module, child, keys, &new),
                        None => self.add_read_by(module, child, keys, value),
                    }
                }
            }
        }
    }

    /// For a reference that starts with `word` and goes on with `keys`.
    fn add_named(&mut self, module: &ModulePath, word: &str, keys: &[Step], value: &Json) {
        let [Step::Key(name), keys @ ..] = keys else { return };
        let evaluation = self.evaluation;
        match word {
            "var" => {
                // A variable of the caller that feeds this one is narrower.
                if let Some(argument) =
                    call_of(evaluation, module).and_then(|call| call.body.attribute(name))
                {
                    let caller = ModulePath(module.0[..module.0.len() - 1].to_vec());
                    self.add_read_by(&caller, &argument.value, keys, value);
                }
                let (path, value) = (FieldPath(keys.to_vec()), Some(value.clone()));
                self.add(Assignment {
                    module: module.clone(),
                    name: name.to_string(),
                    path,
                    value,
                });
            }
            "local" => {
                let files = evaluation
                    .modules
                    .iter()
                    .filter(|it| it.path == *module)
                    .flat_map(|it| &it.files);
                let mut blocks = files.flat_map(|file| file.body.blocks_of("locals"));
                if let Some(local) = blocks.find_map(|block| block.body.attribute(name)) {
                    self.add_read_by(module, &local.value, keys, value);
                }
            }
            "each" if name == "value" => {
                if let Some((block, InstanceKey::Name(key))) = self.repeated_in(module)
                    && let Some(collection) = block.body.attribute("for_each")
                {
                    self.add_read_by(
                        module,
                        &collection.value,
                        &[&[Step::Key(key)], keys].concat(),
                        value,
                    );
                }
            }
            _ => {}
        }
    }

    fn step(&self, module: &ModulePath, key: &Expr) -> Option<Step> {
        match to_json(&syntax::value_of(self.evaluation, module, key)) {
            Json::String(key) => Some(Step::Key(key.as_str().into())),
            Json::Int(index) => usize::try_from(index).ok().map(Step::Index),
            _ => None,
        }
    }

    fn add(&mut self, assignment: Assignment) {
        if !self.found.contains(&assignment) {
            self.found.push(assignment);
        }
    }

    /// The block in a module that leads to the object, which is a call or its own, with the key of
    /// that instance.
    fn repeated_in(&self, module: &ModulePath) -> Option<(&'a Block, InstanceKey)> {
        let steps = &self.address.module.0;
        match steps.get(module.0.len()) {
            Some(step) => {
                let call =
                    call_of(self.evaluation, &ModulePath(steps[..=module.0.len()].to_vec()))?;
                Some((call, step.key.clone()))
            }
            None => {
                let resource = self
                    .evaluation
                    .resources
                    .iter()
                    .find(|it| it.address == self.address.without_key())?;
                Some((&resource.block, self.address.key.clone()))
            }
        }
    }

    /// The module instance around the object in whose files the span lies.
    fn module_at(&self, span: Span) -> Option<ModulePath> {
        let file = self.evaluation.sources.locate(span)?.file;
        let mut around = self
            .evaluation
            .modules
            .iter()
            .filter(|module| self.address.module.0.starts_with(&module.path.0));
        Some(
            around
                .find(|module| module.files.iter().any(|own| own.source.path == file.path))?
                .path
                .clone(),
        )
    }
}

/// The path to the part of a value that was written at `origin`.
fn path_to(value: &Value, origin: Span) -> Option<FieldPath> {
    if value.origin == origin {
        return Some(FieldPath::default());
    }
    children(value).find_map(|(step, member)| {
        Some(FieldPath([vec![step], path_to(member, origin)?.0].concat()))
    })
}

/// `None` for the root module.
fn call_of<'a>(evaluation: &'a Evaluation, module: &ModulePath) -> Option<&'a Block> {
    let (step, caller) = module.0.split_last()?;
    Some(
        &evaluation
            .calls
            .iter()
            .find(|call| call.caller.0 == caller && call.name == step.name)?
            .block,
    )
}

impl Assignment {
    fn drafts<'a>(&self, evaluation: &'a Evaluation) -> Vec<EditBuilder<'a>> {
        let mut drafts = Vec::new();
        match call_of(evaluation, &self.module) {
            Some(call) => {
                drafts.extend(self.draft(evaluation, |draft| self.write_in_call(draft, call)))
            }
            None => {
                for file in variable_files(evaluation, &self.name) {
                    drafts.extend(
                        self.draft(evaluation, |draft| self.write_in_variable_file(draft, &file)),
                    );
                }
            }
        }
        drafts
    }

    fn draft<'a>(
        &self,
        evaluation: &'a Evaluation,
        write: impl Fn(&mut EditBuilder<'a>) -> Option<()>,
    ) -> Option<EditBuilder<'a>> {
        let mut draft = EditBuilder::new(evaluation);
        write(&mut draft)?;
        let module = evaluation.modules.iter().find(|module| module.path == self.module)?;
        let mut declarations = module.files.iter().flat_map(|file| file.body.blocks_of("variable"));
        let declaration = declarations
            .find(|block| block.labels.first().is_some_and(|it| it.text == self.name))?;
        draft.mark_as_changing_only(declaration.header);
        Some(draft)
    }

    fn write_in_call(&self, draft: &mut EditBuilder<'_>, call: &Block) -> Option<()> {
        match call.body.attribute(&self.name) {
            Some(argument) => self.edit(draft, &argument.value, &self.path.0),
            None => add_to_block(
                draft,
                call,
                &format!("{} = {}", self.name, to_hcl(&self.whole(draft.evaluation)?)?),
            ),
        }
    }

    fn write_in_variable_file(&self, draft: &mut EditBuilder<'_>, path: &Path) -> Option<()> {
        let (evaluation, sources) = (draft.evaluation, draft.sources());
        let file = sources.file(path).filter(|file| !file.body.has_syntax_errors)?;
        if let Some(attribute) = file.body.attribute(&self.name) {
            return self.edit(draft, &attribute.value, &self.path.0);
        }
        let (text, value) = (&file.source.text, self.whole(evaluation)?);
        let (editor, _) = draft.editor_at(sources.span_at(path, 0)?)?;
        if is_json(path) {
            let inside = text.find('{')? + 1;
            let comma = if file.body.attributes.is_empty() { "\n" } else { "," };
            editor.splice(
                inside..inside,
                &format!("\n  {}: {value}{comma}", Json::from(self.name.as_str())),
            );
        } else {
            let is_line_open =
                !text.trim_start_matches('\u{feff}').is_empty() && !text.ends_with('\n');
            let line = format!(
                "{}{} = {}\n",
                if is_line_open { "\n" } else { "" },
                self.name,
                to_hcl(&value)?
            );
            editor.splice(text.len()..text.len(), &line);
        }
        Some(())
    }

    /// Writes the value at `path` in an expression that is there, through object literals.
    fn edit(&self, draft: &mut EditBuilder<'_>, expression: &Expr, path: &[Step]) -> Option<()> {
        let value = self.value.as_ref()?;
        if syntax::language(draft.sources(), expression.span)? != Language::Hcl {
            return None;
        }
        let Some((first, rest)) = path.split_first() else {
            let is_plain = !syntax::holds_comment(draft.sources(), expression.span)?;
            return if is_plain { draft.replace(expression.span, &to_hcl(value)?) } else { None };
        };
        if let (ExprKind::Tuple(items), Step::Index(index)) = (&expression.kind, first) {
            return self.edit(draft, items.get(*index)?, rest);
        }
        let (ExprKind::Object(items), Step::Key(key)) = (&expression.kind, first) else {
            return None;
        };
        if let Some(item) = items
            .iter()
            .rfind(|item| matches!(&item.key.kind, ExprKind::String(name) if name == key))
        {
            return self.edit(draft, &item.value, rest);
        }
        let item = format!("{} = {}", write::key(key), to_hcl(&nested(rest, value)?)?);
        let (editor, range) = draft.hcl_editor_at(expression.span)?;
        editor.append_item(range, Container::Object, &item);
        Some(())
    }

    /// All of the variable's new value, since what is supplied takes the place of the whole
    /// default.
    fn whole(&self, evaluation: &Evaluation) -> Option<Json> {
        let old = syntax::value_of_code(evaluation, &self.module, &format!("var.{}", self.name))?;
        // A value with no origin comes from the command line or the environment, and may be meant
        // to stay out of files.
        if old.contains_sensitive() || old.origin.is_nowhere() {
            return None;
        }
        if self.path.0.is_empty() {
            return self.value.clone();
        }
        Some(to_json(&old).without_nulls().with_field(&self.path.0, self.value.clone()))
    }
}

/// The files that may be the unit's own. One that sets the variable comes first, and then the one
/// that is loaded last.
fn variable_files(evaluation: &Evaluation, variable: &str) -> Vec<PathBuf> {
    let (root, sources) = (&evaluation.root, &evaluation.sources);
    let mut files = Vec::new();
    for argument in evaluation.inputs().arguments.iter().rev() {
        if let VariableArgument::File(file) = argument {
            files.push(join(root, file));
        }
    }
    if files.is_empty() {
        files.extend(["terraform.tfvars", "terraform.tfvars.json"].map(|name| root.join(name)));
        let is_automatic = |file: &&Path| {
            file.to_string_lossy().trim_end_matches(".json").ends_with(".auto.tfvars")
        };
        let automatic =
            sources.paths().filter(|file| file.parent() == Some(root)).filter(is_automatic);
        files.extend(automatic.map(Path::to_owned).collect::<BTreeSet<_>>().into_iter().rev());
    }
    let sets_it =
        |file: &Path| sources.file(file).is_some_and(|it| it.body.attribute(variable).is_some());
    // A file of secrets is seldom committed, so a value that is added to it would be lost.
    let holds_secrets = |file: &Path| {
        file.file_name().is_some_and(|name| name.to_string_lossy().contains("secret"))
    };
    files.sort_by_key(|file| (!sets_it(file), holds_secrets(file)));
    files
}
