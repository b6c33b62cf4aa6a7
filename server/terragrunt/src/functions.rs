//! Terragrunt's own functions. Those that would run a program or ask a cloud give an unknown.

use std::path::{Path, PathBuf};

use kubetf_hcl::files::{join, relative};
use kubetf_hcl::functions::ValueError;
use kubetf_hcl::value::ListKind;
use kubetf_hcl::{ExpressionEvaluator, Span, Value};

use crate::UNIT_FILE;
use crate::config::config_file;
use crate::scope::FileScope;

type CallResult = Result<Value, ValueError>;
type Function = fn(&mut Call<'_, '_>) -> CallResult;

struct Call<'a, 'e> {
    scope: &'a FileScope<'a>,
    name: &'a str,
    arguments: &'a [Value],
    at: Span,
    cx: &'a mut ExpressionEvaluator<'e>,
}

/// Returns `None` if Terragrunt has no function of this name.
pub(crate) fn call(
    scope: &FileScope<'_>,
    name: &str,
    arguments: &[Value],
    at: Span,
    cx: &mut ExpressionEvaluator<'_>,
) -> Option<CallResult> {
    let function = find(name)?;
    let mut call = Call { scope, name, arguments, at, cx };
    // Every function takes a path or a name first, if it takes anything.
    let result = match arguments.first().and_then(Value::unknown_reason) {
        Some(reason) => Ok(Value::unknown(reason, at)),
        None => function(&mut call),
    };
    let is_sensitive = arguments.first().is_some_and(|first| first.sensitive);
    Some(result.map(|value| value.sensitive_if(is_sensitive)))
}

/// Mirrors `createTerragruntEvalContext`.
fn find(name: &str) -> Option<Function> {
    Some(match name {
        "find_in_parent_folders" => find_in_parent_folders,
        "get_terragrunt_dir" => |call| Ok(call.path(call.folder())),
        "get_original_terragrunt_dir" => |call| Ok(call.path(call.scope.loader.unit)),
        "get_parent_terragrunt_dir" => |call| call.with_included(|included, _| included.into()),
        "path_relative_to_include" => {
            |call| call.with_included(|included, own| relative(included, own).into())
        }
        "path_relative_from_include" => {
            |call| call.with_included(|included, own| relative(own, included).into())
        }
        "get_repo_root" => |call| call.with_git_root(|root, _| root.into()),
        "get_path_from_repo_root" => {
            |call| call.with_git_root(|root, own| relative(root, own).into())
        }
        "get_path_to_repo_root" => {
            |call| call.with_git_root(|root, own| relative(own, root).into())
        }
        "read_terragrunt_config" => read_terragrunt_config,
        "read_tfvars_file" => read_tfvars_file,
        "mark_as_read" => |call| Ok(Value::string(call.text()?, call.at)),
        "get_env" => get_env,
        "get_platform" => {
            |call| Ok(Value::string(std::env::consts::OS.replace("macos", "darwin"), call.at))
        }
        "get_terragrunt_source_cli_flag" => |call| {
            let flag = call.scope.loader.environment.variable("TG_SOURCE");
            Ok(flag.unwrap_or_else(|| Value::string("", call.at)))
        },
        "get_terraform_commands_that_need_vars" => {
            |call| call.words("apply console destroy import plan push refresh")
        }
        "get_terraform_commands_that_need_locking" => {
            |call| call.words("apply destroy import plan refresh taint untaint")
        }
        "get_terraform_commands_that_need_input" => {
            |call| call.words("apply import init plan refresh")
        }
        "get_terraform_commands_that_need_parallelism" => |call| call.words("apply plan destroy"),
        "get_terraform_command" | "get_terraform_cli_args" => |call| {
            Ok(Value::unknown(format!("`{}` differs between plan and apply", call.name), call.at))
        },
        "sops_decrypt_file" => sops_decrypt_file,
        "run_cmd"
        | "get_aws_account_alias"
        | "get_aws_account_id"
        | "get_aws_caller_identity_arn"
        | "get_aws_caller_identity_user_id" => |call| Ok(call.never_run()),
        _ => return None,
    })
}

impl Call<'_, '_> {
    fn folder(&self) -> &Path {
        self.scope.config.folder()
    }

    /// Returns the first argument.
    fn text(&self) -> Result<&str, ValueError> {
        let text = self.arguments.first().and_then(Value::as_str);
        text.ok_or_else(|| ValueError::Invalid(format!("`{}` needs a string", self.name)))
    }

    fn path(&self, path: &Path) -> Value {
        Value::string(path.to_string_lossy().replace('\\', "/"), self.at)
    }

