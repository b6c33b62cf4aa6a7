//! Functions on RFC 3339 timestamps.

use bigdecimal::{BigDecimal, ToPrimitive};
use jiff::SignedDuration;
use jiff::civil::DateTime;

use super::arguments::{CallResult, Invocation};
use crate::number;

const NOT_A_TIMESTAMP: &str = "the text is not an RFC 3339 timestamp";

struct Timestamp {
    local: DateTime,
    /// The offset is positive east of UTC.
    offset_minutes: i64,
}

pub(super) fn timeadd(call: &mut Invocation) -> CallResult {
    let timestamp = Timestamp::parse(&call.text(0)?).ok_or(NOT_A_TIMESTAMP)?;
    let duration = duration(&call.text(1)?).ok_or("the text is not a duration")?;
    let later =
        timestamp.local.checked_add(duration).map_err(|_| call.unsupported("so far from now"))?;
    let zone = timestamp.zone(Some("Z"), ":");
    Ok(call.string(format!("{}{zone}", later.strftime("%Y-%m-%dT%H:%M:%S"))))
}

pub(super) fn timecmp(call: &mut Invocation) -> CallResult {
    let first = call.text(0)?;
    let second = call.text(1)?;
    let a = Timestamp::parse(&first).ok_or(NOT_A_TIMESTAMP)?;
    let b = Timestamp::parse(&second).ok_or(NOT_A_TIMESTAMP)?;
    let difference = a.local.duration_since(b.local)
        - SignedDuration::from_mins(a.offset_minutes - b.offset_minutes);
    call.numeric(difference.signum())
}

pub(super) fn formatdate(call: &mut Invocation) -> CallResult {
    let layout = call.text(0)?;
    let timestamp = Timestamp::parse(&call.text(1)?).ok_or(NOT_A_TIMESTAMP)?;

    let mut out = String::new();
    let mut rest = layout.as_str();
    let mut is_quoted = false;
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        if rest.starts_with("''") {
            out.push('\'');
            length = 2;
        } else if next == '\'' {
            is_quoted = !is_quoted;
        } else if next.is_ascii_alphabetic() && !is_quoted {
            length = rest.len() - rest.trim_start_matches(next).len();
            out += &timestamp
                .field(&rest[..length])
                .ok_or("the layout has a run of letters that means nothing")?;
        } else {
            out.push(next);
        }
        rest = &rest[length..];
    }

    if is_quoted {
        return Err("the layout has a quote that is not closed".into());
    }
    Ok(call.string(out))
}

impl Timestamp {
    fn parse(text: &str) -> Option<Timestamp> {
        let (local, offset_minutes) = match text.strip_suffix('Z') {
            Some(local) => (local, 0),
            None => {
                let (local, zone) = text.split_at_checked(text.len().checked_sub(6)?)?;
                let (hours, minutes) = zone.strip_prefix(['+', '-'])?.split_once(':')?;
                let size = i64::from(hours.parse::<u8>().ok()?) * 60
                    + i64::from(minutes.parse::<u8>().ok()?);
                (local, if zone.starts_with('-') { -size } else { size })
            }
        };

        // jiff accepts more forms than RFC 3339 does.
        let is_rfc_3339 =
            local.len() >= 19 && local.as_bytes()[10] == b'T' && !local.contains(['Z', '+', '[']);
        if !is_rfc_3339 {
            return None;
        }
        Some(Timestamp { local: local.parse().ok()?, offset_minutes })
    }

    fn field(&self, letters: &str) -> Option<String> {
        let layout = match letters {
            "YYYY" => "%Y",
            "YY" => return Some(format!("{:02}", self.local.year() % 100)),
            "MMMM" => "%B",
            "MMM" => "%b",
            "MM" => "%m",
            "M" => "%-m",
            "DD" => "%d",
            "D" => "%-d",
            "EEEE" => "%A",
            "EEE" => "%a",
            "hh" => "%H",
            "h" => "%-H",
            "HH" => "%I",
            "H" => "%-I",
            "AA" => "%p",
            "aa" => "%P",
            "mm" => "%M",
            "m" => "%-M",
            "ss" => "%S",
            "s" => "%-S",
            "ZZZZZ" => return Some(self.zone(None, ":")),
            "ZZZZ" => return Some(self.zone(None, "")),
            "ZZZ" => return Some(self.zone(Some("UTC"), "")),
            "Z" => return Some(self.zone(Some("Z"), ":")),
            _ => return None,
        };
        Some(self.local.strftime(layout).to_string())
    }

    /// Writes the offset. `utc`, if given, is written in place of an offset of zero.
    fn zone(&self, utc: Option<&str>, separator: &str) -> String {
        if let Some(utc) = utc
            && self.offset_minutes == 0
        {
            return utc.into();
        }
        let sign = if self.offset_minutes < 0 { '-' } else { '+' };
        let minutes = self.offset_minutes.abs();
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }
}

/// Parses a duration in Go's form, such as `-1h30.5m`.
fn duration(text: &str) -> Option<SignedDuration> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut total = BigDecimal::from(0);
    while rest != "0" {
        let (amount, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let nanoseconds: i64 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        total += number::parse(amount)? * nanoseconds;
        match after {
            "" => break,
            "0" => return None,
            _ => rest = after,
        }
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    Some(SignedDuration::from_nanos(sign * total.to_i64()?))
}

fn is_numeric(character: char) -> bool {
    character.is_ascii_digit() || character == '.'
}
