//! Reports `unawaited` where an expression reads a key of the live object that is neither
//! configured nor waited for.

use std::sync::Arc;

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_kubernetes::{Json, Step};

use crate::check::CheckContext;
use crate::object::Object;
use crate::object_reads::ObjectRead;

pub(super) fn check(cx: &CheckContext<'_>, objects: &[Arc<Object>]) {
    let Some(first) = objects.first() else { return };
    // The user cannot add a wait to a downloaded module.
    if first.instance().remote_call.is_some() {
        return;
    }
    for read in cx.reads_of(first) {
        // One finding is enough, since one wait serves all instances.
        if let Some(finding) = objects.iter().find_map(|object| unawaited(object, read)) {
            cx.report(finding);
        }
    }
}

fn unawaited(object: &Object, read: &ObjectRead) -> Option<Finding> {
    let kind = object.api_resource.as_ref()?;
    let path = &read.path;
    let parent = path.parent()?;
    // An unset field that the schema declares reads as null, but an absent key of a map is an
    // error.
    let is_map_key =
        matches!(path.0.last()?, Step::Key(_)) && kind.schema.at(&parent)?.additional().is_some();
    let body = &object.prepared.object;
    let may_be_configured = match body.at(&parent) {
        Some(Json::Map(map)) => map.open || body.at(path).is_some(),
        Some(Json::Unknown) => true,
        _ => !body.get("metadata")?.is_known(),
    };
    if !is_map_key || may_be_configured {
        return None;
    }

    let field = object.desired.missing_wait_field(path, kind)?;
    let message = format!(
        "`{field}` is neither configured nor waited for, so this fails with \"Invalid index\" if \
         apply ends before something sets it"
    );
    let fix = ProposedFix::new(format!("Wait for `{field}`"), Action::AddWaitField(field));
    let finding = object.finding_on(Code::Unawaited, read.span, message).with_fix(fix);
    Some(Finding { path: Some(path.clone()), ..finding })
}

#[cfg(test)]
mod tests {
    use crate::fixture::samples::service;
    use crate::fixture::{check, listing};

    #[test]
    fn reading_a_key_that_nothing_promises() {
        let output = |read: &str| format!("\noutput \"a\" {{\n value = {read}\n}}");
        let read = r#"kubernetes_manifest.web.object.metadata.annotations["ready"]"#;
        check(&(service("") + &output(&format!("{read} # expect: unawaited"))));
        let quiet = [
            service("") + &output(&format!("try({read}, null)")),
            service("") + &output("kubernetes_manifest.web.object.spec.clusterIP"),
            service("wait {\n fields = { \"metadata.annotations[\\\"ready\\\"]\" = \"*\" }\n}")
                + &output(read),
        ];
        for text in quiet {
            assert_eq!(listing(&check(&text)), [""; 0]);
        }
    }
}
