//! Holds the next snapshot, and decides when it is worth an analysis.

use std::sync::Arc;
use std::time::Duration;

use kubetf_kubernetes::{Live, Node, ObjectRef, Snapshot};
use tokio::sync::watch;
use tokio::time::Instant;

pub(crate) struct Publisher {
    pub draft: Snapshot,
    news: Option<News>,
    last: Option<Instant>,
    sender: watch::Sender<Published>,
    on_change: Arc<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
pub(crate) struct Published {
    pub snapshot: Arc<Snapshot>,
    /// The latest revision of the demand that has been met.
    pub settled: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum News {
    /// A status or an event, which controllers may write without end.
    Minor,
    Major,
}

impl Publisher {
    pub fn new(on_change: Arc<dyn Fn() + Send + Sync>) -> (Publisher, watch::Receiver<Published>) {
        let (sender, receiver) = watch::channel(Published::default());
        (
            Publisher { draft: Snapshot::default(), news: None, last: None, sender, on_change },
            receiver,
        )
    }

    pub fn note(&mut self, news: News) {
        self.news = self.news.max(Some(news));
    }

    /// An object that is as it was keeps its `Arc`, and is no news.
    pub fn observe(&mut self, object: ObjectRef, live: Live) {
        if let Some(news) =
            self.draft.objects.get(&object).map_or(Some(News::Major), |old| compare(old, &live))
        {
            self.draft.objects.insert(object, live);
            self.note(news);
        }
    }

    /// News after a quiet time is due at once. More must wait its turn.
    pub fn due(&self) -> Option<Instant> {
        let gap = Duration::from_millis(if self.news? == News::Major { 50 } else { 1000 });
        Some(self.last.map_or_else(Instant::now, |last| last + gap))
    }

    pub fn publish(&mut self) {
        if self.news.take().is_some() {
            self.last = Some(Instant::now());
            let snapshot = Arc::new(self.draft.clone());
            self.sender.send_modify(|published| published.snapshot = snapshot);
            (self.on_change)();
        }
    }

    /// The answer to a demand does not wait for its turn.
    pub fn settle(&mut self, revision: u64) {
        if self.sender.borrow().settled != Some(revision) {
            self.publish();
            self.sender.send_modify(|published| published.settled = Some(revision));
        }
    }
}

fn compare(old: &Live, new: &Live) -> Option<News> {
    match (old, new) {
        (Live::Present(old), Live::Present(new)) if Arc::ptr_eq(old, new) || old == new => None,
        (Live::Present(old), Live::Present(new))
            if substance(&old.body).eq(substance(&new.body)) =>
        {
            Some(News::Minor)
        }
        (Live::Absent, Live::Absent) => None,
        (Live::Unobserved(old), Live::Unobserved(new)) if old == new => None,
        _ => Some(News::Major),
    }
}

/// The parts of an object that a write to its status leaves alone.
fn substance(body: &Node) -> impl Iterator<Item = (&str, &Node)> {
    let members = body.entries().iter().chain(body.get("metadata").map_or(&[][..], Node::entries));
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
        assert_eq!(compare(&live(1, 2, 0), &live(1, 2, 0)), None);
        assert_eq!(compare(&live(1, 2, 0), &live(2, 2, 1)), Some(News::Minor));
        assert_eq!(compare(&live(1, 2, 0), &live(2, 3, 0)), Some(News::Major));
        assert_eq!(compare(&live(1, 2, 0), &Live::Absent), Some(News::Major));
    }
}
