//! Reports `perpetual-diff` where a token Secret is created before its ServiceAccount. The token
//! controller deletes such a Secret at once.

use kubetf_finding::Code;
use kubetf_kubernetes::{Field, Gvk, ObjectRef};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, secret: &Object) {
    let Some(own) = secret.certain_ref().filter(|own| own.gvk.is("", "Secret")) else { return };
    let body = Field::root(&secret.prepared.object);
    let annotation = body.get("metadata.annotations").key("kubernetes.io/service-account.name");
    let is_token = body.key("type").is("kubernetes.io/service-account-token");
    let Some(name) = annotation.text().filter(|_| is_token) else { return };

    let gvk = Gvk::new("v1", "ServiceAccount");
    let wanted = ObjectRef { gvk, namespace: own.namespace.clone(), name: name.into() };
    let Some(account) = cx.creator_of(&wanted, secret) else { return };
    if !account.is_created() || !cx.evaluation().depends_on(account.address(), secret.address()) {
        return;
    }
    let message = format!(
        "`{}` refers to this token, so the token is created first, and the cluster deletes a token \
         whose account does not exist: let the token refer to the account instead",
        account.address()
    );
    let mut finding = secret.finding_at(Code::PerpetualDiff, &annotation.path(), message);
    finding.related.push((account.header(), "the account".into()));
    cx.report(finding);
}
