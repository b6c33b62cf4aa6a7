//! The syntax of a CronJob's schedule.

struct CronField {
    name: &'static str,
    min: u32,
    max: u32,
    /// The names that may replace the numbers, counting from `min`.
    value_names: &'static [&'static str],
}

const MONTHS: &[&str] =
    &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

const FIELDS: [CronField; 5] = [
    CronField { name: "minute", min: 0, max: 59, value_names: &[] },
    CronField { name: "hour", min: 0, max: 23, value_names: &[] },
    CronField { name: "day of the month", min: 1, max: 31, value_names: &[] },
    CronField { name: "month", min: 1, max: 12, value_names: MONTHS },
    CronField { name: "day of the week", min: 0, max: 6, value_names: WEEKDAYS },
];

const DESCRIPTORS: [&str; 7] =
    ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];

/// Returns the words that follow "must" in a message, if the schedule is invalid.
///
/// Mirrors `validateScheduleFormat` in `pkg/apis/batch/validation`, and `ParseStandard` in
/// `github.com/robfig/cron`.
pub(super) fn unmet_requirement(schedule: &str) -> Option<String> {
    if schedule.contains("TZ=") {
        return Some("not name a time zone: use `timeZone`".to_owned());
    }
    if DESCRIPTORS.contains(&schedule) || schedule.starts_with("@every ") {
        return None;
    }
    if schedule.starts_with('@') {
        return Some(format!("have five fields or be one of {}", DESCRIPTORS.join(", ")));
    }

    let parts: Vec<_> = schedule.split_whitespace().collect();
    if parts.len() != FIELDS.len() {
        let must = "have five fields: minute, hour, day of the month, month and day of the week";
        return Some(must.to_owned());
    }
    let (CronField { name, min, max, .. }, _) =
        FIELDS.iter().zip(parts).find(|(field, part)| !field.accepts(part))?;
    Some(format!("give the {name} as `*`, or as values, ranges and steps from {min} to {max}"))
}

impl CronField {
    fn accepts(&self, text: &str) -> bool {
        text.split(',').all(|range| range.is_empty() || self.accepts_range(range))
    }

    /// Mirrors `getRange` in `github.com/robfig/cron`.
    fn accepts_range(&self, text: &str) -> bool {
        let (range, step) = text.split_once('/').unwrap_or((text, "1"));
        if !step.parse::<u64>().is_ok_and(|step| step > 0) {
            return false;
        }

        let (low, high) = range.split_once('-').unwrap_or((range, range));
        if matches!(low, "*" | "?") {
            return true;
        }
        match (self.parse_value(low), self.parse_value(high)) {
            (Some(low), Some(high)) => self.min <= low && low <= high && high <= self.max,
            _ => false,
        }
    }

    fn parse_value(&self, text: &str) -> Option<u32> {
        match self.value_names.iter().position(|name| name.eq_ignore_ascii_case(text)) {
            Some(index) => Some(self.min + index as u32),
            None => text.parse().ok(),
        }
    }
}
