//! Shows one unit's findings in the open documents before its other files, or the other units that
//! share the documents, have been analysed.

use std::sync::Arc;

use kubetf_repository::LiveUnit;
use rustc_hash::FxHashMap;
use tower_lsp::lsp_types::Diagnostic;

use super::conversion::convert_batch;
use super::{FileDiagnostics, Merged, Publisher, merged};
use crate::documents::{Document, Documents};

impl Publisher {
    pub fn publish_early(&mut self, unit: &LiveUnit, documents: &Documents) {
        let name: Arc<str> = unit.spec().name().into();
        let mut converted = Vec::new();
        for findings in unit.finding_batches() {
            let known = self.converted.entry(findings.clone());
            converted.extend_from_slice(
                known.or_insert_with(|| convert_batch(findings, unit, documents)),
            );
        }

        for document in documents.all().filter(|document| unit.reads(&document.real)) {
            let own = converted.iter().filter(|(uri, _)| *uri == document.uri);
            let batches = own.map(|(_, batch)| (name.clone(), batch.clone())).collect();
            let new = FileDiagnostics { batches, ..FileDiagnostics::default() };

            let Some(shown) = self.files.get_mut(&document.uri) else { continue };
            let old = shown.batches.iter().filter(|(owner, _)| *owner == name);
            let is_current = !shown.is_superseded && shown.version == Some(document.version);
            if is_current && old.eq(&new.batches) {
                continue;
            }
            if let Some(diagnostics) = combine(&name, &new, shown, document) {
                shown.is_superseded = true;
                self.send_diagnostics(&document.uri, diagnostics, Some(document.version));
            }
        }
    }
}

/// Joins the unit's `new` diagnostics with those that only other units had, so that these do not
/// flicker. Returns `None` if they may have moved to other lines.
fn combine(
    unit: &str,
    new: &FileDiagnostics,
    shown: &FileDiagnostics,
    document: &Document,
) -> Option<Vec<Diagnostic>> {
    let (own, of_others): (Vec<_>, Vec<_>) =
        merged(shown).into_iter().partition(|merged| merged.units.contains(&unit));
    if !of_others.is_empty() && shown.line_count != document.text.line_count() {
        return None;
    }

    // A diagnostic that was there before is taken to be in the same units.
    let units_by_message: FxHashMap<_, _> =
        own.into_iter().map(|merged| (&merged.diagnostic.message, merged.units)).collect();
    let updated = merged(new).into_iter().map(|Merged { diagnostic, .. }| {
        let units = units_by_message.get(&diagnostic.message).cloned().unwrap_or_default();
        Merged { diagnostic, units }
    });
    Some(updated.chain(of_others).map(|merged| merged.shown(shown.reader_count)).collect())
}
