//! Reads `# kubetf:ignore CODE, CODE`, on a finding's line or in the comment lines right above it.

use kubetf_finding::Code;
use kubetf_hcl::Location;
use kubetf_hcl::files::strip_bom;

pub(crate) fn is_ignored(location: &Location, code: Code) -> bool {
    let text: &str = &location.file.text;
    let start = location.range.start;
    let end_of_line = text[start..].find('\n').map_or(text.len(), |length| start + length);

    let mut lines_upwards = text[..end_of_line].rsplit('\n');
    if lines_upwards.next().is_some_and(|own_line| names_code(own_line, code)) {
        return true;
    }
    lines_upwards.take_while(|line| is_comment(line)).any(|line| names_code(line, code))
}

fn is_comment(line: &str) -> bool {
    let line = strip_bom(line).trim_start_matches([' ', '\t']);
    ["#", "//", "/*"].iter().any(|start| line.starts_with(start))
}

/// The list ends at the first word that is not a code, so a reason may follow it.
fn names_code(line: &str, code: Code) -> bool {
    let Some((_, list)) = line.split_once("kubetf:ignore") else { return false };
    let words = list.split([',', ' ', '\t', '\r', ':', '*']).filter(|word| !word.is_empty());
    words.map_while(Code::from_name).any(|named| named == code || Some(named) == code.broader())
}
