//! The Pod Security Standards. Mirrors the checks in `k8s.io/pod-security-admission/policy`.

use crate::field::Field;
use crate::identity::Gvk;
use crate::json::Json;
use crate::path::FieldPath;
use crate::references::pod_spec_path;

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

const RESTRICTED_VOLUMES: [&str; 10] = [
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// What a namespace enforces.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    is_restricted: bool,
    /// The minor release of Kubernetes whose rules hold.
    version: u32,
}

#[derive(Debug)]
pub struct Violation {
    pub path: FieldPath,
    /// This follows the field's name in a sentence.
    pub requirement: &'static str,
}

const MUST_BE_TRUE: &str = "must be true";
const MUST_BE_FALSE: &str = "must be false";

impl Violation {
    /// Returns the value that the field needs, if only one will do.
    pub fn required_value(&self) -> Option<bool> {
        match self.requirement {
            MUST_BE_TRUE => Some(true),
            MUST_BE_FALSE => Some(false),
            _ => None,
        }
    }
}

impl Policy {
    /// Gives `None` for a namespace that enforces nothing, or whose labels are not known.
    pub fn of(namespace: &Json) -> Option<Policy> {
        let labels = Field::root(namespace).get("metadata.labels");
        let level = labels
            .key(ENFORCE)
            .text()
            .filter(|level| ["baseline", "restricted"].contains(level))?;
        let version = match labels.key(&format!("{ENFORCE}-version")).text_or("latest")? {
            "latest" => u32::MAX,
            pinned => pinned.strip_prefix("v1.")?.parse().ok()?,
        };
        Some(Policy { is_restricted: level == "restricted", version })
    }

    pub fn level(self) -> &'static str {
        if self.is_restricted { "restricted" } else { "baseline" }
    }

    /// Lists what surely keeps the pods of a Pod or a workload from being admitted.
    pub fn violations(self, gvk: &Gvk, object: &Json) -> Vec<Violation> {
        let Some(path) = pod_spec_path(gvk) else { return Vec::new() };
        let spec = Field::root(object).get(path);
        let containers = [spec.select("initContainers.*"), spec.select("containers.*")].concat();
        let mut checker = Checker { policy: self, spec, containers, violations: Vec::new() };
        checker.baseline();
        if self.is_restricted {
            checker.restricted();
        }
        checker.violations
    }
}

struct Checker<'a> {
    policy: Policy,
    spec: Field<'a>,
    containers: Vec<Field<'a>>,
    violations: Vec<Violation>,
}

impl<'a> Checker<'a> {
    fn baseline(&mut self) {
        let mut flags =
            ["hostNetwork", "hostPID", "hostIPC"].map(|key| self.spec.key(key)).to_vec();
        flags.extend(self.of_containers("securityContext.privileged"));
        self.refuse(flags, "must not be true", Field::is_true);
        self.refuse(self.spec.select("volumes.*.hostPath"), "is not allowed", Field::is_set);
        self.refuse(self.of_containers("ports.*.hostPort"), "is not allowed", |port| {
            port.int().is_some_and(|number| number != 0)
        });
        self.refuse(
            self.of_containers("securityContext.capabilities.add.*"),
            "is not allowed",
            |name| name.text().is_some_and(|name| !BASELINE_CAPABILITIES.contains(&name)),
        );
        for profile in ["seccompProfile.type", "appArmorProfile.type"] {
            self.refuse(self.at_both_levels(profile), "must not be \"Unconfined\"", |kind| {
                kind.is("Unconfined")
            });
        }
        for option in ["seLinuxOptions.user", "seLinuxOptions.role"] {
            self.refuse(self.at_both_levels(option), "is not allowed", Field::is_set);
        }
    }

    fn restricted(&mut self) {
        let volumes = self.spec.select("volumes.*");
        let sources = volumes.iter().flat_map(Field::entries);
        let others = sources.filter(|(key, _)| !RESTRICTED_VOLUMES.contains(&key.as_str()));
        self.refuse(others.map(|(_, source)| source).collect(), "is not allowed", Field::is_set);

        // Root in a user namespace of its own is harmless.
        if self.spec.key("hostUsers").is_null() || self.spec.key("hostUsers").is_true() {
            let flags = self.at_both_levels("runAsNonRoot");
            self.refuse(flags, MUST_BE_TRUE, |flag| *flag.value == Json::Bool(false));
            self.require_at_either_level("runAsNonRoot", MUST_BE_TRUE);
            if self.policy.version >= 23 {
                self.refuse(self.at_both_levels("runAsUser"), "must not be 0", |user| {
                    user.int() == Some(0)
                });
            }
        }
        if self.spec.get("os.name").text_or("linux") == Some("linux") {
            self.restricted_on_linux();
        }
    }

    fn restricted_on_linux(&mut self) {
        if self.policy.version >= 8 {
            let flags = self.in_each_context("allowPrivilegeEscalation");
            self.refuse(flags, MUST_BE_FALSE, |flag| flag.is_null() || flag.is_true());
        }
        if self.policy.version >= 19 {
            let requirement = "must be \"RuntimeDefault\" or \"Localhost\"";
            self.require_at_either_level("seccompProfile.type", requirement);
        }
        if self.policy.version >= 22 {
            self.refuse(self.in_each_context("capabilities.drop"), "must have \"ALL\"", |names| {
                names.value.is_known() && !names.items().any(|name| name.is("ALL"))
            });
            let added = self.of_containers("securityContext.capabilities.add.*");
            self.refuse(added, "is not allowed", |name| {
                name.is_set() && !name.is("NET_BIND_SERVICE")
            });
        }
    }

    fn require_at_either_level(&mut self, keys: &'static str, requirement: &'static str) {
        if self.spec.key("securityContext").get(keys).is_null() {
            self.refuse(self.in_each_context(keys), requirement, Field::is_null);
        }
    }

    /// Lists the written fields that match a pattern in any container.
    fn of_containers(&self, pattern: &str) -> Vec<Field<'a>> {
        self.containers.iter().flat_map(|container| container.select(pattern)).collect()
    }

    /// Lists a field of each container's security context, whether or not it is written.
    fn in_each_context(&self, keys: &'static str) -> Vec<Field<'a>> {
        self.containers.iter().map(|container| container.key("securityContext").get(keys)).collect()
    }

    fn at_both_levels(&self, keys: &'static str) -> Vec<Field<'a>> {
        [vec![self.spec.key("securityContext").get(keys)], self.in_each_context(keys)].concat()
    }

    fn refuse(
        &mut self,
        fields: Vec<Field<'a>>,
        requirement: &'static str,
        is_refused: impl Fn(&Field<'a>) -> bool,
    ) {
        for path in fields.iter().filter(|field| is_refused(field)).map(Field::path) {
            if self.violations.iter().all(|known| known.path != path) {
                self.violations.push(Violation { path, requirement });
            }
        }
    }
}
