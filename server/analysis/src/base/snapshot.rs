//! What a comparison of two revisions needs of an object. It is far smaller than the analysis.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use kubetf_chart::Chart;
use kubetf_chart::manifest::{self, Role};
use kubetf_conversion::children;
use kubetf_hcl::value::{PieceKind, TextSource};
use kubetf_hcl::{Address, Data, Sources, Value};
use kubetf_kubernetes::{FieldPath, Json, ObjectRef, stored_data};
use kubetf_provider::UNKNOWN_NAME;
use kubetf_provider::helm::Release;
use rustc_hash::FxHasher;

use crate::analyser::Analysis;
use crate::object::Object;

pub(crate) struct ComparedObject {
    pub address: Address,
    pub label: String,
    pub object_ref: Option<ObjectRef>,
    /// The object with no nulls. An unknown value is a text that changes with its expression.
    pub body: Json,
    /// The same, as it may be shown.
    pub shown: Json,
    pub unknown: Vec<FieldPath>,
    pub exists_for_certain: bool,
    pub is_rendered: bool,
    /// The object stays in the cluster when its resource or its chart no longer has it.
    pub is_kept: bool,
    /// What is lost if the object is deleted.
    pub data: Option<&'static str>,
}

pub(crate) struct ComparedRelease {
    pub chart: Option<Arc<Chart>>,
    pub why_not_rendered: Option<String>,
}

impl ComparedObject {
    pub fn of(analysis: &Analysis, object: &Object) -> ComparedObject {
        let configured = &object.prepared.object;
        let is_kept = match object.desired.rendered() {
            Some(own) => own.object.role != Role::Owned || manifest::is_kept(configured),
            None => !object.is_whole(),
        };
        let data = object.gvk().and_then(|gvk| stored_data::lost_with_object(gvk, configured));
        let mut snapshot = ComparedObject {
            address: object.address().clone(),
            label: object.label(),
            object_ref: object.object_ref.clone(),
            body: configured.without_nulls(),
            shown: object.masked_desired(),
            unknown: Vec::new(),
            exists_for_certain: object.instance().existence_known,
            is_rendered: object.desired.rendered().is_some(),
            is_kept,
            data,
        };
        if !configured.is_known() {
            let sources = &analysis.input.evaluation.sources;
            snapshot.describe_unknowns(
                object,
                sources,
                &object.desired.written,
                FieldPath::default(),
            );
        }
        snapshot
    }

    fn describe_unknowns(
        &mut self,
        object: &Object,
        sources: &Sources,
        value: &Value,
        path: FieldPath,
    ) {
        match object.prepared.object.at(&path) {
            Some(Json::Unknown) => {}
            Some(inner) if !inner.is_known() => {
                if inner.is_open() {
                    self.unknown.push(path.clone());
                }
                for (step, child) in children(value) {
                    self.describe_unknowns(object, sources, child, path.child(step));
                }
                return;
            }
            _ => return,
        }

        let text = with_holes(value);
        let mut hasher = FxHasher::default();
        value.unknown_reason().map(|reason| reason.text).hash(&mut hasher);
        for span in [value.origin, object.desired.locate(&path).expression] {
            let Some(location) = sources.locate(span) else { continue };
            location.text().split_whitespace().for_each(|word| word.hash(&mut hasher));
        }
        let compared = format!("{text} {}", hasher.finish());
        let is_hidden = object.desired.is_sensitive(&path) || object.hides_value_of_release(&path);
        let shown = if is_hidden { UNKNOWN_NAME } else { &text };
        self.body = self.body.with_field(&path.0, Some(compared.as_str().into()));
        self.shown = self.shown.with_field(&path.0, Some(shown.into()));
        self.unknown.push(path);
    }
}

impl ComparedRelease {
    pub fn of(release: &Release) -> ComparedRelease {
        ComparedRelease {
            chart: release.chart.exact().cloned(),
            why_not_rendered: release.why_objects_are_unknown().map(String::from),
        }
    }
}

/// Gives the known parts of a string, as in `(unknown)/web:1.2`.
fn with_holes(value: &Value) -> String {
    let Data::Unknown(unknown) = &value.data else { return UNKNOWN_NAME.into() };
    let Some(partial) = &unknown.partial else { return UNKNOWN_NAME.into() };
    let Some(TextSource::Pieces(pieces)) = partial.source.as_deref() else {
        return UNKNOWN_NAME.into();
    };
    let mut text = partial.text.to_string();
    for piece in pieces.iter().rev() {
        match &piece.kind {
            PieceKind::Interpolated(part) if part.contains_sensitive() => {
                return UNKNOWN_NAME.into();
            }
            PieceKind::Interpolated(part) | PieceKind::UnknownLines(part) if part.is_unknown() => {
                text.insert_str(piece.range.end as usize, UNKNOWN_NAME);
            }
            _ => {}
        }
    }
    text
}
