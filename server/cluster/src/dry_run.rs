//! Asks the API server what it would make of a request. This is the only place that sends anything
//! but a GET.

use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, WARNING};
use http::{HeaderValue, Method, Request};
use kubetf_kubernetes::Node;
use kubetf_kubernetes::snapshot::{DryRun, Outcome, Verb, Verdict};

use crate::api::{self, Api, JSON};
use crate::collection::{Query, escape};
use crate::failure::Failure;

/// Longer than the ten seconds that an admission webhook gets by default.
const PATIENCE: Duration = Duration::from_secs(15);

pub(crate) async fn send(api: &Api, collection: &Query, run: &DryRun) -> Result<Verdict, Failure> {
    let (head, body) = api.send(&request(collection, run)?, PATIENCE).await?.into_parts();
    let bytes = api::read(body).await?;
    let answer: Node =
        serde_json::from_slice(&bytes).map_err(|_| api::refusal(head.status, &bytes))?;
    let outcome = if head.status.is_success() {
        Outcome::Accepted(answer)
    } else {
        Outcome::Refused(head.status.as_u16(), answer)
    };
    Ok(Verdict {
        outcome,
        warnings: head.headers.get_all(WARNING).iter().filter_map(warning).collect(),
    })
}

fn request(collection: &Query, run: &DryRun) -> Result<Request<Vec<u8>>, Failure> {
    let object = collection.path_of(&run.target);
    let (method, path, content_type, force) = match run.verb {
        Verb::Apply => (Method::PATCH, object, "application/apply-patch+yaml", "&force=true"),
        Verb::MergePatch => (Method::PATCH, object, "application/merge-patch+json", ""),
        Verb::Create => (Method::POST, collection.path(), JSON, ""),
    };
    // Names are escaped, so none can push `dryRun` out of the query.
    let url = format!("{path}?dryRun=All&fieldManager={}{force}", escape(&run.field_manager));
    let request = Request::builder()
        .method(method)
        .uri(url)
        .header(CONTENT_TYPE, content_type)
        .header(ACCEPT, JSON);
    request.body(serde_json::to_vec(&run.body)?).map_err(|_| Failure::Malformed)
}

/// The text of `299 - "text"`.
fn warning(header: &HeaderValue) -> Option<String> {
    let header = String::from_utf8_lossy(header.as_bytes());
    serde_json::from_str(header.strip_prefix("299 ")?.split_once(' ')?.1).ok()
}

#[cfg(test)]
mod tests {
    use kubetf_kubernetes::{Gvk, ObjectRef};

    use super::*;

    #[test]
    fn no_name_makes_a_real_request() {
        let odd = "a/../b?dryRun=#&x";
        let target = ObjectRef {
            gvk: Gvk::new("v1", "ConfigMap"),
            namespace: Some(odd.into()),
            name: odd.into(),
        };
        for verb in [Verb::Apply, Verb::Create, Verb::MergePatch] {
            let run = DryRun {
                id: 1,
                target: target.clone(),
                verb,
                field_manager: odd.into(),
                body: Node::Null,
            };
            let request = request(&Query::new("v1", "configmaps", Some(odd)), &run).unwrap();
            let query = request.uri().query().unwrap();
            assert_eq!(
                query.split('&').filter(|pair| pair.starts_with("dryRun")).collect::<Vec<_>>(),
                ["dryRun=All"]
            );
            assert!(!request.uri().path().contains("/../"));
        }
    }

    #[test]
    fn a_warning_loses_its_quoting() {
        let header =
            HeaderValue::from_bytes(r#"299 - "unknown field \"spéc\"""#.as_bytes()).unwrap();
        assert_eq!(warning(&header).as_deref(), Some(r#"unknown field "spéc""#));
    }
}
