//! The syntax of a CronJob's schedule.

/// The field's name, its range, and the names of its values.
type Unit = (&'static str, u32, u32, &'static [&'static str]);

const UNITS: [Unit; 5] = [
    ("minute", 0, 59, &[]),
    ("hour", 0, 23, &[]),
    ("day of the month", 1, 31, &[]),
    (
        "month",
        1,
        12,
        &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
    ),
    ("day of the week", 0, 6, &["sun", "mon", "tue", "wed", "thu", "fri", "sat"]),
];

const MACROS: [&str; 7] =
    ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];

/// What the schedule must do and does not.
pub(super) fn unmet_requirement(schedule: &str) -> Option<String> {
    if schedule.contains("TZ=") {
        return Some("not name a time zone: use `timeZone`".to_owned());
    }
    if schedule.starts_with('@') {
        let is_known = MACROS.contains(&schedule) || schedule.starts_with("@every ");
        return (!is_known).then(|| format!("have five fields or be one of {}", MACROS.join(", ")));
    }
    let fields: Vec<_> = schedule.split_whitespace().collect();
    if fields.len() != UNITS.len() {
        return Some(
            "have five fields: minute, hour, day of the month, month and day of the week"
                .to_owned(),
        );
    }
    let is_valid = |field: &str, unit| {
        field.split(',').filter(|it| !it.is_empty()).all(|it| is_range(it, unit))
    };
    let (_, (name, least, most, _)) =
        fields.iter().zip(&UNITS).find(|(field, unit)| !is_valid(field, unit))?;
    Some(format!("give the {name} as `*`, or as values, ranges and steps from {least} to {most}"))
}

fn is_range(text: &str, &(_, least, most, names): &Unit) -> bool {
    let (range, step) = text.split_once('/').unwrap_or((text, "1"));
    let (low, high) = range.split_once('-').unwrap_or((range, range));
    let value = |text: &str| {
        let named = names.iter().position(|name| name.eq_ignore_ascii_case(text));
        named.map(|index| index as u32 + least).or(text.parse().ok())
    };
    let is_within = value(low)
        .zip(value(high))
        .is_some_and(|(low, high)| least <= low && low <= high && high <= most);
    step.parse::<u64>().is_ok_and(|step| step > 0) && (matches!(low, "*" | "?") || is_within)
}
