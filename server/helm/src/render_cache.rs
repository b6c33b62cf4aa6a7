//! Keeps renders on the disk, so that the next `kubetf check` need not run Helm again.
//!
//! A render holds Secrets. So each is encrypted with a key that is made from its request, and only
//! someone who has the chart and all the values can read it.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use kubetf_chart::requests::RenderRequest;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};

use crate::program::Helm;
use crate::render::Answer;

/// Past this, the oldest renders are deleted.
const MAX_CACHE_BYTES: u64 = 256 << 20;
const MAX_ENTRIES: usize = 1000;

#[derive(Clone, Debug)]
pub struct RenderCache {
    pub folder: PathBuf,
}

impl RenderCache {
    pub(crate) fn read(&self, helm: &Helm, request: &RenderRequest) -> Option<Answer> {
        let (file, key) = self.entry(helm, request)?;
        let mut bytes = fs::read(file).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let json =
            key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), sealed).ok()?;
        serde_json::from_slice(json).ok()
    }

    /// A cache that cannot be written only costs time.
    pub(crate) fn write(&self, helm: &Helm, request: &RenderRequest, answer: &Answer) {
        let Some((file, key)) = self.entry(helm, request) else { return };
        let Some(sealed) = seal(&key, answer) else { return };
        let written = kubetf_platform::create_private_folder(&self.folder).and_then(|()| {
            let mut temporary = tempfile::NamedTempFile::new_in(&self.folder)?;
            temporary.write_all(&sealed)?;
            temporary.persist(file)?;
            self.prune()
        });
        if let Err(error) = written {
            tracing::debug!(%error, "cannot keep a render");
        }
    }

    /// Another release of Helm may render otherwise, so its program counts too.
    fn entry(&self, helm: &Helm, request: &RenderRequest) -> Option<(PathBuf, LessSafeKey)> {
        let program = fs::metadata(&helm.program).ok()?;
        let derive = |purpose: &str| {
            let context = format!(
                "{purpose} {:?} {} {:?}",
                helm.program,
                program.len(),
                program.modified().ok()
            );
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &request.id), context.as_bytes())
        };
        let key = UnboundKey::new(&CHACHA20_POLY1305, derive("key").as_ref()).ok()?;
        Some((
            self.folder.join(BASE64_URL_SAFE_NO_PAD.encode(derive("name"))),
            LessSafeKey::new(key),
        ))
    }

    fn prune(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            let metadata = entry.metadata()?;
            entries.push((metadata.modified()?, metadata.len(), entry.path()));
        }
        entries.sort();

        let mut kept_bytes = 0;
        for (newer_entries, (_, size, path)) in entries.into_iter().rev().enumerate() {
            kept_bytes += size;
            if kept_bytes > MAX_CACHE_BYTES || newer_entries >= MAX_ENTRIES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

fn seal(key: &LessSafeKey, answer: &Answer) -> Option<Vec<u8>> {
    let mut nonce = [0; NONCE_LEN];
    SystemRandom::new().fill(&mut nonce).ok()?;
    let mut sealed = serde_json::to_vec(answer).ok()?;
    key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut sealed)
        .ok()?;
    Some([&nonce[..], &sealed].concat())
}
