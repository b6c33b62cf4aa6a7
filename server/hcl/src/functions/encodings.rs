//! Base64, hashes and other encodings of a string's bytes.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::Digest;

use super::arguments::{CallResult, Invocation};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);
/// The characters that Go escapes in a URL's query.
const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) fn digest_text(call: &mut Invocation, digest: fn(&[u8]) -> String) -> CallResult {
    Ok(call.string(digest(call.text(0)?.as_bytes())))
}

pub(super) fn base64(bytes: &[u8]) -> String {
    BASE64.encode(bytes)
}

pub(super) fn base64_hash<D: Digest>(bytes: &[u8]) -> String {
    base64(&D::digest(bytes))
}

pub(super) fn hex_hash<D: Digest>(bytes: &[u8]) -> String {
    hex(&D::digest(bytes))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn urlencode(text: &str) -> String {
    utf8_percent_encode(text, QUERY).to_string().replace("%20", "+")
}

pub(super) fn base64decode(call: &mut Invocation) -> CallResult {
    Ok(call.string(String::from_utf8(decoded(call)?).map_err(|_| "the result is not UTF-8")?))
}

fn decoded(call: &Invocation) -> CallResult<Vec<u8>> {
    let text = call.text(0)?.replace(['\r', '\n'], "");
    BASE64.decode(text).map_err(|_| "the text is not base64".into())
}

enum Charset {
    Utf8,
    Utf16 { is_big_endian: bool },
    Legacy(&'static encoding_rs::Encoding),
}

/// Terraform takes IANA names, and `encoding_rs` the labels of the web, which differ. So only a
/// character set's own name is accepted.
fn charset(call: &Invocation) -> CallResult<Charset> {
    let name = call.text(1)?.to_ascii_uppercase();
    let named = encoding_rs::Encoding::for_label(name.as_bytes());
    match (name.as_str(), named.filter(|encoding| encoding.name().eq_ignore_ascii_case(&name))) {
        ("UTF-8", _) => Ok(Charset::Utf8),
        ("UTF-16LE" | "UTF-16BE", _) => Ok(Charset::Utf16 { is_big_endian: name.ends_with("BE") }),
        (_, Some(encoding)) if encoding.is_single_byte() => Ok(Charset::Legacy(encoding)),
        _ => Err(call.unsupported("with this character set")),
    }
}

pub(super) fn textencodebase64(call: &mut Invocation) -> CallResult {
    let text = call.text(0)?;
    let bytes = match charset(call)? {
        Charset::Utf8 => text.as_bytes().to_vec(),
        Charset::Utf16 { is_big_endian } => text
            .encode_utf16()
            .flat_map(if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
            .collect(),
        Charset::Legacy(encoding) => match encoding.encode(&text) {
            (bytes, _, false) => bytes.into_owned(),
            _ => return Err("the character set cannot hold the text".into()),
        },
    };
    Ok(call.string(base64(&bytes)))
}

pub(super) fn textdecodebase64(call: &mut Invocation) -> CallResult {
    let encoding = match charset(call)? {
        Charset::Utf8 => encoding_rs::UTF_8,
        Charset::Utf16 { is_big_endian: true } => encoding_rs::UTF_16BE,
        Charset::Utf16 { is_big_endian: false } => encoding_rs::UTF_16LE,
        Charset::Legacy(encoding) => encoding,
    };
    let bytes = decoded(call)?;
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
    Ok(call.string(text.ok_or("the bytes are not in that character set")?))
}

pub(super) fn uuidv5(call: &mut Invocation) -> CallResult {
    const DNS: u128 = 0x6ba7b810_9dad_11d1_80b4_00c04fd430c8;
    let namespace = match call.text(0)?.as_str() {
        "dns" => DNS,
        "url" => DNS + (1 << 96),
        "oid" => DNS + (2 << 96),
        "x500" => DNS + (4 << 96),
        other => {
            let digits = other.replace('-', "");
            match u128::from_str_radix(&digits, 16) {
                Ok(uuid) if digits.len() == 32 => uuid,
                _ => return Err(call.unsupported("in this namespace")),
            }
        }
    };

    let mut hash = sha1::Sha1::new()
        .chain_update(namespace.to_be_bytes())
        .chain_update(call.text(1)?.as_bytes())
        .finalize();
    // These bits hold the UUID's version and variant.
    hash[6] = hash[6] & 0x0f | 0x50;
    hash[8] = hash[8] & 0x3f | 0x80;
    Ok(call.string([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&hash[group])).join("-")))
}
