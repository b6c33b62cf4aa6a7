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
    use crate::fixture::samples::LOGIN;
    use crate::fixture::{check, listing};

    #[test]
    fn a_warning_quotes_no_secret() {
        let answer = "login: {warnings: ['aHVudGVyMmh1bnRlcjI= is old']}";
        let analysis = check(&format!("{LOGIN}\n#- dry-run\n{answer}"));
        let message = "the API server warns of Secret default/login: (sensitive) is old";
        assert_eq!(listing(&analysis), [format!("main.tf:1 server-warning {message}")]);
    }
}