    fn words(&self, words: &str) -> CallResult {
        let items = words.split(' ').map(|word| Value::string(word, self.at));
        Ok(Value::list(ListKind::List, items, self.at))
    }

    fn never_run(&self) -> Value {
        Value::unknown(format!("it comes from `{}`, which kubetf never runs", self.name), self.at)
    }

    /// Makes a path of the included file's folder and the configuration's own. Mirrors
    /// `getSelectedIncludeBlock`.
    fn with_included(&self, make: fn(&Path, &Path) -> PathBuf) -> CallResult {
        let own = self.folder();
        let include = match self.scope.config.includes.as_slice() {
            _ if self.scope.is_included() => {
                return Ok(self.path(&make(self.scope.file.folder(), own)));
            }
            [] => return Ok(self.path(&make(own, own))),
            [only] => only,
            several => {
                let name = self.text()?;
                let named = several.iter().find(|include| include.name == name);
                named.ok_or_else(|| ValueError::Invalid("no `include` has this name".into()))?
            }
        };
        Ok(match &include.file {
            Ok(file) => self.path(&make(file.folder(), own)),
            Err(why) => Value::unknown(why.as_str(), self.at),
        })
    }

    /// Makes a path of the repository's top folder and the configuration's own.
    fn with_git_root(&self, make: fn(&Path, &Path) -> PathBuf) -> CallResult {
        Ok(match self.scope.loader.environment.git_root(self.folder()) {
            Some(root) => self.path(&make(&root, self.folder())),
            None => Value::unknown(format!("`{}` needs a Git repository", self.name), self.at),
        })
    }
}

fn find_in_parent_folders(call: &mut Call<'_, '_>) -> CallResult {
    let name = match call.arguments.first() {
        Some(name) if name.as_str() != Some("") => call.text()?,
        _ => UNIT_FILE,
    };
    // Go joins even an absolute path to the folder.
    let candidates = call.folder().ancestors().skip(1);
    let mut candidates = candidates.map(|folder| join(folder, name.trim_start_matches('/')));
    if let Some(found) = candidates.find(|path| call.scope.loader.environment.exists(path)) {
        return Ok(call.path(&found));
    }
    if let Some(fallback) = call.arguments.get(1) {
        return Ok(fallback.clone());
    }
    let is_sensitive = call.arguments.first().is_some_and(|name| name.sensitive);
    let name = if is_sensitive { "this file".to_owned() } else { format!("`{name}`") };
    let folder = call.folder().file_name().unwrap_or_default().display();
    let message = format!("no folder above `{folder}` has {name}");
    Err(ValueError::Syntax { span: call.at, message })
}

fn read_terragrunt_config(call: &mut Call<'_, '_>) -> CallResult {
    let loader = call.scope.loader;
    let path = config_file(join(call.folder(), call.text()?), loader);
    match call.arguments.get(1) {
        Some(default) if !loader.environment.exists(&path) => Ok(default.clone()),
        _ => loader.read_config(&path, call.at, call.cx),
    }
}

/// Gives JSON that remembers its values, so that `jsondecode` keeps their origins.
fn read_tfvars_file(call: &mut Call<'_, '_>) -> CallResult {
    let loader = call.scope.loader;
    let path = join(call.folder(), call.text()?);
    let variables = match loader.parse(&path, call.cx) {
        Ok(syntax) => loader.attributes(syntax, call.at, call.cx),
        Err(unread) => return unread.into_value(call.at),
    };
    Ok(call.cx.call("jsonencode", vec![variables], call.at, call.scope))
}

fn get_env(call: &mut Call<'_, '_>) -> CallResult {
    let environment = call.scope.loader.environment;
    if !environment.is_trusted() {
        let reason = "`get_env` is not evaluated until you trust this folder: run `kubetf trust`";
        return Ok(Value::unknown(reason, call.at));
    }
    let name = call.text()?;
    match (environment.variable(name), call.arguments.get(1)) {
        (Some(value), _) => Ok(value),
        (None, Some(default)) => {
            Ok(call.cx.call("tostring", vec![default.clone()], call.at, call.scope))
        }
        (None, None) => Err(ValueError::Invalid(format!("the environment has no {name}"))),
    }
}

/// The file is read but not decrypted, so that a change to it puts a plan out of date.
fn sops_decrypt_file(call: &mut Call<'_, '_>) -> CallResult {
    let path = join(call.folder(), call.text()?);
    if let Ok(bytes) = call.scope.loader.environment.files().read_data(&path) {
        call.cx.sources.add_text(&path, String::from_utf8_lossy(&bytes).into());
    }
    Ok(call.never_run())
}
