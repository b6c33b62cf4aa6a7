//! Finds what has changed since the last evaluation.

use rustc_hash::FxHashSet;

use super::memo::{QueryId, Upstream};
use super::providers::{has_settings, passed_providers};
use super::query::{Answer, QueryKind};
use super::run::Run;
use crate::module::Declarations;
use crate::module::calls::source_of;
use crate::symbol::Symbol;

impl Run<'_> {
    /// Reads the last evaluation's inputs again, and gives the queries that what has changed may
    /// affect. `None` where that cannot be told, since a module instance may have another folder or
    /// other providers.
    pub fn find_affected(&mut self) -> Option<FxHashSet<QueryId>> {
        let mut changed = Vec::new();
        for before in self.memos.recurring.clone() {
            let now = if matches!(before.query.kind, QueryKind::Input(_)) {
                self.query(&before.query)
            } else {
                None
            };
            if now.as_ref().is_some_and(|now| now.version == before.version) {
                continue;
            }
            changed.push(Upstream::Answer(before.query.id()));
            match (&before.answer, now.as_ref().map(|now| &now.answer)) {
                (Answer::Module(Ok(before)), Some(Answer::Module(Ok(now))))
                    if has_same_calls_and_providers(before, now) =>
                {
                    changed.extend(
                        now.edited.iter().map(|symbol| Upstream::block(now.folder_hash, symbol)),
                    );
                }
                (Answer::Module(_) | Answer::InstalledModules(_), _) => return None,
                _ => {}
            }
        }
        Some(self.memos.affected_by(changed))
    }
}

/// Whether each call that both versions make has the same source, and each provider's name the same
/// meaning.
fn has_same_calls_and_providers(before: &Declarations, now: &Declarations) -> bool {
    let is_alike = |symbol: &Symbol| match (symbol, before.block(symbol), now.block(symbol)) {
        (Symbol::ModuleCall(_), Some(a), Some(b)) => {
            source_of(a) == source_of(b) && passed_providers(a).eq(passed_providers(b))
        }
        (Symbol::Provider(_), a, b) => {
            a.is_some_and(|it| has_settings(it)) == b.is_some_and(|it| has_settings(it))
        }
        _ => true,
    };
    before.required_providers == now.required_providers && now.edited.iter().all(is_alike)
}
