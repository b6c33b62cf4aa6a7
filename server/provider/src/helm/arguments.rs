//! Checks a release's own arguments against the provider's schema. Mirrors `Schema`, and
//! `resourceRelease` of version 2.

use kubetf_conversion::{entries, is_closed_object};
use kubetf_finding::{Code, Finding, ProposedFix};
use kubetf_hcl::{Data, Entry, Instance, Value};
use kubetf_kubernetes::{Json, nearest};

use super::chart_source::is_version_range;
use super::{HelmOptions, RELEASE, scalar_text};
use crate::arguments::{blocks, check_undeclared, did_you_mean, non_null};

/// The newest version whose arguments are all listed here.
const KNOWN_VERSION: (u32, u32) = (3, 1);
const MAX_NAME_LENGTH: usize = 53;

/// Each of these has its default beside it.
pub(super) const SWITCHES: [(&str, bool); 22] = [
    ("atomic", false),
    ("cleanup_on_fail", false),
    ("create_namespace", false),
    ("dependency_update", false),
    ("devel", false),
    ("disable_crd_hooks", false),
    ("disable_openapi_validation", false),
    ("disable_webhooks", false),
    ("force_update", false),
    ("lint", false),
    ("pass_credentials", false),
    ("recreate_pods", false),
    ("render_subchart_notes", true),
    ("replace", false),
    ("reset_values", false),
    ("reuse_values", false),
    ("skip_crds", false),
    ("take_ownership", false),
    ("upgrade_install", false),
    ("verify", false),
    ("wait", true),
    ("wait_for_jobs", false),
];
const NUMBERS: [&str; 3] = ["max_history", "set_wo_revision", "timeout"];
const STRINGS: [&str; 12] = [
    "chart",
    "description",
    "keyring",
    "name",
    "namespace",
    "repository",
    "repository_ca_file",
    "repository_cert_file",
    "repository_key_file",
    "repository_password",
    "repository_username",
    "version",
];
/// These set single values, and are applied in this order.
pub(super) const SET_ARGUMENTS: [&str; 4] = ["set", "set_list", "set_sensitive", "set_wo"];
const OTHERS: [&str; 3] = ["postrender", "timeouts", "values"];
const ONLY_IN_VERSION_3: [&str; 4] = ["set_wo", "set_wo_revision", "take_ownership", "timeouts"];

pub(super) fn check(instance: &Instance, options: &HelmOptions) -> Vec<Finding> {
    let body = &instance.body;
    let switches = SWITCHES.map(|(name, _)| name);
    let mut declared = [&switches[..], &NUMBERS, &STRINGS, &SET_ARGUMENTS, &OTHERS].concat();
    if options.is_version_2() {
        declared.retain(|name| !ONLY_IN_VERSION_3.contains(name));
    }

    let mut findings = check_undeclared(RELEASE, body, &declared);
    // Other releases of the provider have other arguments, so only a near miss is surely wrong.
    if options.version.is_none_or(|version| version > KNOWN_VERSION || version.0 < 2) {
        findings.retain(|finding| !finding.fixes.is_empty());
    }
    for entry in entries(body).iter().filter(|entry| declared.contains(&entry.key.as_str())) {
        findings.extend(check_type(entry).or_else(|| check_syntax(instance, entry, options)));
    }
    for argument in SET_ARGUMENTS {
        for setting in blocks(body, argument) {
            findings.extend(check_setting(argument, setting, options));
        }
    }
    findings.extend(check_name(body));
    findings.extend(check_version(body, options));
    findings
}

fn check_type(entry: &Entry) -> Option<Finding> {
    let (name, value) = (entry.key.as_str(), &entry.value);
    if value.is_unknown() || value.is_null() {
        return None;
    }
    let text = scalar_text(value);
    let (fits, wanted) = match name {
        _ if SWITCHES.iter().any(|(switch, _)| *switch == name) => {
            let is_text = value.as_str().is_some();
            let fits = matches!(text.as_deref(), Some("true" | "false"))
                || is_text && matches!(text.as_deref(), Some("1" | "0"));
            (fits, "true or false")
        }
        _ if NUMBERS.contains(&name) => {
            (text.is_some_and(|text| text.parse::<f64>().is_ok()), "a number")
        }
        _ if STRINGS.contains(&name) => (text.is_some(), "a string"),
        "values" => {
            let is_text = |item: &Value| !matches!(item.data, Data::List(_) | Data::Object(_));
            let fits = value.as_items().is_some_and(|items| items.iter().all(is_text));
            (fits, "a list of YAML strings, such as `[yamlencode({ ... })]`")
        }
        _ if SET_ARGUMENTS.contains(&name) => {
            let is_object = |item: &Value| item.is_unknown() || item.as_object().is_some();
            let fits = value.as_items().is_some_and(|items| items.iter().all(is_object));
            let fits = fits || is_in_json(entry) && value.as_object().is_some();
            (fits, "a list of objects, each with a `name` and a `value`")
        }
        _ => return None,
    };
    (!fits).then(|| {
        Finding::new(Code::WrongType, entry.key_span, format!("`{name}` must be {wanted}"))
    })
}

