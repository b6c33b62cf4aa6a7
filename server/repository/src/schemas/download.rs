//! Downloads schemas from the CRD catalogue into the cache.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use kubetf_conversion::to_json;
use kubetf_hcl::files::strip_bom;
use kubetf_hcl::yaml::{self, Dialect};
use kubetf_hcl::{Span, Value, parallel};
use kubetf_kubernetes::Gvk;
use smol_str::SmolStr;
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use super::catalog::{self, CrdCatalog, MAX_FILE_SIZE};
use crate::store;

const TIMEOUT: Duration = Duration::from_secs(60);
const CONCURRENT_DOWNLOADS: usize = 6;

/// What became of the kinds that had no schema. Each is named as `apiVersion kind`.
#[derive(Default)]
pub struct SchemaFetch {
    pub downloaded: Vec<String>,
    pub not_in_catalog: Vec<String>,
    pub failures: Vec<String>,
}

impl CrdCatalog {
    /// Downloads the schemas of those `kinds` that the catalogue has. It blocks until it is done.
    pub fn fetch(&self, kinds: &BTreeSet<Gvk>, is_offline: bool) -> Result<SchemaFetch> {
        let mut fetch = SchemaFetch::default();
        if kinds.is_empty() {
            return Ok(fetch);
        }
        let Some(url) = &self.url else {
            for gvk in kinds {
                let file = self.file_of(gvk).filter(|file| file.exists());
                fetch.add(gvk, file.map(|file| catalog::read(&file, gvk).map(drop)));
            }
            return Ok(fetch);
        };
        ensure!(!is_offline, "the missing schemas cannot be downloaded: kubetf is offline");

        // Only what the index lists is asked for, so that no private name leaves the machine.
        let agent = agent();
        let listed = read_index(&agent, url).context("cannot read the CRD catalogue's index")?;
        let kinds = Vec::from_iter(kinds);
        let results = parallel::map(CONCURRENT_DOWNLOADS, &kinds, |gvk| {
            let name = catalog::name_of(gvk).filter(|name| listed.contains(name.as_str()))?;
            Some(self.download(&agent, url, &name))
        });
        for (gvk, result) in kinds.into_iter().zip(results) {
            fetch.add(gvk, result);
        }
        Ok(fetch)
    }

    fn download(&self, agent: &Agent, url: &str, name: &str) -> Result<()> {
        let folder = self.folder.as_ref().context("there is no home folder for the cache")?;
        let bytes = get(agent, &format!("{url}/{name}"))?;
        let text = catalog::schema_text(&bytes)?;
        let file = folder.join(name);
        std::fs::create_dir_all(file.parent().unwrap_or(folder))
            .with_context(|| format!("cannot write {}", file.display()))?;
        store::replace(&file, text)
    }
}

impl SchemaFetch {
    fn add(&mut self, gvk: &Gvk, result: Option<Result<()>>) {
        let name = format!("{} {}", gvk.api_version(), gvk.kind);
        match result {
            None => self.not_in_catalog.push(name),
            Some(Ok(())) => self.downloaded.push(name),
            Some(Err(why)) => {
                self.failures.push(format!("cannot get the schema of {name}: {why:#}"));
            }
        }
    }
}

fn agent() -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(kubetf_cluster::crypto_provider())
        .build();
    Agent::config_builder().tls_config(tls).timeout_global(Some(TIMEOUT)).build().into()
}

fn get(agent: &Agent, url: &str) -> Result<Vec<u8>> {
    let mut response = agent.get(url).call()?;
    let body = response.body_mut().with_config().limit(MAX_FILE_SIZE);
    body.read_to_vec().map_err(|error| match error {
        ureq::Error::BodyExceedsLimit(limit) => anyhow!("it is larger than {} MiB", limit >> 20),
        other => other.into(),
    })
}

/// Returns the names of the catalogue's files. The index lists them below each API group.
fn read_index(agent: &Agent, url: &str) -> Result<BTreeSet<SmolStr>> {
    let text = String::from_utf8(get(agent, &format!("{url}/index.yaml"))?)?;
    let text = Value::string(strip_bom(&text), Span::NOWHERE);
    let documents = yaml::decode(&text, Dialect::Kubernetes).map_err(|why| anyhow!(why.message))?;

    let mut names = BTreeSet::new();
    for index in documents.iter().map(to_json) {
        let entries = index.entries().iter().flat_map(|(_, entries)| entries.items());
        names.extend(
            entries.filter_map(|entry| Some(SmolStr::new(entry.get("filename")?.as_str()?))),
        );
    }
    ensure!(!names.is_empty(), "it lists no file");
    Ok(names)
}
