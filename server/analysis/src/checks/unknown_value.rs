//! Reports `unknown-value` for a key of a release's values that its chart never reads.

use kubetf_chart::Chart;
use kubetf_chart::values::documentation;
use kubetf_chart::values::unread::{self, UnreadKey};
use kubetf_conversion::to_json;
use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_kubernetes::{FieldEdit, FieldPath, Json};
use kubetf_provider::helm::{Release, in_values};

use crate::check::CheckContext;
use crate::object::Object;

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    let Some(release) = &object.release else { return };
    let Some(chart) = release.chart.any() else { return };
    let values = &release.config().values;
    let written = to_json(&values.with_write_only());

    for key in unread::find(chart, &written, release.chart.exact().is_some()) {
        // The check of a rendered object's fields has more to say.
        let is_rendered = key.copied_by.iter().any(|source| release.has_objects_from(source));
        if is_rendered || values.holds_anchor(&key.path) {
            continue;
        }
        // Several settings may start with one misspelt key. A fix edits the one that wins.
        let places = values.places_of(&key.path);
        for (position, span) in places.iter().enumerate() {
            let mut finding = object.finding_on(Code::UnknownValue, *span, message(release, &key));
            if !values.is_stray(&key.path) {
                finding.path = Some(in_values(&key.path));
            }
            let is_last = position + 1 == places.len();
            cx.report(if is_last { with_fixes(finding, &key, &written, chart) } else { finding });
        }
    }
}

fn message(release: &Release, key: &UnreadKey) -> String {
    if release.config().values.is_stray(&key.path) {
        return "a comma in this value starts another key, which the chart never reads: put a \
                backslash before the comma"
            .to_owned();
    }
    let advice = match (&key.nearest, &key.elsewhere) {
        (Some(nearest), _) => format!("; did you mean `{nearest}`?"),
        (None, Some(elsewhere)) => format!("; did you mean `{elsewhere}`?"),
        (None, None) => String::new(),
    };
    let chart = release.chart.any().map(|chart| chart.metadata.name.as_str()).unwrap_or_default();
    if !key.copied_by.is_empty() {
        return format!(
            "the chart {chart} copies `{}` into an object that has no such field, so it has no \
             effect{advice}",
            key.path
        );
    }
    format!("the chart {chart} never reads `{}`, so it has no effect{advice}", key.path)
}

/// Offers to rename or move the key, which changes the release, and to remove it, which does not.
fn with_fixes(mut finding: Finding, key: &UnreadKey, written: &Json, chart: &Chart) -> Finding {
    let Some(path) = finding.path.clone() else { return finding };
    let meant =
        key.nearest.as_ref().and_then(|name| Some((name, key.path.parent()?.key(name.clone()))));
    // A template fails on a scalar where it expects a map.
    let is_map = written.at(&key.path).is_some_and(|value| value.as_map().is_some());
    let fits = |to: &FieldPath| {
        let default = documentation::describe(chart, to).default.unwrap_or_default();
        written.at(to).is_none() && (is_map || default.entries().is_empty())
    };
    let edit = match (meant, &key.elsewhere) {
        (Some((name, meant)), _) if fits(&meant) => {
            Some((format!("Change to `{name}`"), FieldEdit::Rename(name.clone())))
        }
        (None, Some(elsewhere)) if fits(elsewhere) => {
            Some((format!("Move it to `{elsewhere}`"), FieldEdit::Move(in_values(elsewhere))))
        }
        _ => None,
    };
    let removal = (format!("Remove `{}`", key.path), FieldEdit::Remove);
    for (title, edit) in edit.into_iter().chain([removal]) {
        finding.fixes.push(ProposedFix::new(title, Action::EditField(path.clone(), edit)));
    }
    finding
}
