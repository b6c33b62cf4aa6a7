//! Tells the kinds that the API server stores itself from those of an aggregated API.
//!
//! The API server passes a request for an aggregated API to another server, which is free to ignore
//! `dryRun`. OpenShift's does so for a ProjectRequest, and creates the project. So a dry run is
//! sent only with proof that the API server handles it itself.

use std::collections::BTreeMap;

use http::StatusCode;
use kubetf_kubernetes::Gvk;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::api_client::ApiClient;
use crate::error::RequestError;
use crate::list_watch::METADATA;
use crate::paths::{escape, openapi_path};
use crate::transport::JSON;

/// Testing for the suffix `.k8s.io` would not do, since `metrics.k8s.io` is aggregated.
const BUILT_IN_GROUPS: [&str; 23] = [
    "",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "apps",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "extensions",
    "flowcontrol.apiserver.k8s.io",
    "internal.apiserver.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

/// The title that the API server gives the OpenAPI documents that it builds from CRDs.
const CRD_DOCUMENT_TITLE: &str = "Kubernetes CRD Swagger";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ServedBy {
    ApiServer,
    AggregatedApi,
    /// The user may not read anything that would tell.
    Unknown,
}

/// Asks the surest source that the user may read: the APIService, else the CRD, else the OpenAPI
/// document.
pub(crate) async fn served_by(
    api: &ApiClient,
    gvk: &Gvk,
    plural: &str,
) -> Result<ServedBy, RequestError> {
    if BUILT_IN_GROUPS.contains(&gvk.group.as_str()) {
        return Ok(ServedBy::ApiServer);
    }
    let group = escape(&gvk.group);

    let version = escape(&gvk.version);
    let path = format!("/apis/apiregistration.k8s.io/v1/apiservices/{version}.{group}");
    match api.get(&path, JSON).await {
        Ok(api_service) => return from_api_service(&api_service),
        Err(error) if error.is_refusal() => {}
        Err(error) => return Err(error),
    }

    let plural = escape(plural);
    let path = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{plural}.{group}");
    match api.get(&path, METADATA).await {
        Ok(_) => return Ok(ServedBy::ApiServer),
        Err(error) if error.has_status(StatusCode::NOT_FOUND) => {
            return Ok(ServedBy::AggregatedApi);
        }
        Err(error) if error.is_refusal() => {}
        Err(error) => return Err(error),
    }

    match api.get(&openapi_path(&gvk.api_version()), JSON).await {
        Ok(document) if is_built_from_a_crd(&document, gvk) => Ok(ServedBy::ApiServer),
        Err(error) if !error.is_refusal() => Err(error),
        _ => Ok(ServedBy::Unknown),
    }
}

fn from_api_service(json: &[u8]) -> Result<ServedBy, RequestError> {
    #[derive(Deserialize)]
    struct ApiService {
        spec: ApiServiceSpec,
    }
    #[derive(Deserialize)]
    struct ApiServiceSpec {
        service: Option<IgnoredAny>,
    }

    let ApiService { spec } = serde_json::from_slice(json)?;
    Ok(if spec.service.is_some() { ServedBy::AggregatedApi } else { ServedBy::ApiServer })
}

/// A CRD's schema is named after its group, reversed. An aggregated API names its schemas after Go
/// packages.
fn is_built_from_a_crd(json: &[u8], gvk: &Gvk) -> bool {
    #[derive(Deserialize)]
    struct Document {
        info: Info,
        components: Components,
    }
    #[derive(Deserialize)]
    struct Info {
        title: String,
    }
    #[derive(Deserialize)]
    struct Components {
        schemas: BTreeMap<String, IgnoredAny>,
    }

    let Ok(document) = serde_json::from_slice::<Document>(json) else { return false };
    let name = gvk.custom_schema_name();
    document.info.title == CRD_DOCUMENT_TITLE && document.components.schemas.contains_key(&name)
}
