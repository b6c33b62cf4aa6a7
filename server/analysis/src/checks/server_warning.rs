//! Reports `server-warning` for each warning that the API server gives in a dry run.

use kubetf_finding::Code;
use kubetf_kubernetes::api_status;

use crate::check::{CheckContext, DryRun};
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object, dry_run: &DryRun<'_>) {
    for text in &dry_run.response.warnings {
        let warning =
            api_status::parse_warning(text, dry_run.sent, &|text| object.secrets().redact(text));
        let server_message = &warning.message;
        // The schema's check reports these, and can place them.
        if server_message.starts_with("unknown field") {
            continue;
        }
        cx.report(match &warning.path {
            Some(path) => {
                let message = format!("the API server warns of `{path}`: {server_message}");
                object.finding_at(Code::ServerWarning, path, message)
            }
            None => {
                let message =
                    format!("the API server warns of {}: {server_message}", object.label());
                object.finding(Code::ServerWarning, message)
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use kubetf_finding::Code;

    use crate::fixture::samples::LOGIN;
    use crate::fixture::{check, check_absent, listing};

    #[test]
    fn a_deprecation_in_a_downloaded_module_is_left_to_its_author() {
        let text = r#"
module "m" { source = "acme/m/kubernetes" }
#- .terraform/modules/modules.json
{ "Modules": [{ "Key": "m", "Dir": ".terraform/modules/m" }] }
#- .terraform/modules/m/main.tf
resource "kubernetes_namespace" "shop" {
  metadata { name = "shop" }
}
#- dry-run
shop: {warnings: [WARNING]}"#;
        check_absent(Code::ServerWarning, &text.replace("WARNING", "v1 Namespace is deprecated"));
        let other = check(&text.replace("WARNING", "it is slow"));
        assert_eq!(other.findings[0].code, Code::ServerWarning);
    }

    #[test]
    fn a_warning_quotes_no_secret() {
        let answer = "login: {warnings: ['aHVudGVyMmh1bnRlcjI= is old']}";
        let analysis = check(&format!("{LOGIN}\n#- dry-run\n{answer}"));
        let message = "the API server warns of Secret default/login: (sensitive) is old";
        assert_eq!(listing(&analysis), [format!("main.tf:1 server-warning {message}")]);
    }
}
