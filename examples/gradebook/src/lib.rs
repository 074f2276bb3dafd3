//! Marks for a class. Three functions are not written yet, and one has a bug.

/// The sum of all the scores.
pub fn total(scores: &[u32]) -> u32 {
    todo!()
}

/// The mean of the scores, or 0.0 if there are none.
pub fn average(scores: &[u32]) -> f64 {
    todo!()
}

/// 'A' for a score of 90 or more, 'B' for 80 or more, 'C' for 70 or more, and otherwise 'F'.
pub fn letter(score: u32) -> char {
    todo!()
}

/// How many of the scores are greater than or equal to the pass mark.
pub fn count_passes(scores: &[u32], pass_mark: u32) -> usize {
    let mut count = 0;
    for &score in scores {
        if score > pass_mark {
            count += 1;
        }
    }
    count
}
