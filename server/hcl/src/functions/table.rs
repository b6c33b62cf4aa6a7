//! The table of all functions, with the number of their arguments and how they treat sensitive
//! ones.

use std::ops::RangeInclusive;

use bigdecimal::RoundingMode;
use md5::Md5;
use sha1::Sha1;
use sha2::{Sha256, Sha512};

use super::arguments::{CallResult, EarlyReturn, Invocation, wholly_known};
use super::encodings::{base64, base64_hash, digest_text, hex_hash};
use super::files::digest_file;
use super::strings::trim;
use super::{
    collections, documents, encodings, files, format, manifests, network, numbers, objects,
    patterns, strings, time,
};
use crate::types::Type;
use crate::value::{Encoding, UnknownReason};
use Sensitivity::{Own, Parts, Whole};

/// How the sensitivity of the arguments carries over to the result.
pub(super) enum Sensitivity {
    /// Anything sensitive in an argument makes the whole result sensitive.
    Whole,
    /// Sensitive parts stay sensitive in the result. Only an argument that is sensitive as a whole
    /// makes all of it sensitive.
    Parts,
    /// The function marks its result itself.
    Own,
}

/// A function's allowed argument counts, its sensitivity and its implementation.
type Function = (RangeInclusive<usize>, Sensitivity, fn(&mut Invocation) -> CallResult);

const MANY: usize = usize::MAX;

