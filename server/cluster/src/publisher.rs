//! Holds the next snapshot, and decides when it is worth an analysis.

use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::{Json, Live, ObjectRef, Snapshot};
use tokio::sync::watch;
use tokio::time::Instant;

pub(crate) struct Publisher {
    pub draft: Snapshot,
    pending_change: Option<ChangeLevel>,
    last_published: Option<Instant>,
    sender: watch::Sender<Published>,
    on_change: Arc<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
pub(crate) struct Published {
    pub snapshot: Arc<Snapshot>,
    /// The latest revision of the demand that has been met.
    pub synced_revision: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ChangeLevel {
    /// A status or an event, which controllers may write without end.
    Minor,
    Major,
}

impl Publisher {
    pub fn new(on_change: Arc<dyn Fn() + Send + Sync>) -> (Publisher, watch::Receiver<Published>) {
        let (sender, receiver) = watch::channel(Published::default());
        (
            Publisher {
                draft: Snapshot::default(),
                pending_change: None,
                last_published: None,
                sender,
                on_change,
            },
            receiver,
        )
    }

    pub fn mark_changed(&mut self, news: ChangeLevel) {
        self.pending_change = self.pending_change.max(Some(news));
    }

    /// An object that is as it was keeps its `Arc`, and is no news.
    pub fn set_object(&mut self, object: ObjectRef, live: Live) {
        if let Some(news) = self
            .draft
            .objects
            .get(&object)
            .map_or(Some(ChangeLevel::Major), |old| change_level(old, &live))
        {
            self.draft.objects.insert(object, live);
            self.mark_changed(news);
        }
    }

    /// News after a quiet time is due at once. More must wait its turn.
    pub fn deadline(&self) -> Option<Instant> {
        let gap = Duration::from_millis(if self.pending_change? == ChangeLevel::Major {
            50
        } else {
            1000
        });
        Some(self.last_published.map_or_else(Instant::now, |last| last + gap))
    }

    pub fn publish(&mut self) {
        if self.pending_change.take().is_some() {
            self.last_published = Some(Instant::now());
            let snapshot = Arc::new(self.draft.clone());
            self.sender.send_modify(|published| published.snapshot = snapshot);
            (self.on_change)();
        }
    }

    /// The answer to a demand does not wait for its turn.
    pub fn mark_synced(&mut self, revision: u64) {
        if self.sender.borrow().synced_revision != Some(revision) {
            self.publish();
            self.sender.send_modify(|published| published.synced_revision = Some(revision));
        }
    }
}

fn change_level(old: &Live, new: &Live) -> Option<ChangeLevel> {
    match (old, new) {
        (Live::Present(old), Live::Present(new)) if Arc::ptr_eq(old, new) || old == new => None,
        (Live::Present(old), Live::Present(new))
            if fields_without_status(&old.body).eq(fields_without_status(&new.body)) =>
        {
            Some(ChangeLevel::Minor)
        }
        (Live::Absent, Live::Absent) => None,
        (Live::Unobserved(old), Live::Unobserved(new)) if old == new => None,
        _ => Some(ChangeLevel::Major),
    }
}

/// The parts of an object that a write to its status leaves alone.
fn fields_without_status(body: &Json) -> impl Iterator<Item = (&str, &Json)> {
    let members = body.entries().iter().chain(body.get("metadata").map_or(&[][..], Json::entries));
    let members = members.map(|(key, node)| (key.as_str(), node));
    members.filter(|(key, _)| {
        !matches!(*key, "status" | "metadata" | "resourceVersion" | "managedFields")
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
    fn a_new_status_is_lesser_news_than_a_new_spec() {
        assert_eq!(change_level(&live(1, 2, 0), &live(1, 2, 0)), None);
        assert_eq!(change_level(&live(1, 2, 0), &live(2, 2, 1)), Some(ChangeLevel::Minor));
        assert_eq!(change_level(&live(1, 2, 0), &live(2, 3, 0)), Some(ChangeLevel::Major));
        assert_eq!(change_level(&live(1, 2, 0), &Live::Absent), Some(ChangeLevel::Major));
    }
}
