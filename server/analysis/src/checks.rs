//! The list of checks. Each check has a file of its own, with its tests at the end.

mod autoscaled_replicas;
mod broken_reference;
mod chart;
mod cluster;
mod dangling_reference;
mod dangling_rule;
mod deprecated;
mod drift;
mod dropped_object;
mod dry_run_rejection;
mod dry_run_rewrite;
mod duplicate_object;
mod early_token;
mod edited_setting;
mod failing_update;
mod handover;
mod immutable_field;
mod kind;
mod metadata;
mod missing_dependency;
mod missing_object;
mod namespace;
mod never_applied;
mod null_selector;
mod overwritten_part;
mod pending_create;
mod pending_destroy;
mod pending_edit;
mod pending_unknown;
mod pending_update;
mod pod_security;
mod provider_quirk;
mod provider_rule;
mod refused_move;
mod release_status;
mod renamed;
mod replacement;
mod replacing_field;
mod rollout_wait;
mod scale_down;
mod schema;
mod server_warning;
mod shared_manager;
mod ssa_conflict;
mod state_id;
mod syntax;
mod unawaited;
mod unbound_claim;
mod unhealthy;
mod unknown_value;
mod unmanaged_object;
mod unplanned_change;
mod unread_resource;
mod unsent_edit;
mod values_schema;
mod wrong_cluster;

pub(crate) use self::unread_resource::unknown_types;
use crate::check::{Check, CheckFn};

const PROVIDER_RULE: Check =
    Check { name: "provider_rule", run: CheckFn::Object(provider_rule::check) };
const KIND: Check = Check { name: "kind", run: CheckFn::Object(kind::check) };
const SCHEMA: Check = Check { name: "schema", run: CheckFn::Object(schema::check) };
const METADATA: Check = Check { name: "metadata", run: CheckFn::Object(metadata::check) };

/// The checks that also run on code that is switched off.
pub(crate) const TEXT_CHECKS: &[Check] = &[PROVIDER_RULE, KIND, SCHEMA, METADATA];

/// The order matters only to `precedence.rs`: a check comes after those that may hide its findings.
pub(crate) const CHECKS: &[Check] = &[
    // The object as it is written.
    PROVIDER_RULE,
    KIND,
    SCHEMA,
    METADATA,
    Check { name: "provider_quirk", run: CheckFn::Object(provider_quirk::check) },
    Check { name: "null_selector", run: CheckFn::Object(null_selector::check) },
    Check { name: "deprecated", run: CheckFn::Object(deprecated::check) },
    // A Helm release's chart, values and status.
    Check { name: "chart", run: CheckFn::Object(chart::check) },
    Check { name: "values_schema", run: CheckFn::Object(values_schema::check) },
    Check { name: "unknown_value", run: CheckFn::Object(unknown_value::check) },
    Check { name: "release_status", run: CheckFn::Object(release_status::check) },
    Check { name: "dropped_object", run: CheckFn::Object(dropped_object::check) },
    Check { name: "unsent_edit", run: CheckFn::Object(unsent_edit::check) },
    // Which object it is, in the configuration, the state and the cluster.
    Check { name: "duplicate_object", run: CheckFn::Object(duplicate_object::check) },
    Check { name: "state_id", run: CheckFn::Object(state_id::check) },
    Check { name: "handover", run: CheckFn::Object(handover::check) },
    Check { name: "replacement", run: CheckFn::Object(replacement::check) },
    Check { name: "missing_object", run: CheckFn::Object(missing_object::check) },
    Check { name: "unmanaged_object", run: CheckFn::Object(unmanaged_object::check) },
    Check { name: "renamed", run: CheckFn::Object(renamed::check) },
    Check { name: "pending_create", run: CheckFn::Object(pending_create::check) },
    // Updates that fail, never converge or lose data.
    Check { name: "replacing_field", run: CheckFn::Object(replacing_field::check) },
    Check { name: "immutable_field", run: CheckFn::Object(immutable_field::check) },
    Check { name: "ssa_conflict", run: CheckFn::Object(ssa_conflict::check) },
    Check { name: "scale_down", run: CheckFn::Object(scale_down::check) },
    Check { name: "failing_update", run: CheckFn::Object(failing_update::check) },
    Check { name: "never_applied", run: CheckFn::Object(never_applied::check) },
    Check { name: "unplanned_change", run: CheckFn::Object(unplanned_change::check) },
    // What goes wrong after the object is written.
    Check { name: "rollout_wait", run: CheckFn::Object(rollout_wait::check) },
    Check { name: "unbound_claim", run: CheckFn::Object(unbound_claim::check) },
    Check { name: "early_token", run: CheckFn::Object(early_token::check) },
    Check { name: "pod_security", run: CheckFn::Object(pod_security::check) },
    Check { name: "autoscaled_replicas", run: CheckFn::Object(autoscaled_replicas::check) },
    // What only the server knows.
    Check { name: "dry_run_rewrite", run: CheckFn::DryRun(dry_run_rewrite::check) },
    Check { name: "dry_run_rejection", run: CheckFn::DryRun(dry_run_rejection::check) },
    Check { name: "missing_dependency", run: CheckFn::DryRun(missing_dependency::check) },
    Check { name: "unbound_stored_claim", run: CheckFn::DryRun(unbound_claim::check_stored) },
    Check { name: "server_warning", run: CheckFn::DryRun(server_warning::check) },
    // The object among the others.
    Check { name: "shared_manager", run: CheckFn::Object(shared_manager::check) },
    Check { name: "overwritten_part", run: CheckFn::Object(overwritten_part::check) },
    Check { name: "namespace", run: CheckFn::Object(namespace::check) },
    Check { name: "broken_reference", run: CheckFn::Object(broken_reference::check) },
    Check { name: "dangling_reference", run: CheckFn::Object(dangling_reference::check) },
    Check { name: "dangling_rule", run: CheckFn::Object(dangling_rule::check) },
    Check { name: "unawaited", run: CheckFn::Block(unawaited::check) },
    // Updates that succeed, and the object's health.
    Check { name: "drift", run: CheckFn::Object(drift::check) },
    Check { name: "pending_update", run: CheckFn::Object(pending_update::check) },
    Check { name: "pending_edit", run: CheckFn::Object(pending_edit::check) },
    Check { name: "pending_unknown", run: CheckFn::Object(pending_unknown::check) },
    Check { name: "edited_setting", run: CheckFn::Object(edited_setting::check) },
    Check { name: "unhealthy", run: CheckFn::Object(unhealthy::check) },
    // The root module as a whole.
    Check { name: "wrong_cluster", run: CheckFn::Root(wrong_cluster::check) },
    Check { name: "pending_destroy", run: CheckFn::Root(pending_destroy::check) },
    Check { name: "refused_move", run: CheckFn::Root(refused_move::check) },
    Check { name: "unread_resource", run: CheckFn::Root(unread_resource::check) },
    Check { name: "cluster", run: CheckFn::Root(cluster::check) },
    Check { name: "syntax", run: CheckFn::Root(syntax::check) },
];
