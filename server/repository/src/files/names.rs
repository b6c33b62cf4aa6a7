//! Tells Terraform's and Terragrunt's own files by their names.

use std::path::Path;

/// Whether the file is one of those that make up a module, such as `main.tf`.
pub fn is_module_file(path: &Path) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(kubetf_hcl::is_configuration_file)
}

pub fn is_variable_file(path: &Path) -> bool {
    path.to_string_lossy().trim_end_matches(".json").ends_with(".tfvars")
}

/// Whether the file may be one of Terragrunt's. A file that is included can have any name, but
/// nearly always ends in `.hcl`.
pub fn is_terragrunt_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "hcl")
        && !path.ends_with(".terraform.lock.hcl")
}
