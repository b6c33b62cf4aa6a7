//! Finds what has changed since the last evaluation.

use rustc_hash::FxHashSet;

use super::memo::{QueryId, Source};
use super::providers::{configures, passed_by};
use super::query::{Answer, Subject};
use super::run::Run;
use crate::module::calls::source_of;
use crate::module::{Declarations, Symbol};

impl Run<'_> {
    /// Reads the last evaluation's inputs again, and gives the queries that what has changed may
    /// affect. `None` where that cannot be told, since a module instance may have another folder or
    /// other providers.
    pub fn find_affected(&mut self) -> Option<FxHashSet<QueryId>> {
        let mut changed = Vec::new();
        for before in self.memo.recurring.clone() {
            let now = if matches!(before.query.subject, Subject::Input(_)) {
                self.ask(&before.query)
            } else {
                None
            };
            if now.as_ref().is_some_and(|now| now.version == before.version) {
                continue;
            }
            changed.push(Source::Answer(before.query.id()));
            match (&before.answer, now.as_ref().map(|now| &now.answer)) {
                (Answer::Module(Ok(before)), Some(Answer::Module(Ok(now))))
                    if is_wired_alike(before, now) =>
                {
                    changed.extend(
                        now.edited.iter().map(|symbol| Source::block(now.folder_hash, symbol)),
                    );
                }
                (Answer::Module(_) | Answer::Installed(_), _) => return None,
                _ => {}
            }
        }
        Some(self.memo.affected_by(changed))
    }
}

/// Whether each call that both versions make has the same source, and each provider's name the same
/// meaning.
fn is_wired_alike(before: &Declarations, now: &Declarations) -> bool {
    let is_alike = |symbol: &Symbol| match (symbol, before.block(symbol), now.block(symbol)) {
        (Symbol::Call(_), Some(a), Some(b)) => {
            source_of(a) == source_of(b) && passed_by(a).eq(passed_by(b))
        }
        (Symbol::Provider(_), a, b) => {
            a.is_some_and(|it| configures(it)) == b.is_some_and(|it| configures(it))
        }
        _ => true,
    };
    before.required_providers == now.required_providers && now.edited.iter().all(is_alike)
}
