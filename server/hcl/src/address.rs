//! Terraform's addresses of modules and resource instances.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use smol_str::SmolStr;

/// The address of a resource instance, such as `module.app["a"].kubernetes_service.web[0]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    pub module: ModulePath,
    pub mode: ResourceMode,
    pub resource_type: SmolStr,
    pub name: SmolStr,
    pub key: InstanceKey,
}

/// The calls that lead to a module instance. The path of the root module is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModulePath(pub Vec<ModuleStep>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleStep {
    pub name: SmolStr,
    pub key: InstanceKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ResourceMode {
    Managed,
    Data,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum InstanceKey {
    None,
    Index(u64),
    Name(SmolStr),
    /// Stands for all instances of a block whose `count` or `for_each` is unknown. It prints as
    /// nothing.
    Unknown,
}

/// A provider configuration, after inheritance and `providers` maps are resolved.
///
/// It prints as users write it (`kubernetes.east`), and parses as a state writes it
/// (`provider["HOST/hashicorp/kubernetes"].east`).
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProviderAddress {
    /// The module that holds the `provider` block, or the root if there is no block.
    pub module: ModulePath,
    /// The local name, such as `kubernetes-alpha`.
    pub name: SmolStr,
    pub alias: Option<SmolStr>,
    /// The source in lower case and without the host, such as `hashicorp/kubernetes`.
    pub source: SmolStr,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not the address of a {expected}")]
pub struct InvalidAddress {
    text: String,
    expected: &'static str,
}

impl Address {
    pub fn with_key(&self, key: InstanceKey) -> Address {
        Address { key, ..self.clone() }
    }

    /// Returns the address of the block. The keys of the modules around it stay.
    pub fn without_key(&self) -> Address {
        self.with_key(InstanceKey::None)
    }
}

impl ModulePath {
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn child(&self, name: SmolStr, key: InstanceKey) -> ModulePath {
        ModulePath(self.0.iter().cloned().chain([ModuleStep { name, key }]).collect())
    }

    pub(crate) fn join(&self, relative: ModulePath) -> ModulePath {
        ModulePath(self.0.iter().cloned().chain(relative.0).collect())
    }

    /// Returns the calling module and the call, or `None` for the root module.
    pub(crate) fn split_last(&self) -> Option<(ModulePath, &ModuleStep)> {
        let (last, above) = self.0.split_last()?;
        Some((ModulePath(above.to_vec()), last))
    }

    fn write_as_prefix(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.is_root() { Ok(()) } else { write!(f, "{self}.") }
    }
}

/// Puts a provider's source in the form of [`ProviderAddress::source`].
/// `Registry.Example/Alekc/kubectl` gives `alekc/kubectl`, and `kubernetes` gives
/// `hashicorp/kubernetes`.
pub(crate) fn normalize_provider_source(written: &str) -> SmolStr {
    let written = written.to_lowercase();
    // An old state writes `-` for the namespace of an official provider.
    let namespace = match written.rsplit('/').nth(1) {
        None | Some("-") => "hashicorp",
        Some(namespace) => namespace,
    };
    smol_str::format_smolstr!("{namespace}/{}", provider_type(&written))
}

/// Returns the last part of a provider's source: `hashicorp/helm` gives `helm`.
pub fn provider_type(source: &str) -> &str {
    source.rsplit_once('/').map_or(source, |(_, provider_type)| provider_type)
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.module.write_as_prefix(f)?;
        let mode = if self.mode == ResourceMode::Data { "data." } else { "" };
        write!(f, "{mode}{}.{}{}", self.resource_type, self.name, self.key)
    }
}

impl Display for ModulePath {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, step) in self.0.iter().enumerate() {
            let separator = if index == 0 { "" } else { "." };
            write!(f, "{separator}module.{}{}", step.name, step.key)?;
        }
        Ok(())
    }
}

impl Display for ProviderAddress {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.module.write_as_prefix(f)?;
        f.write_str(&self.name)?;
        match &self.alias {
            Some(alias) => write!(f, ".{alias}"),
            None => Ok(()),
        }
    }
}

impl Display for InstanceKey {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            InstanceKey::None | InstanceKey::Unknown => Ok(()),
            InstanceKey::Index(index) => write!(f, "[{index}]"),
            InstanceKey::Name(name) => write!(f, "[{}]", crate::write::quote(name)),
        }
    }
}

impl FromStr for Address {
    type Err = InvalidAddress;

    fn from_str(text: &str) -> Result<Address, InvalidAddress> {
        parse(text, "resource", Address::from_steps)
    }
}

impl FromStr for ModulePath {
    type Err = InvalidAddress;

