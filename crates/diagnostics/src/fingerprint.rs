//! Telling whether two failures are the same one.

use std::collections::BTreeSet;

/// Equal for failures that differ only in order, numbers, addresses and absolute paths.
pub fn fingerprint<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let masked: BTreeSet<Vec<String>> =
        lines.into_iter().map(|line| line.split_whitespace().map(mask).collect()).collect();
    blake3::hash(format!("{masked:?}").as_bytes()).to_hex()[..16].to_owned()
}

fn mask(word: &str) -> String {
    let bare = word.trim_start_matches(['"', '\'', '(', '`']);
    if bare.starts_with('/') || bare.get(1..3) == Some(":\\") {
        return "PATH".to_owned();
    }
    // A digit inside a name, as in `test_case2`, is part of the name.
    let pieces = word.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
    pieces.map(|piece| if piece.starts_with(|c: char| c.is_ascii_digit()) { "N" } else { piece }).collect()
}
