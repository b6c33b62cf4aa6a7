//! Tells the kinds that the API server stores itself from those of an aggregated API.
//!
//! The API server passes a request for an aggregated API to another server, which is free to ignore
//! `dryRun`. OpenShift's does for a ProjectRequest, and creates the project. So a dry run needs
//! proof that it stays local.

use std::collections::BTreeMap;

use kubetf_kubernetes::Gvk;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::api_client::{ApiClient, JSON};
use crate::error::RequestError;
use crate::list_watch::{METADATA, escape, group_path};

/// A suffix would not do: `metrics.k8s.io` is aggregated.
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
pub(crate) enum Served {
    Locally,
    Aggregated,
    /// The user may not read what would tell.
    Unknown,
}

/// Asks the surest source that the user may read: the APIService, else the CRD, else the OpenAPI
/// document.
pub(crate) async fn how_served(
    api: &ApiClient,
    gvk: &Gvk,
    plural: &str,
) -> Result<Served, RequestError> {
    if BUILT_IN_GROUPS.contains(&gvk.group.as_str()) {
        return Ok(Served::Locally);
    }
    let group = escape(&gvk.group);
    let path =
        format!("/apis/apiregistration.k8s.io/v1/apiservices/{}.{group}", escape(&gvk.version));
    match api.get(&path, JSON).await {
        Ok(service) => return by_api_service(&service),
        Err(failure) if !is_client_error(&failure) => return Err(failure),
        Err(_) => {}
    }
    let path = format!(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}.{group}",
        escape(plural)
    );
    match api.get(&path, METADATA).await {
        Ok(_) => return Ok(Served::Locally),
        Err(failure) if failure.has_code(404) => return Ok(Served::Aggregated),
        Err(failure) if !is_client_error(&failure) => return Err(failure),
        Err(_) => {}
    }
    match api.get(&format!("/openapi/v3/{}", group_path(&gvk.api_version())), JSON).await {
        Ok(document) if is_built_from_a_crd(&document, gvk) => Ok(Served::Locally),
        Err(failure) if !is_client_error(&failure) => Err(failure),
        _ => Ok(Served::Unknown),
    }
}

/// Whether asking again would give the same answer.
fn is_client_error(failure: &RequestError) -> bool {
    matches!(failure, RequestError::Status { code: ..500, .. })
}

fn by_api_service(json: &[u8]) -> Result<Served, RequestError> {
    #[derive(Deserialize)]
    struct ApiService {
        spec: Spec,
    }
    #[derive(Deserialize)]
    struct Spec {
        service: Option<IgnoredAny>,
    }

    let ApiService { spec } = serde_json::from_slice(json)?;
    Ok(if spec.service.is_some() { Served::Aggregated } else { Served::Locally })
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
    let reversed_group = gvk.group.rsplit('.').collect::<Vec<_>>().join(".");
    let name = format!("{reversed_group}.{}.{}", gvk.version, gvk.kind);
    document.info.title == CRD_DOCUMENT_TITLE && document.components.schemas.contains_key(&name)
}
