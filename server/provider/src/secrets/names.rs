//! What the name of an attribute, and the shape of its value, say about whether it is a secret.

/// A name with one of these in it holds a secret, or leads to one.
const SECRET_PARTS: [&str; 14] = [
    "access_key",
    "api_key",
    "apikey",
    "client_key",
    "connection_string",
    "credential",
    "kube_admin_config",
    "kube_config",
    "kubeconfig",
    "passw",
    "private_key",
    "secret",
    "sensitive",
    "token",
];

/// A name that ends in one of these only names something, even if that is a secret: `secret_name`.
const REFERENCE_WORDS: [&str; 4] = ["arn", "name", "namespace", "version"];

/// A name that ends in one of these, or in its plural, is public unless it has a secret part.
const PUBLIC_WORDS: &str = "\
    account address annotation arch architecture bucket chart cidr class cluster context count \
    description digest domain email endpoint env environment filename fqdn host hostname id \
    identifier image ip ipv4 ipv6 issuer kind label link location network number partition port \
    prefix project range region registry replica repository revision role sha size sku stage \
    state status subnet suffix tag tier type uid uri url uuid zone";

/// These names are public only as a whole.
const PUBLIC_NAMES: [&str; 5] =
    ["cidr_block", "cidr_blocks", "database", "ipv4_cidr_block", "tags_all"];

/// The longest name in DNS is 253 bytes. An ARN or an image with its digest is a little longer at
/// most.
const MAX_PUBLIC_TEXT_LEN: usize = 512;

pub(crate) fn is_public(name: &str, text: &str) -> bool {
    let name = snake_case(name);
    let word = last_word(&name);
    let is_public_word = PUBLIC_WORDS.split(' ').any(|public| is_or_is_plural_of(word, public));
    let is_public_name =
        (is_public_word || PUBLIC_NAMES.contains(&name.as_str())) && !has_secret_part(&name);
    (is_reference(&name) || is_public_name) && !may_hold_credentials(text)
}

/// A map under such a plural holds values of one kind. An object under a singular name, such as
/// `cluster`, holds all kinds.
pub(crate) fn is_map_of_public_values(name: &str) -> bool {
    matches!(
        last_word(&snake_case(name)),
        "annotations" | "arns" | "ids" | "ips" | "labels" | "names" | "tags"
    )
}

pub(crate) fn is_secret(name: &str) -> bool {
    let name = snake_case(name);
    has_secret_part(&name) && !is_reference(&name)
}

/// Whether the attribute is the secret itself. A `secret_id` or a `secret` is often only the name
/// of one.
pub(crate) fn is_credential(name: &str) -> bool {
    matches!(last_word(name), "password" | "token")
}

fn has_secret_part(name: &str) -> bool {
    SECRET_PARTS.iter().any(|part| name.contains(part))
}

fn is_reference(name: &str) -> bool {
    REFERENCE_WORDS.iter().any(|reference| is_or_is_plural_of(last_word(name), reference))
}

fn last_word(name: &str) -> &str {
    name.rsplit('_').next().unwrap_or(name)
}

fn is_or_is_plural_of(word: &str, singular: &str) -> bool {
    matches!(word.strip_prefix(singular), Some("" | "s" | "es"))
}

/// Outputs are also written as `dbHost` and `db-host`.
fn snake_case(name: &str) -> String {
    let mut snake = String::with_capacity(name.len());
    let mut follows_lower_case = false;
    for character in name.chars() {
        if character.is_ascii_uppercase() && follows_lower_case {
            snake.push('_');
        }
        follows_lower_case = character.is_ascii_lowercase();
        snake.push(if character == '-' { '_' } else { character.to_ascii_lowercase() });
    }
    snake
}

/// Whether the text is a document, a connection string, or a URL with a user, a query or a path. A
/// path counts because it is the secret of a webhook.
pub(crate) fn may_hold_credentials(text: &str) -> bool {
    if text.len() > MAX_PUBLIC_TEXT_LEN || text.contains(['\n', '?', '=', '{']) {
        return true;
    }
    match text.split_once("://") {
        Some((_, rest)) => rest.contains('@') || rest.trim_end_matches('/').contains('/'),
        None => text
            .split_once('@')
            .is_some_and(|(user, host)| user.contains(':') && !host.starts_with("sha256:")),
    }
}
