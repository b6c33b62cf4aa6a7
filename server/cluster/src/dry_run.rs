//! Asks the API server what it would make of a request. This is the only place that sends anything
//! but a GET.

use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, WARNING};
use http::{HeaderValue, Method, Request};
use kubetf_kubernetes::Json;
use kubetf_kubernetes::snapshot::{DryRunOutcome, DryRunRequest, DryRunResponse, RequestVerb};

use crate::api_client::{self, ApiClient, JSON};
use crate::error::RequestError;
use crate::list_watch::{ListWatch, escape};

/// Longer than the ten seconds that an admission webhook gets by default.
const TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) async fn send(
    api: &ApiClient,
    collection: &ListWatch,
    run: &DryRunRequest,
) -> Result<DryRunResponse, RequestError> {
    let (head, body) = api.send(&request(collection, run)?, TIMEOUT).await?.into_parts();
    let bytes = api_client::read_body(body).await?;
    let answer: Json = serde_json::from_slice(&bytes)
        .map_err(|_| api_client::status_error(head.status, &bytes))?;
    let outcome = if head.status.is_success() {
        DryRunOutcome::Accepted(answer)
    } else {
        DryRunOutcome::Rejected(head.status.as_u16(), answer)
    };
    Ok(DryRunResponse {
        outcome,
        warnings: head.headers.get_all(WARNING).iter().filter_map(parse_warning).collect(),
    })
}

fn request(collection: &ListWatch, run: &DryRunRequest) -> Result<Request<Vec<u8>>, RequestError> {
    let object = collection.object_path(&run.target);
    let (method, path, content_type, force) = match run.verb {
        RequestVerb::Apply => {
            (Method::PATCH, object, "application/apply-patch+yaml", "&force=true")
        }
        RequestVerb::MergePatch => (Method::PATCH, object, "application/merge-patch+json", ""),
        RequestVerb::Create => (Method::POST, collection.path(), JSON, ""),
    };
    // Names are escaped, so none can push `dryRun` out of the query.
    let url = format!("{path}?dryRun=All&fieldManager={}{force}", escape(&run.field_manager));
    let request = Request::builder()
        .method(method)
        .uri(url)
        .header(CONTENT_TYPE, content_type)
        .header(ACCEPT, JSON);
    request.body(serde_json::to_vec(&run.body)?).map_err(|_| RequestError::Malformed)
}

/// The text of `299 - "text"`.
fn parse_warning(header: &HeaderValue) -> Option<String> {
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
        for verb in [RequestVerb::Apply, RequestVerb::Create, RequestVerb::MergePatch] {
            let run = DryRunRequest {
                id: 1,
                target: target.clone(),
                verb,
                field_manager: odd.into(),
                body: Json::Null,
            };
            let request = request(&ListWatch::new("v1", "configmaps", Some(odd)), &run).unwrap();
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
