//! Asks the API server what it would make of a request. This is the only place that sends it
//! anything but a GET.
//!
//! The request is not built with kube, which refuses a long field manager by itself. The provider
//! would send it, so the server's rejection is what the user needs to see.

use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, WARNING};
use http::{HeaderValue, Request};
use kubetf_kubernetes::Json;
use kubetf_kubernetes::snapshot::{DryRunOutcome, DryRunRequest, DryRunResponse, RequestVerb};

use crate::api_client::ApiClient;
use crate::error::RequestError;
use crate::paths::{collection_path, escape, object_path};
use crate::transport::{JSON, read_body};

/// This is longer than the ten seconds that an admission webhook gets by default.
const TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) async fn send(
    api: &ApiClient,
    plural: &str,
    dry_run: &DryRunRequest,
) -> Result<DryRunResponse, RequestError> {
    let (head, body) = api.send(&http_request(plural, dry_run)?, TIMEOUT).await?.into_parts();
    let bytes = read_body(body).await?;
    let body: Json = serde_json::from_slice(&bytes)
        .map_err(|_| RequestError::from_response(head.status, &bytes))?;

    let outcome = if head.status.is_success() {
        DryRunOutcome::Accepted(body)
    } else {
        DryRunOutcome::Rejected(head.status.as_u16(), body)
    };
    let warnings = head.headers.get_all(WARNING).iter().filter_map(parse_warning).collect();
    Ok(DryRunResponse { outcome, warnings })
}

fn http_request(plural: &str, dry_run: &DryRunRequest) -> Result<Request<Vec<u8>>, RequestError> {
    let target = &dry_run.target;
    // Every name is escaped, so none can push `dryRun` out of the query.
    let query = format!("dryRun=All&fieldManager={}", escape(&dry_run.field_manager));
    let request = match dry_run.verb {
        RequestVerb::Apply => {
            Request::patch(format!("{}?{query}&force=true", object_path(target, plural)))
                .header(CONTENT_TYPE, "application/apply-patch+yaml")
        }
        RequestVerb::MergePatch => {
            Request::patch(format!("{}?{query}", object_path(target, plural)))
                .header(CONTENT_TYPE, "application/merge-patch+json")
        }
        RequestVerb::Create => {
            let namespace = target.namespace.as_deref();
            let path = collection_path(&target.gvk.api_version(), plural, namespace);
            Request::post(format!("{path}?{query}")).header(CONTENT_TYPE, JSON)
        }
    };
    let body = serde_json::to_vec(&dry_run.body)?;
    request.header(ACCEPT, JSON).body(body).map_err(|_| RequestError::Malformed)
}

/// Takes the text out of a header of the form `299 - "text"`.
fn parse_warning(header: &HeaderValue) -> Option<String> {
    let header = String::from_utf8_lossy(header.as_bytes());
    let (_agent, quoted) = header.strip_prefix("299 ")?.split_once(' ')?;
    serde_json::from_str(quoted).ok()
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
        for verb in [RequestVerb::Apply, RequestVerb::Create, RequestVerb::MergePatch] {
            let run = DryRunRequest {
                id: 1,
                target: target.clone(),
                verb,
                field_manager: odd.into(),
                body: Json::Null,
            };
            let request = http_request("configmaps", &run).unwrap();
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
        assert_eq!(parse_warning(&header).as_deref(), Some(r#"unknown field "spéc""#));
    }
}
