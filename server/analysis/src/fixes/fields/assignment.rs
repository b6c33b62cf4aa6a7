//! Gives a variable a new value for one unit alone: by an argument of the unit's own module call,
//! in its own variable file, or in its Terragrunt `inputs`. A default belongs to every unit, and so does `terraform.tfvars` if
//! there are other variable files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kubetf_conversion::to_json;
use kubetf_hcl::ast::{Block, Expr, ExprKind, ObjectItem};
use kubetf_hcl::files::{is_json, join, strip_bom};
use kubetf_hcl::host::VariableArgument;
use kubetf_hcl::write::{self, Container};
use kubetf_hcl::{Evaluation, ModulePath, Span};
use kubetf_kubernetes::{FieldPath, Json, Step};

use crate::fixes::configuration::{self, has_first_label};
use crate::fixes::edit_builder::EditBuilder;
use crate::fixes::syntax::{self, Language};
use crate::fixes::values::{nested, to_hcl};

/// A new value for a variable of one module instance, or for a part of it.
#[derive(PartialEq)]
pub(super) struct Assignment {
    pub module: ModulePath,
    pub name: String,
    /// The part of the variable's value that changes.
    pub path: FieldPath,
    /// `None` removes that part.
    pub value: Option<Json>,
}

impl Assignment {
    /// The ways to write the assignment, the likeliest first.
    pub fn write<'a>(&self, evaluation: &'a Evaluation) -> Vec<EditBuilder<'a>> {
        let Some(declaration) = self.declaration(evaluation) else { return Vec::new() };
        let mut builders: Vec<_> = match configuration::call_of(evaluation, &self.module) {
            Some(call) => Vec::from_iter(self.write_in_call(evaluation, &call.block)),
            None => variable_files(evaluation, &self.name)
                .iter()
                .filter_map(|file| self.write_in_variable_file(evaluation, file))
                .chain(self.write_in_inputs(evaluation))
                .collect(),
        };
        for builder in &mut builders {
            builder.mark_as_changing_only(declaration.header);
        }
        builders
    }

    fn declaration<'a>(&self, evaluation: &'a Evaluation) -> Option<&'a Block> {
        let module = configuration::module_at(evaluation, &self.module)?;
        configuration::blocks_of(module, "variable")
            .find(|block| has_first_label(block, &self.name))
    }

    fn write_in_call<'a>(
        &self,
        evaluation: &'a Evaluation,
        call: &Block,
    ) -> Option<EditBuilder<'a>> {
        let mut builder = EditBuilder::new(evaluation);
        match call.body.attribute(&self.name) {
            Some(argument) => self.edit(&mut builder, &argument.value, &self.path.0)?,
            None => builder.add_to_block(call, &self.as_item(evaluation)?)?,
        }
        Some(builder)
    }

    /// Writes in the `inputs` of a Terragrunt unit's own file, which override those that it includes.
    fn write_in_inputs<'a>(&self, evaluation: &'a Evaluation) -> Option<EditBuilder<'a>> {
        let path = &evaluation.overlay()?.file;
        let file = evaluation.sources.file(path).filter(|file| file.errors.is_empty())?;
        let mut builder = EditBuilder::new(evaluation);
        let Some(inputs) = file.body.attribute("inputs") else {
            let inputs = write::bracketed("inputs = {", [self.as_item(evaluation)?], "}");
            let (editor, _) = builder.editor_at(evaluation.sources.span_at(path, 0)?)?;
            let text = &file.source.text;
            let gap = if text.ends_with('\n') { "\n" } else { "\n\n" };
            editor.splice(text.len()..text.len(), &format!("{gap}{inputs}\n"));
            return Some(builder);
        };

        let (object, items) = winning_items(&inputs.value)?;
        match items
            .iter()
            .rfind(|item| matches!(&item.key.kind, ExprKind::String(key) if *key == self.name))
        {
            Some(item) => self.edit(&mut builder, &item.value, &self.path.0)?,
            None => builder.append_item(object, Container::Object, &self.as_item(evaluation)?)?,
        }
        Some(builder)
    }

    fn as_item(&self, evaluation: &Evaluation) -> Option<String> {
        Some(format!("{} = {}", self.name, to_hcl(&self.whole_value(evaluation)?)?))
    }

    fn write_in_variable_file<'a>(
        &self,
        evaluation: &'a Evaluation,
        path: &Path,
    ) -> Option<EditBuilder<'a>> {
        let file = evaluation.sources.file(path).filter(|file| !file.body.has_syntax_errors)?;
        let mut builder = EditBuilder::new(evaluation);
        if let Some(attribute) = file.body.attribute(&self.name) {
            self.edit(&mut builder, &attribute.value, &self.path.0)?;
            return Some(builder);
        }

        let text = &file.source.text;
        let value = self.whole_value(evaluation)?;
        let (editor, _) = builder.editor_at(evaluation.sources.span_at(path, 0)?)?;
        if is_json(path) {
            let inside = text.find('{')? + 1;
            let key = Json::from(self.name.as_str());
            let separator = if file.body.attributes.is_empty() { "\n" } else { "," };
            editor.splice(inside..inside, &format!("\n  {key}: {value}{separator}"));
        } else {
            let ends_mid_line = !strip_bom(text).is_empty() && !text.ends_with('\n');
            let line_break = if ends_mid_line { "\n" } else { "" };
            let line = format!("{line_break}{} = {}\n", self.name, to_hcl(&value)?);
            editor.splice(text.len()..text.len(), &line);
        }
        Some(builder)
    }

    /// Writes the value at `path` inside an existing expression, through its object and tuple
    /// literals.
    fn edit(&self, builder: &mut EditBuilder, expression: &Expr, path: &[Step]) -> Option<()> {
        let value = self.value.as_ref()?;
        let sources = builder.sources();
        if syntax::language(sources, expression.span)? != Language::Hcl {
            return None;
        }

        match (&expression.kind, path) {
            (_, []) => {
                if syntax::contains_comment(sources.locate(expression.span)?.text()) {
                    return None;
                }
                builder.replace(expression.span, &to_hcl(value)?)
            }
            (ExprKind::Tuple(items), [Step::Index(index), rest @ ..]) => {
                self.edit(builder, items.get(*index)?, rest)
            }
            (ExprKind::Object(items), [Step::Key(key), rest @ ..]) => {
                let existing = items
                    .iter()
                    .rfind(|item| matches!(&item.key.kind, ExprKind::String(name) if name == key));
                if let Some(item) = existing {
                    return self.edit(builder, &item.value, rest);
                }
                let item = format!("{} = {}", write::key(key), to_hcl(&nested(rest, value)?)?);
                builder.append_item(expression.span, Container::Object, &item)
            }
            _ => None,
        }
    }

    /// All of the variable's new value, since a supplied value takes the place of the whole
    /// default.
    fn whole_value(&self, evaluation: &Evaluation) -> Option<Json> {
        let reference = format!("var.{}", self.name);
        let old = configuration::value_of_code(evaluation, &self.module, &reference)?;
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

/// Finds the items whose keys win, in an object literal or a `merge` that ends with one.
fn winning_items(expression: &Expr) -> Option<(Span, &[ObjectItem])> {
    let literal = syntax::winning_object_literal(expression)?;
    let ExprKind::Object(items) = &literal.kind else { return None };
    Some((literal.span, items))
}

/// The variable files that may be the unit's own. One that sets the variable comes first, and then
/// the one that is loaded last.
fn variable_files(evaluation: &Evaluation, variable: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for argument in evaluation.inputs().arguments.iter().rev() {
        if let VariableArgument::File(file) = argument {
            files.push(join(&evaluation.root, file));
        }
    }
    if files.is_empty() {
        files = automatic_variable_files(evaluation);
    }

    let sets_variable = |path: &PathBuf| {
        evaluation.sources.file(path).is_some_and(|file| file.body.attribute(variable).is_some())
    };
    // A Terragrunt unit's own place is `inputs`, unless a file would override that.
    if evaluation.overlay().is_some() {
        files.retain(sets_variable);
    }
    files.sort_by_key(|path| {
        // A file of secrets is seldom committed, so a value that is added to it would be lost.
        let is_for_secrets =
            path.file_name().is_some_and(|name| name.to_string_lossy().contains("secret"));
        (!sets_variable(path), is_for_secrets)
    });
    files
}

/// The variable files that Terraform loads without being told to.
fn automatic_variable_files(evaluation: &Evaluation) -> Vec<PathBuf> {
    let root = evaluation.unit_folder();
    let auto_tfvars: BTreeSet<&Path> = evaluation
        .sources
        .paths()
        .filter(|path| path.parent() == Some(root))
        .filter(|path| path.to_string_lossy().trim_end_matches(".json").ends_with(".auto.tfvars"))
        .collect();

    let mut files = vec![root.join("terraform.tfvars"), root.join("terraform.tfvars.json")];
    files.extend(auto_tfvars.into_iter().rev().map(Path::to_owned));
    files
}
