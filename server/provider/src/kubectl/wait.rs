//! `wait_for`, whose keys are dotted paths in which an index is a step of its own.

use kubetf_hcl::Instance;

use crate::arguments;
use crate::desired::{Fault, FaultKind, Mend};

pub(super) fn faults(instance: &Instance) -> Vec<Fault> {
    let fields = arguments::blocks(&instance.body, "wait_for").iter().flat_map(|wait| arguments::blocks(wait, "field"));
    let faults = fields.filter_map(|field| {
        let key = field.entry("key")?;
        let written = key.value.as_str()?;
        let mended = written.replace('[', ".[").replace("..[", ".[");
        let message = format!("`{written}` never matches, so apply waits until it times out; write `{mended}`");
        (mended != written).then(|| {
            Fault::new(FaultKind::WaitField, key.key_span, message).mended([Mend::Set(mended.as_str().into())])
        })
    });
    faults.collect()
}
