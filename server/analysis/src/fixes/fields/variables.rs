//! Sets a field through the variable that it comes from, for one unit alone: by an argument of its own module call, or
//! in its own variable file. A default, and `terraform.tfvars` beside other variable files, belong to every unit.

use std::path::PathBuf;

use kubetf_hcl::ast::{Block, Expr, ExprKind};
use kubetf_hcl::files::{is_json, join};
use kubetf_hcl::host::VariableArgument;
use kubetf_hcl::value::{PieceKind, TextSource};
use kubetf_hcl::write::{self, Container};
use kubetf_hcl::{Evaluation, ModulePath, Span, Value};
use kubetf_kubernetes::{FieldPath, Node, Step};
use kubetf_provider::convert::{members, to_node};

use super::add::nested;
use super::code;
use crate::Object;
use crate::fixes::arguments::add_to_block;
use crate::fixes::draft::Draft;
use crate::fixes::operation::{Operation, Verb, value_at};
use crate::fixes::site::{self, Language};

/// Each costs an analysis.
const MAX_ASSIGNMENTS: usize = 6;

/// A new value for a variable of one module instance, or for a part of it. `None` removes that part.
#[derive(PartialEq)]
struct Assignment {
    module: ModulePath,
    name: String,
    path: FieldPath,
    value: Option<Node>,
}

/// The ways to make `operation` through a variable, the narrowest first.
pub(super) fn drafts<'a>(
    evaluation: &'a Evaluation,
    object: &Object,
    tree: &Value,
    operation: &Operation,
) -> Vec<Draft<'a>> {
    let steps = &operation.path.0;
    let depth = (1..=steps.len()).take_while(|length| value_at(tree, &steps[..*length]).is_some()).count();
    let Some(written) = value_at(tree, &steps[..depth]) else { return Vec::new() };
    let mut search = Search { evaluation, module: &object.address().module, found: Vec::new() };
    match &operation.verb {
        Verb::Set(new) if depth == steps.len() => {
            let new = in_type_of(written, new);
            for (part, new_part) in parts_to_change(written, &new) {
                search.add_supplier(part.origin, &[], Some(new_part));
            }
            search.add_supplier(written.origin, &[], Some(new.clone()));
            if let Some((Step::Key(key), parent)) = steps.split_last()
                && let Some(entry) = value_at(tree, parent).and_then(|parent| parent.entry(key))
            {
                search.add_read_by(entry.value_span, &new);
            }
        }
        Verb::Set(new) => search.add_supplier(written.origin, &steps[depth..], Some(new.clone())),
        Verb::Remove => search.add_supplier(written.origin, &[], None),
        _ => {}
    }
    search.found.iter().take(MAX_ASSIGNMENTS).filter_map(|assignment| assignment.write(evaluation)).collect()
}

/// The interpolations of a template that can each make it `new`, with the value that does so.
pub(super) fn parts_to_change<'v>(template: &'v Value, new: &Node) -> Vec<(&'v Value, Node)> {
    let (Some(text), Some(new)) = (template.as_text(), new.as_str()) else { return Vec::new() };
    let Some(TextSource::Pieces(pieces)) = text.source.as_deref() else { return Vec::new() };
    let mut found = Vec::new();
    for piece in pieces {
        let PieceKind::Interpolated(part) = &piece.kind else { continue };
        let (before, after) = (&text.text[..piece.range.start as usize], &text.text[piece.range.end as usize..]);
        if let Some(middle) = new.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)) {
            found.push((part, in_type_of(part, &middle.into())));
        }
    }
    found
}

/// A provider or a template may have made a string of a number. It is written as a number again.
fn in_type_of(old: &Value, new: &Node) -> Node {
    let number = new.as_str().and_then(|text| text.parse::<i64>().ok().filter(|number| number.to_string() == text));
    match number {
        Some(number) if old.as_number().is_some() => Node::Int(number),
        _ => new.clone(),
    }
}

struct Search<'a> {
    evaluation: &'a Evaluation,
    /// The object's own.
    module: &'a ModulePath,
    found: Vec<Assignment>,
}

impl Search<'_> {
    /// Adds the variable whose default or variable file holds the value at `origin`. `below` leads on from that value.
    fn add_supplier(&mut self, origin: Span, below: &[Step], value: Option<Node>) {
        let sources = &self.evaluation.sources;
        let (module, name) = match site::blocks_around(sources, origin).first() {
            Some(block) if block.kind.text == "variable" => (self.module_at(origin), block.labels.first()),
            Some(_) => return,
            None => (Some(ModulePath::default()), site::attribute_around(sources, origin).map(|it| &it.name)),
        };
        let (Some(module), Some(name)) = (module, name) else { return };
        let whole = site::value_of_code(self.evaluation, &module, &format!("var.{}", name.text));
        if let Some(mut path) = whole.and_then(|whole| path_to(&whole, origin)) {
            path.0.extend_from_slice(below);
            self.add(Assignment { module, name: name.text.to_string(), path, value });
        }
    }

    /// Adds the variables that an expression reads, since it may prefer one to its own value, as
    /// `coalesce(var.replicas, 2)` does. A variable of the caller that feeds one comes before it.
    fn add_read_by(&mut self, span: Span, value: &Node) {
        let expression = site::expression(&self.evaluation.sources, span);
        let (Some(expression), Some(module)) = (expression, self.module_at(span)) else { return };
        for names in site::references(expression) {
            let ["var", name, keys @ ..] = &names[..] else { continue };
            let argument = call_of(self.evaluation, &module).and_then(|call| call.body.attribute(name));
            if let Some(argument) = argument.filter(|_| keys.is_empty()) {
                self.add_read_by(argument.value.span, value);
            }
            let path = FieldPath(keys.iter().map(|key| Step::Key((*key).into())).collect());
            self.add(Assignment { module: module.clone(), name: (*name).into(), path, value: Some(value.clone()) });
        }
    }

    fn add(&mut self, assignment: Assignment) {
        if !self.found.contains(&assignment) {
            self.found.push(assignment);
        }
    }

    /// The module instance around the object in whose files the span lies.
    fn module_at(&self, span: Span) -> Option<ModulePath> {
        let file = self.evaluation.sources.locate(span)?.file;
        let mut around = self.evaluation.modules.iter().filter(|module| self.module.0.starts_with(&module.path.0));
        Some(around.find(|module| module.files.iter().any(|own| own.source.path == file.path))?.path.clone())
    }
}

