//! Guessing the next tokens from the text so far, as when a reply copies code from its prompt.

/// A longer match with an earlier place adds nothing.
const LONGEST_MATCH: usize = 16;

/// How many tokens are guessed after a match of this length. On a processor, a wrong guess costs half as much as a pass.
fn boldness(matched: usize, has_gpu: bool) -> usize {
    match matched {
        2.. if has_gpu => matched,
        LONGEST_MATCH.. => 7,
        5.. => 3,
        _ => 0,
    }
}

/// What followed the last time that the text ended as it does now.
pub(super) fn guess<T: PartialEq>(tokens: &[T], most: usize, has_gpu: bool) -> &[T] {
    let common = |end: usize| {
        tokens[..end]
            .iter()
            .rev()
            .zip(tokens.iter().rev())
            .take(LONGEST_MATCH)
            .take_while(|(one, other)| one == other)
            .count()
    };
    let (matched, end) = (1..tokens.len()).map(|end| (common(end), end)).max().unwrap_or_default();
    &tokens[end..tokens.len().min(end + boldness(matched, has_gpu).min(most))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guess_follows_the_longest_match() {
        let short = [1, 2, 3, 4, 5, 6, 9, 2, 3, 7, 1, 2, 3];
        assert_eq!(guess(&short, 7, true), [4, 5, 6]);
        assert!(guess(&short, 7, false).is_empty() && guess(&[1, 2, 3, 2], 7, true).is_empty());
        assert_eq!(guess(&[1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5], 7, false), [6, 7, 8]);
    }
}
