//! Holds the next snapshot, and decides when it has changed enough to be worth an analysis.

use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::{Json, Live, ObjectRef, Snapshot};
use smol_str::SmolStr;
use tokio::sync::watch;
use tokio::time::Instant;

pub(crate) struct Publisher {
    /// The next snapshot. After a change to it, call [`Publisher::mark_changed`].
    pub draft: Snapshot,
    pending_change: Option<ChangeLevel>,
    last_published: Option<Instant>,
    sender: watch::Sender<Published>,
    on_change: Arc<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
pub(crate) struct Published {
    pub snapshot: Arc<Snapshot>,
    /// The latest revision of the requests that has been answered in full.
    pub synced_revision: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ChangeLevel {
    /// A status, an event or a list of names has changed. Controllers may write those without end.
    Minor,
    Major,
}

impl Publisher {
    pub fn new(on_change: Arc<dyn Fn() + Send + Sync>) -> (Publisher, watch::Receiver<Published>) {
        let (sender, receiver) = watch::channel(Published::default());
        let publisher = Publisher {
            draft: Snapshot::default(),
            pending_change: None,
            last_published: None,
            sender,
            on_change,
        };
        (publisher, receiver)
    }

    pub fn mark_changed(&mut self, level: ChangeLevel) {
        self.pending_change = self.pending_change.max(Some(level));
    }

    /// An object that has not changed keeps its `Arc`, and causes no new snapshot.
    pub fn set_object(&mut self, object: ObjectRef, live: Live) {
        let level = match self.draft.objects.get(&object) {
            Some(old) => change_level(old, &live),
            None => Some(ChangeLevel::Major),
        };
        if let Some(level) = level {
            self.draft.objects.insert(object, live);
            self.mark_changed(level);
        }
    }

    /// When the pending change is to be published. After a quiet period, that is at once.
    pub fn deadline(&self) -> Option<Instant> {
        let min_interval = match self.pending_change? {
            ChangeLevel::Major => Duration::from_millis(50),
            ChangeLevel::Minor => Duration::from_secs(1),
        };
        Some(match self.last_published {
            Some(last) => last + min_interval,
            None => Instant::now(),
        })
    }

    pub fn publish(&mut self) {
        if self.pending_change.is_none() {
            return;
        }
        self.pending_change = None;
        self.last_published = Some(Instant::now());
        let snapshot = Arc::new(self.draft.clone());
        self.sender.send_modify(|published| published.snapshot = snapshot);
        (self.on_change)();
    }

    /// Publishes without waiting for the deadline, since someone may be waiting for this answer.
    pub fn mark_synced(&mut self, revision: u64) {
        if self.sender.borrow().synced_revision != Some(revision) {
            self.publish();
            self.sender.send_modify(|published| published.synced_revision = Some(revision));
        }
    }
}

/// Returns `None` if nothing has changed.
fn change_level(old: &Live, new: &Live) -> Option<ChangeLevel> {
    if old == new {
        return None;
    }
    let (Live::Present(old), Live::Present(new)) = (old, new) else {
        return Some(ChangeLevel::Major);
    };
    if old.body == new.body {
        None
    } else if fields_without_status(&old.body).eq(fields_without_status(&new.body)) {
        Some(ChangeLevel::Minor)
    } else {
        Some(ChangeLevel::Major)
    }
}

/// The fields of an object, and of its `metadata`, that a write to its status leaves alone.
fn fields_without_status(body: &Json) -> impl Iterator<Item = &(SmolStr, Json)> {
    let metadata = body.get("metadata").map(Json::entries).unwrap_or_default();
    body.entries().iter().chain(metadata).filter(|(key, _)| {
        !matches!(key.as_str(), "status" | "metadata" | "resourceVersion" | "managedFields")
    })
}

#[cfg(test)]
mod tests {
    use kubetf_kubernetes::LiveObject;

    use super::*;

    fn live(version: u32, replicas: u32, ready: u32) -> Live {
        let body = serde_json::json!({
            "metadata": { "resourceVersion": version.to_string() },
            "spec": { "replicas": replicas },
            "status": { "readyReplicas": ready },
        });
        Live::Present(Arc::new(LiveObject { body: serde_json::from_value(body).unwrap() }))
    }

    #[test]
    fn a_new_status_is_a_minor_change_and_a_new_spec_a_major_one() {
        assert_eq!(change_level(&live(1, 2, 0), &live(1, 2, 0)), None);
        assert_eq!(change_level(&live(1, 2, 0), &live(2, 2, 1)), Some(ChangeLevel::Minor));
        assert_eq!(change_level(&live(1, 2, 0), &live(2, 3, 0)), Some(ChangeLevel::Major));
        assert_eq!(change_level(&live(1, 2, 0), &Live::Absent), Some(ChangeLevel::Major));
    }
}