    fn from_str(text: &str) -> Result<ModulePath, InvalidAddress> {
        parse(text, "module", |steps| match ModulePath::split_prefix(steps) {
            (module, []) => Some(module),
            _ => None,
        })
    }
}

impl FromStr for ProviderAddress {
    type Err = InvalidAddress;

    fn from_str(text: &str) -> Result<ProviderAddress, InvalidAddress> {
        parse(text, "provider", ProviderAddress::from_steps)
    }
}

impl ProviderAddress {
    fn from_steps(steps: &[AddressStep]) -> Option<ProviderAddress> {
        let (module, rest) = ModulePath::split_prefix(steps);
        let (source, alias) = match rest {
            [(word, _), ..] if word != "provider" => return None,
            [(_, InstanceKey::Name(source))] => (source, None),
            [(_, InstanceKey::Name(source)), (alias, _)] => (source, Some(alias.clone())),
            _ => return None,
        };
        let source = normalize_provider_source(source);
        Some(ProviderAddress { module, name: provider_type(&source).into(), alias, source })
    }
}

/// One dotted part of an address, with the key that follows it.
pub(crate) type AddressStep = (SmolStr, InstanceKey);

impl Address {
    pub(crate) fn from_steps(steps: &[AddressStep]) -> Option<Address> {
        let (module, rest) = ModulePath::split_prefix(steps);
        let (mode, rest) = match rest {
            [(word, InstanceKey::None), rest @ ..] if word == "data" => (ResourceMode::Data, rest),
            _ => (ResourceMode::Managed, rest),
        };
        let [(resource_type, InstanceKey::None), (name, key)] = rest else { return None };
        Some(Address {
            module,
            mode,
            resource_type: resource_type.clone(),
            name: name.clone(),
            key: key.clone(),
        })
    }
}

impl ModulePath {
    /// Splits the leading `module.NAME` pairs from the steps that follow them.
    pub(crate) fn split_prefix(mut steps: &[AddressStep]) -> (ModulePath, &[AddressStep]) {
        let mut path = Vec::new();
        while let [(word, InstanceKey::None), (name, key), rest @ ..] = steps
            && word == "module"
        {
            path.push(ModuleStep { name: name.clone(), key: key.clone() });
            steps = rest;
        }
        (ModulePath(path), steps)
    }
}

fn parse<T>(
    text: &str,
    expected: &'static str,
    read: impl Fn(&[AddressStep]) -> Option<T>,
) -> Result<T, InvalidAddress> {
    split_steps(text.trim())
        .and_then(|steps| read(&steps))
        .ok_or_else(|| InvalidAddress { text: text.to_owned(), expected })
}

fn split_steps(mut text: &str) -> Option<Vec<AddressStep>> {
    let mut steps = Vec::new();
    while !text.is_empty() {
        if !steps.is_empty() {
            text = text.strip_prefix('.')?;
        }
        let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
        if name.is_empty()
            || name.contains(|c: char| c.is_ascii() && !c.is_alphanumeric() && c != '_' && c != '-')
        {
            return None;
        }
        let (key, rest) = match rest.strip_prefix('[') {
            Some(inside) => split_key(inside)?,
            None => (InstanceKey::None, rest),
        };
        steps.push((name.into(), key));
        text = rest;
    }
    Some(steps)
}

/// Reads a key and its closing bracket, and returns the text after them too.
fn split_key(text: &str) -> Option<(InstanceKey, &str)> {
    if !text.starts_with('"') {
        let (digits, rest) = text.split_once(']')?;
        return Some((InstanceKey::Index(digits.parse().ok()?), rest));
    }
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let name = strings.next()?.ok()?.replace("$${", "${").replace("%%{", "%{");
    Some((InstanceKey::Name(name.into()), text[strings.byte_offset()..].strip_prefix(']')?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_print_as_they_are_read() {
        for text in [
            "a.b",
            "data.a.b[3]",
            r#"module.m["x.y]\"\n$${z}"].module.n[0].a.b["é"]"#,
            "module.data.a.module",
        ] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
        assert_eq!("".parse(), Ok(ModulePath::default()));
        assert_eq!(
            r#"a.b["$${x}"]"#.parse::<Address>().unwrap().key,
            InstanceKey::Name("${x}".into())
        );
    }

    #[test]
    fn refuses_invalid_addresses() {
        for text in
            ["", "a", "a.b.c", "a.b[", "a.b[x]", "a[0].b", "module.m", "a.b c", "a..b", "a.b."]
        {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }

    #[test]
    fn reads_the_provider_of_a_state() {
        let address: ProviderAddress =
            r#"module.m.provider["example.com/Alekc/kubectl"].east"#.parse().unwrap();
        assert_eq!(
            (address.to_string().as_str(), address.source.as_str()),
            ("module.m.kubectl.east", "alekc/kubectl")
        );
    }
}