/// Version 3 made arguments of what were blocks.
fn check_syntax(instance: &Instance, entry: &Entry, options: &HelmOptions) -> Option<Finding> {
    let name = entry.key.as_str();
    let (major, _) = options.version?;
    let is_written_as_blocks = entry.value.is_block_list();
    let is_written_as_argument = instance.block.body.attribute(name).is_some();

    let message = match (SET_ARGUMENTS.contains(&name) || name == "postrender", major) {
        (true, 3..) if is_written_as_blocks && !is_written_as_argument => {
            let form =
                if name == "postrender" { "{ ... }" } else { "[{ name = ..., value = ... }]" };
            format!("version 3 of the Helm provider has no `{name}` block: write `{name} = {form}`")
        }
        (true, ..3) if is_written_as_argument && !is_in_json(entry) => {
            format!(
                "version 2 of the Helm provider has no argument `{name}`: write `{name}` blocks"
            )
        }
        _ => return None,
    };
    Some(Finding::new(Code::UnknownField, entry.key_span, message))
}

/// In a `.tf.json` file a block looks like an argument. Only there does a name have quotes.
fn is_in_json(argument: &Entry) -> bool {
    (argument.key_span.end - argument.key_span.start) as usize != argument.key.len()
}

fn check_setting(argument: &str, setting: &Value, options: &HelmOptions) -> Option<Finding> {
    if !is_closed_object(setting) {
        return None;
    }
    let is_list = argument == "set_list";
    let keys = if is_list { &["name", "value"][..] } else { &["name", "value", "type"] };
    let mut misspelt = check_undeclared(&format!("`{argument}`"), setting, keys).into_iter();
    // Terraform drops a key that an argument's type lacks, so only one that was meant is wrong.
    if let Some(finding) = misspelt.find(|found| !found.fixes.is_empty() || options.is_version_2())
    {
        return Some(finding);
    }
    if non_null(setting, "name").is_none() {
        let message = format!("each entry of `{argument}` needs a `name`");
        return Some(Finding::new(Code::MissingField, setting.origin, message));
    }

    if let Some(entry) = setting.entry("value")
        && !(entry.value.is_unknown() || entry.value.is_null())
    {
        let message = if is_list && entry.value.as_items().is_none() {
            Some("the `value` of `set_list` must be a list of strings".to_owned())
        } else if !is_list && scalar_text(&entry.value).is_none() {
            Some(format!(
                "the `value` of `{argument}` must be a string: use `set_list` or `values`"
            ))
        } else {
            None
        };
        if let Some(message) = message {
            return Some(Finding::new(Code::WrongType, entry.key_span, message));
        }
    }
    check_setting_type(setting.entry("type")?, options)
}

fn check_setting_type(entry: &Entry, options: &HelmOptions) -> Option<Finding> {
    let types = ["auto", "string", "literal"];
    let types = if options.is_version_2() { &types[..2] } else { &types };
    let written = entry.value.as_str().filter(|text| !text.is_empty() && !types.contains(text))?;
    let suggestion = nearest(written, types.iter().copied());
    let message =
        format!("`type` must be \"{}\"{}", types.join("\" or \""), did_you_mean(suggestion));
    let fix = suggestion.map(|name| ProposedFix::set_at(entry.value_span, Json::from(name)));
    Some(Finding::new(Code::InvalidValue, entry.key_span, message).with_fixes(fix))
}

/// Mirrors `ValidateReleaseName` in Helm's `pkg/chartutil/validate_name.go`.
fn check_name(body: &Value) -> Option<Finding> {
    let entry = body.entry("name")?;
    let name = entry.value.as_str()?;
    let is_label = |label: &str| {
        let is_allowed =
            |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        !label.is_empty() && label.bytes().all(is_allowed) && label.trim_matches('-') == label
    };
    if name.len() <= MAX_NAME_LENGTH && name.split('.').all(is_label) {
        return None;
    }
    let message = format!(
        "a release's name must have 1 to {MAX_NAME_LENGTH} lower-case letters, digits, `-` and \
         `.`, and start and end with a letter or a digit"
    );
    Some(Finding::new(Code::InvalidValue, entry.key_span, message))
}

/// Mirrors the end of `ModifyPlan`.
fn check_version(body: &Value, options: &HelmOptions) -> Option<Finding> {
    let entry = body.entry("version")?;
    let version = options.version?;
    if version.0 < 3 || version > KNOWN_VERSION || !is_version_range(entry.value.as_str()?) {
        return None;
    }
    let message = "plan fails on a range, since `version` must equal the version of the chart that \
                   is found: give one version";
    Some(Finding::new(Code::InvalidValue, entry.key_span, message))
}
