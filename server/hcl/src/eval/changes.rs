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
    /// Reads the last evaluation's inputs again, and returns the queries that the changes may
    /// affect. Returns `None` if any query may be affected, because a module instance may now have
    /// another folder or other providers.
    pub fn find_affected(&mut self) -> Option<FxHashSet<QueryId>> {
        let mut changed = Vec::new();
        for old in self.memos.recurring.clone() {
            let new = match old.query.kind {
                QueryKind::Input(_) => self.query(&old.query),
                _ => None,
            };
            if new.as_ref().is_some_and(|new| new.version == old.version) {
                continue;
            }

            changed.push(Upstream::Answer(old.query.id()));
            match (&old.answer, new.as_ref().map(|new| &new.answer)) {
                (Answer::Module(Ok(old)), Some(Answer::Module(Ok(new))))
                    if has_same_calls_and_providers(old, new) =>
                {
                    for symbol in &new.edited {
                        changed.push(Upstream::block(new.folder_hash, symbol));
                    }
                }
                (Answer::Module(_) | Answer::InstalledModules(_), _) => return None,
                _ => {}
            }
        }
        let affected = self.memos.affected_by(changed);
        self.answered.reserve(affected.len());
        Some(affected)
    }
}

/// Whether two versions of a module lead to the same folders and provider configurations. The
/// evaluator looks those up without recording a dependency, so it cannot tell who read them.
fn has_same_calls_and_providers(old: &Declarations, new: &Declarations) -> bool {
    // Every field is listed, so that whoever adds one has to decide whether it matters here.
    let Declarations {
        required_providers,
        edited,
        // These are the same in every version.
        folder: _,
        folder_hash: _,
        // `edited` names whatever differs in this one.
        blocks: _,
        // Whoever reads these depends on the whole module or on a symbol.
        files: _,
        errors: _,
        resources: _,
        calls: _,
        providers_and_outputs: _,
        statements: _,
        backend: _,
        version_constraints: _,
        has_computed_settings: _,
        // These only serve to load the next version.
        by_file: _,
        unreadable: _,
    } = new;
    old.required_providers == *required_providers
        && edited.iter().all(|symbol| leads_to_the_same(symbol, old, new))
}

fn leads_to_the_same(symbol: &Symbol, old: &Declarations, new: &Declarations) -> bool {
    match (symbol, old.block(symbol), new.block(symbol)) {
        (Symbol::ModuleCall(_), Some(old), Some(new)) => {
            source_of(old) == source_of(new) && passed_providers(old).eq(passed_providers(new))
        }
        (Symbol::Provider(_), old, new) => {
            old.is_some_and(|block| has_settings(block))
                == new.is_some_and(|block| has_settings(block))
        }
        (Symbol::ModuleCall(_), ..) => true,
        (Symbol::Variable(_) | Symbol::Local(_) | Symbol::Output(_) | Symbol::Resource(..), ..) => {
            true
        }
    }
}