pub(super) fn find(name: &str) -> Option<Function> {
    let function: Function = match name {
        "abs" => (1..=1, Whole, numbers::abs),
        "abspath" => (1..=1, Whole, files::abspath),
        "alltrue" => (1..=1, Whole, |call| collections::all_or_any(call, false)),
        "anytrue" => (1..=1, Whole, |call| collections::all_or_any(call, true)),
        "base64decode" => (1..=1, Whole, encodings::base64decode),
        "base64encode" => (1..=1, Whole, |call| digest_text(call, base64)),
        "base64gzip" => (1..=1, Whole, unsupported),
        "base64sha256" => (1..=1, Whole, |call| digest_text(call, base64_hash::<Sha256>)),
        "base64sha512" => (1..=1, Whole, |call| digest_text(call, base64_hash::<Sha512>)),
        "basename" => (1..=1, Whole, |call| strings::map(call, files::basename)),
        "bcrypt" => (1..=2, Whole, impure),
        "ceil" => (1..=1, Whole, |call| numbers::round(call, RoundingMode::Ceiling)),
        "chomp" => (1..=1, Parts, |call| trim(call, |text, _| text.trim_end_matches(['\r', '\n']))),
        "chunklist" => (2..=2, Parts, collections::chunklist),
        "cidrhost" => (2..=2, Whole, network::cidrhost),
        "cidrnetmask" => (1..=1, Whole, network::cidrnetmask),
        "cidrsubnet" => (3..=3, Whole, network::cidrsubnet),
        "cidrsubnets" => (1..=MANY, Whole, network::cidrsubnets),
        "coalesce" => (1..=MANY, Whole, collections::coalesce),
        "coalescelist" => (1..=MANY, Whole, collections::coalescelist),
        "compact" => (1..=1, Whole, collections::compact),
        "concat" => (1..=MANY, Parts, collections::concat),
        "contains" => (2..=2, Whole, collections::contains),
        "csvdecode" => (1..=1, Whole, documents::csvdecode),
        "dirname" => (1..=1, Whole, |call| strings::map(call, files::dirname)),
        "distinct" => (1..=1, Whole, collections::distinct),
        "element" => (2..=2, Parts, collections::element),
        "endswith" => (2..=2, Whole, |call| strings::test(call, |text, end| text.ends_with(end))),
        "ephemeralasnull" => (1..=1, Own, ephemeral_as_null),
        "file" => (1..=1, Whole, files::file),
        "filebase64" => (1..=1, Whole, |call| digest_file(call, base64)),
        "filebase64sha256" => (1..=1, Whole, |call| digest_file(call, base64_hash::<Sha256>)),
        "filebase64sha512" => (1..=1, Whole, |call| digest_file(call, base64_hash::<Sha512>)),
        "fileexists" => (1..=1, Whole, files::fileexists),
        "filemd5" => (1..=1, Whole, |call| digest_file(call, hex_hash::<Md5>)),
        "fileset" => (2..=2, Whole, files::fileset),
        "filesha1" => (1..=1, Whole, |call| digest_file(call, hex_hash::<Sha1>)),
        "filesha256" => (1..=1, Whole, |call| digest_file(call, hex_hash::<Sha256>)),
        "filesha512" => (1..=1, Whole, |call| digest_file(call, hex_hash::<Sha512>)),
        "flatten" => (1..=1, Parts, collections::flatten),
        "floor" => (1..=1, Whole, |call| numbers::round(call, RoundingMode::Floor)),
        "format" => (1..=MANY, Whole, format::format),
        "formatdate" => (2..=2, Whole, time::formatdate),
        "formatlist" => (1..=MANY, Whole, format::formatlist),
        "indent" => (2..=2, Parts, strings::indent),
        "index" => (2..=2, Whole, collections::index),
        "issensitive" => (1..=1, Own, objects::issensitive),
        "join" => (2..=MANY, Parts, strings::join),
        "jsondecode" => (1..=1, Own, documents::jsondecode),
        "jsonencode" => (1..=1, Own, |call| documents::encode(call, Encoding::Json)),
        "keys" => (1..=1, Parts, objects::keys),
        "length" => (1..=1, Own, collections::length),
        "log" => (2..=2, Whole, numbers::log),
        "lookup" => (2..=3, Own, objects::lookup),
        "lower" => (1..=1, Whole, |call| strings::map(call, strings::lower)),
        "matchkeys" => (3..=3, Whole, collections::matchkeys),
        "max" => (1..=MANY, Whole, |call| numbers::min_or_max(call, Ord::max)),
        "md5" => (1..=1, Whole, |call| digest_text(call, hex_hash::<Md5>)),
        "merge" => (0..=MANY, Own, objects::merge),
        "min" => (1..=MANY, Whole, |call| numbers::min_or_max(call, Ord::min)),
        "nonsensitive" => (1..=1, Own, objects::nonsensitive),
        "one" => (1..=1, Whole, collections::one),
        "parseint" => (2..=2, Whole, numbers::parseint),
        "pathexpand" => (1..=1, Whole, files::pathexpand),
        "plantimestamp" => (0..=0, Whole, time_of_plan),
        "pow" => (2..=2, Whole, numbers::pow),
        "provider::kubernetes::manifest_decode" => (1..=1, Own, manifests::manifest_decode),
        "provider::kubernetes::manifest_decode_multi" => {
            (1..=1, Own, manifests::manifest_decode_multi)
        }
        "provider::kubernetes::manifest_encode" => (1..=1, Own, manifests::manifest_encode),
        "range" => (1..=3, Whole, numbers::range),
        "regex" => (2..=2, Whole, patterns::regex),
        "regexall" => (2..=2, Whole, patterns::regexall),
        "replace" => (3..=3, Parts, strings::replace),
        "reverse" => (1..=1, Parts, collections::reverse),
        "rsadecrypt" => (2..=2, Whole, unsupported),
        "sensitive" => (1..=1, Own, |call| Ok(call.args[0].clone().sensitive_if(true))),
        "setintersection" => {
            (1..=MANY, Whole, |call| collections::filter_set(call, |is_in_other| is_in_other))
        }
        "setproduct" => (2..=MANY, Parts, collections::setproduct),
        "setsubtract" => {
            (2..=2, Whole, |call| collections::filter_set(call, |is_in_other| !is_in_other))
        }
        "setunion" => (1..=MANY, Whole, collections::setunion),
        "sha1" => (1..=1, Whole, |call| digest_text(call, hex_hash::<Sha1>)),
        "sha256" => (1..=1, Whole, |call| digest_text(call, hex_hash::<Sha256>)),
        "sha512" => (1..=1, Whole, |call| digest_text(call, hex_hash::<Sha512>)),
        "signum" => (1..=1, Whole, numbers::signum),
        "slice" => (3..=3, Parts, collections::slice),
        "sort" => (1..=1, Whole, collections::sort),
        "split" => (2..=2, Parts, strings::split),
        "startswith" => {
            (2..=2, Whole, |call| strings::test(call, |text, start| text.starts_with(start)))
        }
        "strcontains" => {
            (2..=2, Whole, |call| strings::test(call, |text, part| text.contains(part)))
        }
        "strrev" => (1..=1, Whole, |call| strings::map(call, strings::strrev)),
        "substr" => (3..=3, Whole, strings::substr),
        "sum" => (1..=1, Whole, numbers::sum),
        "templatefile" => (2..=2, Parts, files::templatefile),
        "templatestring" => (2..=2, Parts, files::templatestring),
        "textdecodebase64" => (2..=2, Whole, encodings::textdecodebase64),
        "textencodebase64" => (2..=2, Whole, encodings::textencodebase64),
        "timeadd" => (2..=2, Whole, time::timeadd),
        "timecmp" => (2..=2, Whole, time::timecmp),
        "timestamp" => (0..=0, Whole, impure),
        "title" => (1..=1, Whole, |call| strings::map(call, strings::title)),
        "tobool" => (1..=1, Own, |call| objects::to(call, Type::Bool)),
        "tolist" => (1..=1, Own, |call| objects::to(call, Type::List(Box::new(Type::Any)))),
        "tomap" => (1..=1, Own, |call| objects::to(call, Type::Map(Box::new(Type::Any)))),
        "tonumber" => (1..=1, Own, |call| objects::to(call, Type::Number)),
        "toset" => (1..=1, Own, |call| objects::to(call, Type::Set(Box::new(Type::Any)))),
        "tostring" => (1..=1, Own, |call| objects::to(call, Type::String)),
        "transpose" => (1..=1, Whole, objects::transpose),
        "trim" => {
            (2..=2, Parts, |call| trim(call, |text, set| text.trim_matches(|c| set.contains(c))))
        }
        "trimprefix" => (2..=2, Parts, |call| {
            trim(call, |text, start| text.strip_prefix(start).unwrap_or(text))
        }),
        "trimspace" => (1..=1, Parts, |call| trim(call, |text, _| text.trim())),
        "trimsuffix" => {
            (2..=2, Parts, |call| trim(call, |text, end| text.strip_suffix(end).unwrap_or(text)))
        }
        "upper" => (1..=1, Whole, |call| strings::map(call, strings::upper)),
        "urlencode" => (1..=1, Whole, |call| strings::map(call, encodings::urlencode)),
        "uuid" => (0..=0, Whole, impure),
        "uuidv5" => (2..=2, Whole, encodings::uuidv5),
        "values" => (1..=1, Parts, objects::values),
        "yamldecode" => (1..=1, Own, documents::yamldecode),
        "yamlencode" => (1..=1, Own, |call| documents::encode(call, Encoding::Yaml)),
        "zipmap" => (2..=2, Parts, objects::zipmap),
        _ => return None,
    };
    Some(function)
}

fn impure(call: &mut Invocation) -> CallResult {
    let reason = format!("`{}` gives another value on each run", call.name);
    Err(EarlyReturn::Unknown(UnknownReason::after_apply(reason)))
}

/// Unlike an [`impure`] result, this one is known during plan. A value made from it, such as the
/// year, may well stay the same.
fn time_of_plan(call: &mut Invocation) -> CallResult {
    Err(EarlyReturn::Unknown(format!("`{}` gives another value on each run", call.name).into()))
}

/// Used for `base64gzip`, since Go's compressor cannot be matched byte for byte, and for
/// `rsadecrypt`, since a private key is better left alone.
fn unsupported(call: &mut Invocation) -> CallResult {
    Err(call.unsupported("at all"))
}

/// kubetf marks an ephemeral value only as sensitive, so it cannot tell which parts become null.
fn ephemeral_as_null(call: &mut Invocation) -> CallResult {
    if call.args[0].contains_sensitive() {
        return Err(call.unsupported("of a value that may be ephemeral"));
    }
    Ok(wholly_known(&call.args[0])?.clone())
}
