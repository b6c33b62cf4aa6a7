//! Reads the objects of a namespace, and those that the user has named.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use futures::future::join_all;
use kubetf_cluster::{ReadError, Reader, RestConfig};
use kubetf_generation::LiveInput;
use kubetf_kubernetes::catalog::DiscoveredResource;
use kubetf_kubernetes::{Catalog, ObjectRef, nearest};
use kubetf_repository::folders;

/// These kinds are logs and measurements, of which a namespace may have very many.
const NEVER_LISTED: [&str; 2] = ["Event", "PodMetrics"];

/// Objects of these kinds change how another object is written.
const SURROUNDING_KINDS: [&str; 3] = ["HorizontalPodAutoscaler", "ScaledObject", "ServiceAccount"];

pub(super) struct LiveObjects {
    pub objects: Vec<LiveInput>,
    pub catalog: Arc<Catalog>,
    /// Says what could not be read.
    pub unread: Vec<String>,
}

/// Each of `names` is `KIND/NAME`. If there are none, the whole namespace is wanted.
pub(super) async fn read(
    config: RestConfig,
    namespace: &str,
    names: &[String],
) -> Result<LiveObjects> {
    let mut reader = Reader::connect(config, folders::cache().as_deref()).await?;
    let mut live =
        LiveObjects { objects: Vec::new(), catalog: reader.catalog(), unread: Vec::new() };

    if names.is_empty() {
        live.add_namespace(&reader, namespace).await?;
    }
    for name in names {
        live.add_named(&reader, namespace, name)
            .await
            .with_context(|| format!("cannot read {name}"))?;
    }
    live.add_lists(&reader, namespace, names.is_empty()).await?;

    let kinds = live.objects.iter().map(|object| object.gvk.clone()).collect();
    reader.load_schemas(&kinds).await?;
    live.catalog = reader.catalog();
    Ok(live)
}

impl LiveObjects {
    async fn add_namespace(&mut self, reader: &Reader, namespace: &str) -> Result<()> {
        let object = ObjectRef::namespace(namespace);
        match reader.get(&object, "namespaces").await {
            Ok(Some(body)) => {
                self.objects.push(LiveInput { gvk: object.gvk, body, is_wanted: true })
            }
            Ok(None) => bail!("there is no namespace {namespace}"),
            Err(ReadError::Forbidden) => {
                self.unread
                    .push("Skipped the Namespace itself: you have no right to read it.".into());
            }
            Err(error) => return Err(error.into()),
        }
        for api_version in self.catalog.unavailable_api_versions() {
            self.unread
                .push(format!("Skipped the kinds of {api_version}: its API does not answer."));
        }
        Ok(())
    }

    async fn add_named(&mut self, reader: &Reader, namespace: &str, argument: &str) -> Result<()> {
        let (kind, name) =
            argument.split_once('/').context("write it as KIND/NAME, such as deployment/web")?;
        let resource = find_kind(&self.catalog, kind)?;
        let namespace = resource.namespaced.then(|| namespace.into());
        let object = ObjectRef { gvk: resource.gvk.clone(), namespace, name: name.into() };
        let body = reader.get(&object, &resource.plural).await?;
        let body = body.with_context(|| format!("there is no {object}"))?;
        if !self.objects.iter().any(|other| ObjectRef::of_body(&other.gvk, &other.body) == object) {
            self.objects.push(LiveInput { gvk: object.gvk, body, is_wanted: true });
        }
        Ok(())
    }

    async fn add_lists(&mut self, reader: &Reader, namespace: &str, is_wanted: bool) -> Result<()> {
        let mut kinds = self.catalog.preferred_resources();
        kinds.retain(|resource| {
            let kind = resource.gvk.kind.as_str();
            let is_needed = is_wanted || SURROUNDING_KINDS.contains(&kind);
            resource.namespaced
                && resource.can_be_listed
                && is_needed
                && !NEVER_LISTED.contains(&kind)
        });
        let lists = join_all(kinds.iter().map(|resource| reader.list(resource, namespace))).await;

        let mut forbidden = Vec::new();
        for (resource, list) in kinds.into_iter().zip(lists) {
            match list {
                Ok(bodies) => self.objects.extend(bodies.into_iter().map(|body| LiveInput {
                    gvk: resource.gvk.clone(),
                    body,
                    is_wanted,
                })),
                Err(error @ ReadError::Unreachable(_)) => return Err(error.into()),
                Err(ReadError::Forbidden) => forbidden.push(full_name(resource)),
                Err(error) => {
                    self.unread.push(format!("Skipped {}: {error}.", full_name(resource)))
                }
            }
        }
        if !forbidden.is_empty() {
            self.unread
                .push(format!("Skipped what you have no right to list: {}.", forbidden.join(", ")));
        }
        Ok(())
    }
}

/// As in kubectl, a kind of the core group wins over its namesakes.
fn find_kind<'a>(catalog: &'a Catalog, word: &str) -> Result<&'a DiscoveredResource> {
    let all = catalog.preferred_resources();
    let found: Vec<_> = all.iter().copied().filter(|resource| resource.is_called(word)).collect();
    match found[..] {
        [] => match nearest(word, all.iter().map(|resource| resource.plural.as_str())) {
            Some(meant) => bail!("the cluster has no kind `{word}`; did you mean `{meant}`?"),
            None => bail!("the cluster has no kind `{word}`"),
        },
        [only] => Ok(only),
        [first, ..] if first.gvk.group.is_empty() => Ok(first),
        _ => bail!(
            "`{word}` could be {}",
            found.into_iter().map(full_name).collect::<Vec<_>>().join(" or ")
        ),
    }
}

/// Gives `deployments.apps`, as RBAC's messages do.
fn full_name(resource: &DiscoveredResource) -> String {
    match resource.gvk.group.as_str() {
        "" => resource.plural.to_string(),
        group => format!("{}.{group}", resource.plural),
    }
}
