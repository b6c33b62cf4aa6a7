//! Builds the paths of the Kubernetes API, and hides the names in them from the log.

use http::Uri;
use kubetf_kubernetes::ObjectRef;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// Gives `api/v1` for `v1`, and `apis/apps/v1` for `apps/v1`.
pub(crate) fn group_path(api_version: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    format!("{root}/{api_version}")
}

pub(crate) fn openapi_path(api_version: &str) -> String {
    format!("/openapi/v3/{}", group_path(api_version))
}

pub(crate) fn collection_path(api_version: &str, plural: &str, namespace: Option<&str>) -> String {
    let group = group_path(api_version);
    match namespace {
        Some(namespace) => format!("/{group}/namespaces/{}/{plural}", escape(namespace)),
        None => format!("/{group}/{plural}"),
    }
}

pub(crate) fn object_path(object: &ObjectRef, plural: &str) -> String {
    let collection =
        collection_path(&object.gvk.api_version(), plural, object.namespace.as_deref());
    format!("{collection}/{}", escape(&object.name))
}

/// Mirrors client-go's `rest.IsValidPathSegmentName`. No object or namespace can have any other
/// name. Escaping such a name is not enough: the server unescapes a path before it routes it, so
/// `web/proxy` would reach a subresource.
pub(crate) fn is_valid_path_segment(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '%'])
}

pub(crate) fn escape(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, ESCAPED)
}

/// Spells a request's target for the log. A name or a namespace may come from a sensitive value, so
/// each is replaced by `*`.
pub(crate) fn without_names(uri: &Uri) -> String {
    let mut segments: Vec<&str> = uri.path().split('/').collect();
    let mut plural_index = match segments.get(1) {
        Some(&"api") => 3,
        Some(&"apis") => 4,
        _ => segments.len(),
    };
    if segments.get(plural_index) == Some(&"namespaces") && segments.len() > plural_index + 2 {
        segments[plural_index + 1] = "*";
        plural_index += 2;
    }
    if let Some(name) = segments.get_mut(plural_index + 1) {
        *name = "*";
    }

    let path = segments.join("/");
    let mut parameters = uri.query().unwrap_or_default().split('&');
    match parameters.find(|pair| pair.starts_with("watch=") || pair.starts_with("dryRun=")) {
        Some(mode) => format!("{path}?{mode}"),
        None => path,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_gets_no_name_or_namespace() {
        for (target, logged) in [
            ("/api/v1/namespaces/shop", "/api/v1/namespaces/*"),
            (
                "/api/v1/namespaces/shop/secrets/key?dryRun=All",
                "/api/v1/namespaces/*/secrets/*?dryRun=All",
            ),
            (
                "/apis/apps/v1/namespaces/a/deployments?fieldSelector=b&watch=1",
                "/apis/apps/v1/namespaces/*/deployments?watch=1",
            ),
            (
                "/apis/storage.k8s.io/v1/storageclasses/fast",
                "/apis/storage.k8s.io/v1/storageclasses/*",
            ),
            ("/openapi/v3/apis/apps/v1?hash=1", "/openapi/v3/apis/apps/v1"),
        ] {
            assert_eq!(without_names(&target.parse().unwrap()), logged);
        }
    }
}
