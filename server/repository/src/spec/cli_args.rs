//! The options that Terraform takes from `TF_CLI_ARGS` and `TF_CLI_ARGS_plan`. They come before
//! kubetf's own.

use std::path::Path;

use kubetf_hcl::files::join;
use kubetf_hcl::host::VariableArgument;

/// These options may have their value in the next word.
const OPTIONS_WITH_VALUE: [&str; 8] =
    ["target", "target-file", "exclude", "exclude-file", "replace", "invoke", "var", "var-file"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CliArgs {
    pub variables: Vec<VariableArgument>,
    /// The options that decide what is planned, each as one word such as `-target=a.b`.
    pub options: Vec<String>,
}

impl CliArgs {
    pub(super) fn of_process(working_folder: &Path) -> CliArgs {
        let lines = ["TF_CLI_ARGS", "TF_CLI_ARGS_plan"].map(variable);
        CliArgs::parse(&lines.join(" "), working_folder)
    }

    /// Someone who only ever runs `terraform apply` may give the variables to that alone. No plan
    /// sees them, so kubetf passes them as its own.
    pub(super) fn variables_of_apply_alone(working_folder: &Path) -> Vec<VariableArgument> {
        if !CliArgs::parse(&variable("TF_CLI_ARGS_plan"), working_folder).variables.is_empty() {
            return Vec::new();
        }
        CliArgs::parse(&variable("TF_CLI_ARGS_apply"), working_folder).variables
    }

    /// A line that cannot be split into words counts as empty, since Terraform will refuse it.
    fn parse(line: &str, working_folder: &Path) -> CliArgs {
        CliArgs::of_words(shlex::split(line).unwrap_or_default(), working_folder)
    }

    pub fn of_words(words: Vec<String>, working_folder: &Path) -> CliArgs {
        let mut parsed = CliArgs::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let option = word.trim_start_matches('-');
            let (name, attached_value) = match option.split_once('=') {
                Some((name, value)) => (name, Some(value.to_owned())),
                None => (option, None),
            };
            if matches!(name, "destroy" | "refresh" | "refresh-only") {
                parsed.options.push(format!("-{option}"));
            } else if OPTIONS_WITH_VALUE.contains(&name) {
                let value = attached_value.or_else(|| words.next()).unwrap_or_default();
                parsed.add(name, &value, working_folder);
            }
        }
        parsed
    }

    fn add(&mut self, option: &str, value: &str, working_folder: &Path) {
        match option {
            "var" => {
                let (name, text) = value.split_once('=').unwrap_or_default();
                self.variables
                    .push(VariableArgument::Value { name: name.into(), text: text.into() });
            }
            "var-file" => self.variables.push(VariableArgument::File(join(working_folder, value))),
            _ => self.options.push(format!("-{option}={value}")),
        }
    }
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_spelling_of_an_option() {
        let line =
            r#"-lock=false --var-file env/a.tfvars -var='b=c d' -target 'a.b["x"]' -destroy"#;
        let variables = vec![
            VariableArgument::File("/project/env/a.tfvars".into()),
            VariableArgument::Value { name: "b".into(), text: "c d".into() },
        ];
        let options = vec![r#"-target=a.b["x"]"#.into(), "-destroy".into()];
        assert_eq!(CliArgs::parse(line, Path::new("/project")), CliArgs { variables, options });
    }
}
