//! The two values of a failed assertion, which Node prints as a diff of many lines.

const HEADING: &str = "+ actual - expected";
/// The heading stands below the error, or below its first line.
const REACH: usize = 2;
const MAX_ROWS: usize = 400;
const MAX_VALUE: usize = 100;

pub(crate) struct Diff {
    pub(crate) lines: std::ops::Range<usize>,
    pub(crate) values: String,
}

/// `below` are the lines after an error's own.
pub(crate) fn diff_in(below: &[&str]) -> Option<Diff> {
    let start = below.iter().take(REACH).position(|line| line.trim_start().starts_with(HEADING))?;
    let margin = below[start].strip_suffix(below[start].trim_start())?;
    // The report on one test has lost its blank lines.
    let is_gap = |line: &&&str| line.is_empty() || line.ends_with("... Skipped lines");
    let first = start + 1 + below[start + 1..].iter().take_while(is_gap).count();
    let rows: Vec<&str> = below[first..]
        .iter()
        .take(MAX_ROWS)
        .take_while(|line| !line.is_empty() && !line.trim_start().starts_with("at "))
        .map_while(|line| line.strip_prefix(margin))
        .collect();
    let without = |other: char| {
        let own = rows.iter().filter(|row| !row.starts_with(other) && row.trim() != "^");
        let parts: Vec<&str> = own.map(|row| row.strip_prefix(['+', '-']).unwrap_or(row).trim()).collect();
        let value = parts.join(" ");
        let (shown, cut) = value.split_at(value.floor_char_boundary(MAX_VALUE));
        format!("{shown}{}", if cut.is_empty() { "" } else { "…" })
    };
    let values = format!("actual {}, expected {}", without('-'), without('+'));
    Some(Diff { lines: start..first + rows.len(), values })
}
