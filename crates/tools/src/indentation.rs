//! Text that a model has copied rightly, but for how far it is indented.

use std::ops::Range;

use bstr::ByteSlice;

pub(crate) fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The one run of whole lines that `old` fits, and `new` indented as those are. `view` has Unix line ends.
pub(crate) fn reindented(view: &[u8], old: &str, new: &str) -> Option<(Range<usize>, String)> {
    let wanted: Vec<&str> = old.lines().collect();
    let lines: Vec<&[u8]> = view.lines_with_terminator().collect();
    let fits = |at: &usize| {
        wanted.iter().zip(&lines[*at..]).all(|(one, other)| one.trim().as_bytes() == other.trim())
    };
    let mut places = (0..(lines.len() + 1).checked_sub(wanted.len())?).filter(fits);
    let (first, None) = (places.next().filter(|_| !old.trim().is_empty())?, places.next()) else {
        return None;
    };
    let real = &lines[first..first + wanted.len()];
    let start: usize = lines[..first].iter().map(|line| line.len()).sum();
    let whole = real.concat();
    let text = whole.to_str().ok()?;
    let length = if old.ends_with('\n') { text.len() } else { text.strip_suffix('\n').unwrap_or(text).len() };
    Some((start..start + length, shifted(&wanted, &text.lines().collect::<Vec<_>>(), new)?))
}

/// `new`, with each indent that `given` has replaced by the one that `real` has there. `None` if that has two readings.
pub(crate) fn shifted(given: &[&str], real: &[&str], new: &str) -> Option<String> {
    let pairs = given.iter().zip(real).filter(|(line, _)| !line.trim().is_empty());
    let mut levels: Vec<(&str, &str)> = pairs.map(|(given, real)| (indent(given), indent(real))).collect();
    levels.sort_by_key(|(given, real)| (given.len(), real.len()));
    levels.dedup();
    if levels.windows(2).any(|pair| pair[0].0.len() == pair[1].0.len() || pair[0].1.len() >= pair[1].1.len())
    {
        return None;
    }
    let lines = new.split_inclusive('\n').map(|line| match line.trim().is_empty() {
        true => Some(line.to_owned()),
        false => Some(level(&levels, indent(line))? + &line[indent(line).len()..]),
    });
    lines.collect()
}

/// The real indent for one that the model has written. One that it has not copied lies as far from a known one.
fn level(levels: &[(&str, &str)], own: &str) -> Option<String> {
    let Some((given, real)) = levels.iter().rfind(|(given, _)| own.starts_with(given)) else {
        let (given, real) = levels.first()?;
        return Some(real.strip_suffix(given.strip_prefix(own)?)?.to_owned());
    };
    let deeper = &own[given.len()..];
    let (step, real_step) = match levels {
        [(one, real_one), (two, real_two), ..] => (two.strip_prefix(one)?, real_two.strip_prefix(real_one)?),
        _ if deeper.is_empty() || real.is_empty() || deeper.contains('\t') == real.contains('\t') => ("", ""),
        _ => ("    ", "\t"),
    };
    match deeper.len().checked_div(step.len()).filter(|_| step != real_step) {
        Some(steps) => (step.repeat(steps) == deeper).then(|| format!("{real}{}", real_step.repeat(steps))),
        None => Some(format!("{real}{deeper}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_lines_take_the_indentation_of_the_one_place_that_fits() {
        let spaces = "class A:\n    if a:\n        b\n    c\n";
        for (file, old, new, expected) in [
            (
                spaces,
                "if a:\n    b",
                "if a:\n    if z:\n        b",
                Some("    if a:\n        if z:\n            b"),
            ),
            (
                spaces,
                "if a:\n  b\n",
                "if a:\n  if z:\n    b\n",
                Some("    if a:\n        if z:\n            b\n"),
            ),
            (spaces, "        if a:\n            b", "        y\n    x", Some("    y\nx")),
            ("\tif a {\n\t\tb\n", "if a {\n    b", "if a {\n        c", Some("\tif a {\n\t\t\tc")),
            (spaces, "if a:\nb", "if a:\nz\nb", None),
            ("  a\n  b\n    a\n    b\n", "a\nb", "c", None),
        ] {
            assert_eq!(
                reindented(file.as_bytes(), old, new).map(|(_, new)| new).as_deref(),
                expected,
                "{old}"
            );
        }
    }
}
