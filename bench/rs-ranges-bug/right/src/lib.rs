/// The ranges, each with both ends included, in order, with all that overlap joined into one.
pub fn merge(mut ranges: Vec<(i32, i32)>) -> Vec<(i32, i32)> {
    ranges.sort();
    let mut merged: Vec<(i32, i32)> = Vec::new();
    for (start, end) in ranges {
        match merged.last_mut() {
            Some(last) if start <= last.1 => last.1 = last.1.max(end),
            _ => merged.push((start, end)),
        }
    }
    merged
}

/// How many whole numbers lie in at least one range.
pub fn covered(ranges: Vec<(i32, i32)>) -> i32 {
    merge(ranges).iter().map(|(start, end)| end - start + 1).sum()
}
