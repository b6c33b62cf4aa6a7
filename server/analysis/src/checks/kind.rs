//! `unknown-kind`, `removed-api` and `crd-order`: the cluster cannot take this kind.

use kubetf_kubernetes::{FieldPath, Gvk, deprecation};
use kubetf_provider::{Family, typed};
use smol_str::SmolStr;

use crate::finding::{Code, Finding};
use crate::kinds::{Resolution, Trouble};
use crate::object::Object;
use crate::proposed_fix::{Action, ProposedFix};

pub(super) fn check(object: &Object, resolution: &Resolution) -> Option<Finding> {
    let gvk = object.gvk()?;
    match resolution.trouble.as_ref()? {
        Trouble::Unseen(_) => None,
        Trouble::UnknownKind { nearest, elsewhere } => {
            Some(unknown(object, gvk, nearest.as_ref(), elsewhere.as_ref()))
        }
        Trouble::Unserved { served } => Some(unserved(object, gvk, served.first())),
        Trouble::DefinedHere(definer) => {
            let message = format!(
                "plan fails: kubernetes_manifest needs the CRD of {} to be live already, and `depends_on` does not help; \
                 apply `{definer}` first with -target, or use kubectl_manifest",
                gvk.kind
            );
            Some(object.finding_at(Code::CrdOrder, &FieldPath::from_dotted("kind"), message))
        }
    }
}

fn change(field: &str, to: &str) -> ProposedFix {
    ProposedFix::new(
        format!("Change `{field}` to \"{to}\""),
        Action::SetField(FieldPath::from_dotted(field), to.into()),
    )
}

fn unknown(
    object: &Object,
    gvk: &Gvk,
    nearest: Option<&SmolStr>,
    elsewhere: Option<&SmolStr>,
) -> Finding {
    let (advice, remedy) = match (nearest, elsewhere) {
        (_, Some(api_version)) => {
            (format!("it is in {api_version}"), Some(change("apiVersion", api_version)))
        }
        (Some(kind), _) => (format!("did you mean {kind}?"), Some(change("kind", kind))),
        _ if gvk.kind.ends_with("List") => {
            ("a resource holds one object, so use `for_each` over the items".to_owned(), None)
        }
        _ => ("is its CRD installed?".to_owned(), None),
    };
    let message = format!("{} has no kind {}; {advice}", gvk.api_version(), gvk.kind);
    object
        .finding_at(Code::UnknownKind, &FieldPath::from_dotted("kind"), message)
        .with_fixes(remedy)
}

fn unserved(object: &Object, gvk: &Gvk, served: Option<&SmolStr>) -> Finding {
    let retirement = deprecation::lookup(gvk);
    let fact = match retirement.and_then(|api| api.removed_in) {
        Some(minor) => {
            format!("{} {} is not served since Kubernetes 1.{minor}", gvk.api_version(), gvk.kind)
        }
        None => format!("{} is not served as {}", gvk.kind, gvk.api_version()),
    };
    let note =
        retirement.and_then(|api| api.note).map(|note| format!(" ({note})")).unwrap_or_default();
    if object.desired.family == Family::Typed {
        let resource_type = &object.address().resource_type;
        let successor = typed::successor(resource_type);
        let advice = successor.map(|name| format!("; use {name}")).unwrap_or_default();
        let finding = object.finding(
            Code::RemovedApi,
            format!("{resource_type} fails at apply: {fact}{advice}{note}"),
        );
        return finding.with_fixes(successor.map(super::deprecated::migration));
    }
    let advice = served.map(|version| format!("; use {version}")).unwrap_or_default();
    let finding = object.finding_at(
        Code::RemovedApi,
        &FieldPath::from_dotted("apiVersion"),
        format!("{fact}{advice}{note}"),
    );
    finding.with_fixes(served.map(|version| super::deprecated::version_change(object, version)))
}
