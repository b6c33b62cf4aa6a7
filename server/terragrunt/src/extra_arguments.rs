//! The flags and environment variables that `extra_arguments` blocks give a plan.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kubetf_hcl::host::VariableArgument;
use kubetf_hcl::{Entry, Span, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExtraArguments {
    /// The `-var` and `-var-file` flags that are known, in order.
    pub variables: Vec<VariableArgument>,
    /// The words of all other flags that are known.
    pub other_words: Vec<String>,
    /// The value is `None` if it is unknown or sensitive.
    pub environment: BTreeMap<String, Option<String>>,
    /// `env_vars` may have more names than are known.
    pub is_environment_open: bool,
    /// A hook may write these before Terraform starts.
    pub missing_files: Vec<PathBuf>,
    /// The variables that a flag sets to what is unknown or sensitive.
    unknown_variables: Vec<String>,
    /// Why a flag may set any variable.
    pub why_unknown: Option<String>,
}

/// Finds the variable file that Terraform would read at a path, and tells whether it exists.
pub(crate) type FindFile<'a> = &'a dyn Fn(&Path) -> (PathBuf, bool);

impl ExtraArguments {
    /// Mirrors `FilterTerraformExtraArgs`. `blocks` are the merged `extra_arguments`.
    pub(crate) fn of(command: &str, blocks: &[Value], find_file: FindFile) -> ExtraArguments {
        let mut all = ExtraArguments::default();
        for block in blocks {
            let commands = block.get("commands");
            let names = commands.and_then(Value::as_items).unwrap_or_default();
            if names.iter().any(|name| name.as_str() == Some(command)) {
                all.add_block(block, find_file);
            } else if let Some(why) = commands.and_then(Value::unknown_reason) {
                all.set_unknown(&why);
            }
        }
        all
    }

    /// Whether the two give the variables the same values.
    pub(crate) fn has_same_variables(&self, other: &ExtraArguments) -> bool {
        self.variables == other.variables
            && self.unknown_variables == other.unknown_variables
            && self.missing_files == other.missing_files
            && self.variables_in_environment().eq(other.variables_in_environment())
    }

    pub(crate) fn sets_variables(&self) -> bool {
        !self.has_same_variables(&ExtraArguments::default())
    }

    fn variables_in_environment(&self) -> impl Iterator<Item = (&String, &Option<String>)> {
        self.environment.iter().filter(|(name, _)| name.starts_with("TF_VAR_"))
    }

    /// Returns the object for `Overlay::unknown_flags`.
    pub(crate) fn unknown_flags(&self, at: Span) -> Value {
        if let Some(why) = &self.why_unknown {
            return Value::unknown(why.as_str(), at);
        }
        let in_environment = self.environment.iter().filter(|(_, value)| value.is_none());
        let in_environment = in_environment.filter_map(|(name, _)| name.strip_prefix("TF_VAR_"));
        let names = self.unknown_variables.iter().map(String::as_str).chain(in_environment);
        let entries = names.map(|name| {
            let why =
                format!("`extra_arguments` sets `var.{name}` to what is unknown or sensitive");
            Entry::at(name, Value::unknown(why, at), at)
        });
        Value::object(entries.collect(), self.is_environment_open, at)
    }

    fn add_block(&mut self, block: &Value, find_file: FindFile) {
        let mut words = self.list(block, "arguments").into_iter();
        while let Some(word) = words.next() {
            let known = word.known_prefix();
            let option = known.trim_start_matches('-');
            let is_whole = word.as_str().is_some();
            if is_whole && matches!(option, "var" | "var-file") {
                let Some(value) = words.next() else { break };
                self.add_flag(option, &value, 0, find_file);
            } else if let Some((name @ ("var" | "var-file"), value)) = option.split_once('=') {
                self.add_flag(name, &word, known.len() - value.len(), find_file);
            } else if is_whole && !word.sensitive {
                self.other_words.push(known.into());
            } else if !is_whole && !option.contains('=') {
                self.set_unknown(&word.unknown_reason().unwrap_or_default());
            }
        }

        for file in self.list(block, "required_var_files") {
            self.add_flag("var-file", &file, 0, find_file);
        }
        for file in self.list(block, "optional_var_files") {
            if file.as_str().is_none_or(|path| find_file(path.as_ref()).1) {
                self.add_flag("var-file", &file, 0, find_file);
            }
        }
        if let Some(variables) = block.get("env_vars").filter(|value| !value.is_null()) {
            self.add_environment(variables);
        }
    }

    /// The flag's value is what `word` has from `start` on.
    fn add_flag(&mut self, option: &str, word: &Value, start: usize, find_file: FindFile) {
        let known = &word.known_prefix()[start..];
        match (option, known.split_once('=')) {
            ("var", Some((name, text))) if word.as_str().is_some() && !word.sensitive => {
                self.variables
                    .push(VariableArgument::Value { name: name.into(), text: text.into() });
            }
            ("var", Some((name, _))) => self.unknown_variables.push(name.into()),
            ("var-file", _) if word.as_str().is_some() => match find_file(known.as_ref()) {
                (path, true) => self.variables.push(VariableArgument::File(path)),
                (path, false) => {
                    self.set_unknown("a variable file that it names does not exist");
                    self.missing_files.push(path);
                }
            },
            _ => self.set_unknown(&word.unknown_reason().unwrap_or_else(|| "it has no `=`".into())),
        }
    }

    fn add_environment(&mut self, variables: &Value) {
        let known = variables.as_object();
        self.is_environment_open |= known.is_none_or(|known| known.is_open);
        for Entry { key, value, .. } in known.iter().flat_map(|known| known.entries()) {
            let is_shown = !variables.sensitive && !value.sensitive;
            let text = value.as_str().filter(|_| is_shown).map(String::from);
            self.environment.insert(key.to_string(), text);
        }
    }

    fn list(&mut self, block: &Value, name: &str) -> Vec<Value> {
        let Some(list) = block.get(name) else { return Vec::new() };
        if list.is_unknown() {
            self.set_unknown(&list.unknown_reason().unwrap_or_default());
        }
        let items = list.as_items().unwrap_or_default().iter();
        items.map(|item| item.clone().sensitive_if(list.sensitive)).collect()
    }

    fn set_unknown(&mut self, why: &str) {
        self.why_unknown
            .get_or_insert_with(|| format!("`extra_arguments` may set any variable: {why}"));
    }
}