/// The path to the part of a value that was written at `origin`.
fn path_to(value: &Value, origin: Span) -> Option<FieldPath> {
    if value.origin == origin {
        return Some(FieldPath::default());
    }
    members(value).find_map(|(step, member)| Some(FieldPath([vec![step], path_to(member, origin)?.0].concat())))
}

/// `None` for the root module.
fn call_of<'a>(evaluation: &'a Evaluation, module: &ModulePath) -> Option<&'a Block> {
    let (step, caller) = module.0.split_last()?;
    Some(&evaluation.calls.iter().find(|call| call.caller.0 == caller && call.name == step.name)?.block)
}

impl Assignment {
    fn write<'a>(&self, evaluation: &'a Evaluation) -> Option<Draft<'a>> {
        let mut draft = Draft::new(evaluation);
        match call_of(evaluation, &self.module) {
            Some(call) => match call.body.attribute(&self.name) {
                Some(argument) => self.edit(&mut draft, &argument.value, &self.path.0)?,
                None => {
                    add_to_block(&mut draft, call, &format!("{} = {}", self.name, code(&self.whole(evaluation)?)?))?
                }
            },
            None => self.write_in_variable_file(&mut draft)?,
        }
        let module = evaluation.modules.iter().find(|module| module.path == self.module)?;
        let mut declarations = module.files.iter().flat_map(|file| file.body.blocks_of("variable"));
        let declaration = declarations.find(|block| block.labels.first().is_some_and(|it| it.text == self.name))?;
        draft.mark_as_changing_only(declaration.header);
        Some(draft)
    }

    fn write_in_variable_file(&self, draft: &mut Draft<'_>) -> Option<()> {
        let (evaluation, sources) = (draft.evaluation, draft.sources());
        let path = own_variable_file(evaluation)?;
        let file = sources.file(&path).filter(|file| !file.body.damaged)?;
        if let Some(attribute) = file.body.attribute(&self.name) {
            return self.edit(draft, &attribute.value, &self.path.0);
        }
        let (text, value) = (&file.source.text, self.whole(evaluation)?);
        let (editor, _) = draft.at(sources.span_at(&path, 0)?)?;
        if is_json(&path) {
            let inside = text.find('{')? + 1;
            let comma = if file.body.attributes.is_empty() { "\n" } else { "," };
            editor.splice(inside..inside, &format!("\n  {}: {value}{comma}", Node::from(self.name.as_str())));
        } else {
            let is_line_open = !text.trim_start_matches('\u{feff}').is_empty() && !text.ends_with('\n');
            let line = format!("{}{} = {}\n", if is_line_open { "\n" } else { "" }, self.name, code(&value)?);
            editor.splice(text.len()..text.len(), &line);
        }
        Some(())
    }

    /// Writes the value at `path` in an expression that is there, through object literals.
    fn edit(&self, draft: &mut Draft<'_>, expression: &Expr, path: &[Step]) -> Option<()> {
        let value = self.value.as_ref()?;
        if site::language(draft.sources(), expression.span)? != Language::Hcl {
            return None;
        }
        let Some((first, rest)) = path.split_first() else {
            let is_plain = !site::holds_comment(draft.sources(), expression.span)?;
            return if is_plain { draft.replace(expression.span, &code(value)?) } else { None };
        };
        let (ExprKind::Object(items), Step::Key(key)) = (&expression.kind, first) else { return None };
        if let Some(item) = items.iter().rfind(|item| matches!(&item.key.kind, ExprKind::String(name) if name == key)) {
            return self.edit(draft, &item.value, rest);
        }
        let item = format!("{} = {}", write::key(key), code(&nested(rest, value)?)?);
        let (editor, range) = draft.in_hcl(expression.span)?;
        editor.append_item(range, Container::Object, &item);
        Some(())
    }

    /// All of the variable's new value, since what is supplied takes the place of the whole default.
    fn whole(&self, evaluation: &Evaluation) -> Option<Node> {
        let old = site::value_of_code(evaluation, &self.module, &format!("var.{}", self.name))?;
        // A value with no origin comes from the command line or the environment, and may be meant to stay out of files.
        if old.holds_sensitive() || old.origin.is_nowhere() {
            return None;
        }
        if self.path.0.is_empty() {
            return self.value.clone();
        }
        Some(to_node(&old).without_nulls().with(&self.path.0, self.value.clone()))
    }
}

/// The file that has the last word on the unit's variables.
fn own_variable_file(evaluation: &Evaluation) -> Option<PathBuf> {
    for argument in evaluation.inputs().arguments.iter().rev() {
        if let VariableArgument::File(file) = argument {
            return Some(join(&evaluation.root, file));
        }
    }
    let automatic = ["terraform.tfvars", "terraform.tfvars.json"].map(|name| evaluation.root.join(name));
    automatic.into_iter().find(|file| evaluation.sources.file(file).is_some())
}
