//! Reports `renamed` where the state has the object at an address that has left the configuration.

use kubetf_finding::{Action, Code, Finding, ProposedFix};
use kubetf_hcl::{Address, ModulePath};
use kubetf_kubernetes::{Live, stored_data};

use crate::check::CheckContext;
use crate::object::{Object, lost_on_uninstall};
use crate::state_index::{ModuleMove, StateMatch};

pub(super) fn check(cx: &CheckContext<'_>, object: &Object) {
    if !object.is_whole() || object.live == Live::Absent {
        return;
    }
    match (&object.state_match, object.match_by_identity.as_deref()) {
        (StateMatch::Renamed { from, module: Some(module), .. }, _) => {
            cx.report(renamed_module(object, from, module));
        }
        (StateMatch::Renamed { from, is_forgotten, .. }, _) => {
            let fix =
                if *is_forgotten { ProposedFix::add_import() } else { keep_fix(object, from) };
            cx.report(renamed_resource(object, from, *is_forgotten).with_fix(fix));
        }
        // The address holds another object, so Terraform would refuse a `moved` block.
        (_, Some(StateMatch::Renamed { from, is_forgotten, .. }))
            if object.changed_identity().is_some() =>
        {
            cx.report(renamed_resource(object, from, *is_forgotten));
        }
        _ => {}
    }
}

/// Every object of the module gives the same message at the same place, so it is shown once.
fn renamed_module(object: &Object, from: &Address, module: &ModuleMove) -> Finding {
    let old_call = without_keys(&module.from);
    let new_call = without_keys(&module.to);
    let place = if old_call == new_call {
        "under keys that have".to_owned()
    } else {
        format!("in `{old_call}`, which has")
    };
    let message = format!(
        "the state holds the objects of `{new_call}` {place} left the configuration: apply would \
         delete them and their data"
    );
    let fix = ProposedFix::new(
        "Keep the module's objects: add a `moved` block",
        Action::AddMovedOrImport { from: from.clone() },
    );
    object.finding_on(Code::Renamed, module.span, message).with_fix(fix)
}

fn without_keys(module: &ModulePath) -> String {
    let steps: Vec<_> = module.0.iter().map(|step| format!("module.{}", step.name)).collect();
    steps.join(".")
}

fn renamed_resource(object: &Object, from: &Address, is_forgotten: bool) -> Finding {
    let body = object.live_object().map_or(&object.prepared.object, |live| &live.body);
    let lost = match object.gvk() {
        _ if object.is_release() => lost_on_uninstall(&object.live).map(|loss| loss.what),
        gvk => gvk.and_then(|gvk| stored_data::lost_with_object(gvk, body)).map(String::from),
    };
    let outcome = if is_forgotten {
        "nothing imports it here, so apply would fail to create it".to_owned()
    } else if let Some(data) = lost {
        format!("apply would delete it, and {data}")
    } else {
        "apply would delete it".to_owned()
    };
    let message = format!(
        "the state holds {} as `{from}`, which has left the configuration: {outcome}",
        object.label()
    );
    object.finding(Code::Renamed, message)
}

fn keep_fix(object: &Object, from: &Address) -> ProposedFix {
    let title = if from.resource_type == object.address().resource_type {
        "Keep the object: add a `moved` block"
    } else {
        "Keep the object: add `removed` and `import` blocks"
    };
    ProposedFix::new(title, Action::AddMovedOrImport { from: from.clone() })
}

#[cfg(test)]
mod tests {
    use crate::fixture::check;
    use crate::fixture::samples::{namespace_block, namespaces};

    #[test]
    fn a_rename_deletes_the_object_unless_something_carries_it_over() {
        let old = namespaces(&["shop"], &[("kubernetes_manifest.old", "shop")]);
        let removed =
            "removed {\n from = kubernetes_manifest.old\n lifecycle { destroy = false }\n}\n";
        let import = "import {\n to = kubernetes_manifest.new\n id = \"apiVersion=v1,kind=Namespace,name=shop\"\n}\n";
        let moved = |from, to| {
            format!(
                "moved {{\n from = kubernetes_manifest.{from}\n to = kubernetes_manifest.{to}\n}}\n"
            )
        };
        for insufficient in ["", removed, import] {
            check(&(namespace_block("new", "shop", "# expect: renamed", "") + insufficient + &old));
        }
        for sufficient in [
            moved("old", "new"),
            moved("between", "new") + &moved("old", "between"),
            removed.to_owned() + import,
        ] {
            check(&(namespace_block("new", "shop", "", "") + &sufficient + &old));
        }
    }

    #[test]
    fn terraform_carries_a_new_count_over_for_a_resource_but_not_for_a_module() {
        check(
            &(namespace_block("a", "shop", "", "count = 1")
                + &namespaces(&["shop"], &[("kubernetes_manifest.a", "shop")])),
        );
        let applied = namespaces(&["shop"], &[("module.m.kubernetes_manifest.a", "shop")]);
        let call = "module \"m\" {\n source = \"./m\"\n count = 1\n}\n";
        let marked = call.replace("count = 1", "count = 1 # expect: renamed");
        check(&format!(
            "{marked}\n#- m/main.tf\n{}{applied}",
            namespace_block("a", "shop", "", "")
        ));
        check(&format!(
            "{call}moved {{\n from = module.m\n to = module.m[0]\n}}\n#- m/main.tf\n{}{applied}",
            namespace_block("a", "shop", "", "")
        ));
    }

    #[test]
    fn an_object_that_shifts_to_another_index_is_not_unmanaged() {
        let applied = [
            ("kubernetes_manifest.a[0]", "a"),
            ("kubernetes_manifest.a[1]", "b"),
            ("kubernetes_manifest.a[2]", "c"),
        ];
        let shifted = |names: &str, mark| {
            let block = namespace_block(
                "a",
                &format!("${{{names}[count.index]}}"),
                mark,
                &format!("count = length({names})"),
            );
            check(
                &(block.replacen("} }\n", "} } # expect: data-loss\n", 1)
                    + &namespaces(&["a", "b", "c", "d"], &applied)),
            );
        };
        shifted(r#"["b", "c"]"#, "# expect: renamed");
        shifted(r#"["c", "b", "a"]"#, "");
        shifted(r#"["a", "b", "d"]"#, "# expect: unmanaged-object");
    }
}
