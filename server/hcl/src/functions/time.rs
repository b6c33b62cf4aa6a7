//! Functions of RFC 3339 timestamps.

use bigdecimal::{BigDecimal, ToPrimitive};
use jiff::SignedDuration;
use jiff::civil::DateTime;

use super::arguments::{CallResult, Invocation};
use crate::number;

struct Timestamp {
    local: DateTime,
    /// East of UTC.
    offset_minutes: i64,
}

pub(super) fn timeadd(call: &mut Invocation) -> CallResult {
    let stamp = Timestamp::parse(&call.text(0)?).ok_or(NOT_A_TIMESTAMP)?;
    let duration = duration(&call.text(1)?).ok_or("the text is not a duration")?;
    let later =
        stamp.local.checked_add(duration).map_err(|_| call.unsupported("so far from now"))?;
    Ok(call.string(format!(
        "{}{}",
        later.strftime("%Y-%m-%dT%H:%M:%S"),
        stamp.zone(Some("Z"), ":")
    )))
}

pub(super) fn timecmp(call: &mut Invocation) -> CallResult {
    let (a, b) = Timestamp::parse(&call.text(0)?)
        .zip(Timestamp::parse(&call.text(1)?))
        .ok_or(NOT_A_TIMESTAMP)?;
    let difference = a.local.duration_since(b.local)
        - SignedDuration::from_mins(a.offset_minutes - b.offset_minutes);
    call.numeric(difference.signum())
}

pub(super) fn formatdate(call: &mut Invocation) -> CallResult {
    let (layout, stamp) = (call.text(0)?, Timestamp::parse(&call.text(1)?).ok_or(NOT_A_TIMESTAMP)?);
    let (mut out, mut rest, mut is_quoted) = (String::new(), layout.as_str(), false);
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        if rest.starts_with("''") {
            out.push('\'');
            length = 2;
        } else if next == '\'' {
            is_quoted = !is_quoted;
        } else if next.is_ascii_alphabetic() && !is_quoted {
            length = rest.len() - rest.trim_start_matches(next).len();
            out += &stamp
                .field(&rest[..length])
                .ok_or("the layout has a run of letters that means nothing")?;
        } else {
            out.push(next);
        }
        rest = &rest[length..];
    }
    if is_quoted {
        Err("the layout has a quote that is not closed".into())
    } else {
        Ok(call.string(out))
    }
}

const NOT_A_TIMESTAMP: &str = "the text is not an RFC 3339 timestamp";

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
        let is_whole =
            local.len() >= 19 && local.as_bytes()[10] == b'T' && !local.contains(['Z', '+', '[']);
        Some(Timestamp { local: local.parse().ok().filter(|_| is_whole)?, offset_minutes })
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

    fn zone(&self, utc: Option<&str>, separator: &str) -> String {
        let (sign, size) =
            (if self.offset_minutes < 0 { '-' } else { '+' }, self.offset_minutes.abs());
        utc.filter(|_| size == 0).map_or_else(
            || format!("{sign}{:02}{separator}{:02}", size / 60, size % 60),
            String::from,
        )
    }
}

/// In Go's form, such as `-1h30.5m`.
fn duration(text: &str) -> Option<SignedDuration> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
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
    Some(SignedDuration::from_nanos(total.to_i64()? * if text.starts_with('-') { -1 } else { 1 }))
}
