//! `renamed`, for a `moved` block between two resource types, which the provider refuses.

use kubetf_hcl::InstanceKey;
use kubetf_hcl::evaluation::MoveEndpoint;

use super::Tally;
use crate::finding::{Code, Finding};
use crate::proposed_fix::{Action, ProposedFix};
use crate::root::Root;

pub(super) fn check(root: &Root<'_>, tally: &mut Tally) {
    let world = root.world;
    for moved in &world.evaluation.moves {
        let (MoveEndpoint::Resource(from), MoveEndpoint::Resource(to)) = (&moved.from, &moved.to)
        else {
            continue;
        };
        if !kubetf_provider::refuses_move(
            &from.resource_type,
            &to.resource_type,
            world.options.provider_version,
        ) {
            continue;
        }
        // Terraform asks the provider only when there is something to move.
        let Some(ledger) = &root.ledger else {
            tally.skip(format!(
                "the `moved` block to `{to}` changes the type, so plan fails if the state holds `{from}`"
            ));
            continue;
        };
        let is_whole_block = from.key == InstanceKey::None && to.key == InstanceKey::None;
        let mut arrivals = ledger.type_changes();
        if !arrivals.any(|address| address == to || is_whole_block && address.without_key() == *to)
        {
            continue;
        }
        let action = Action::ReplaceMove { header: moved.header, from: from.clone() };
        let remedy = ProposedFix::new(
            "Keep the object: replace this block with `removed` and `import` blocks",
            action,
        );
        let message = format!(
            "the provider cannot move `{from}` to another type, so plan fails: in place of this block, add `removed` \
             without destroy for it, and `import` for `{to}`"
        );
        let finding = Finding::new(Code::Renamed, moved.header, message)
            .with_fixes(is_whole_block.then_some(remedy));
        tally.findings.push(Finding { address: Some(to.clone()), ..finding });
    }
}
