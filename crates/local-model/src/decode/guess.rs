//! Guessing the next tokens from the text so far, as when a reply copies code from its prompt.

/// A guess needs so many tokens in common with an earlier place, and more than the most add nothing.
const MATCHED: (usize, usize) = (2, 16);

/// What followed the last time that the text ended as it does now. The longer the match, the bolder the guess.
pub(super) fn guess<T: PartialEq>(tokens: &[T], most: usize) -> &[T] {
    let common = |end: usize| {
        tokens[..end]
            .iter()
            .rev()
            .zip(tokens.iter().rev())
            .take(MATCHED.1)
            .take_while(|(one, other)| one == other)
            .count()
    };
    let best =
        (1..tokens.len()).map(|end| (common(end), end)).max().filter(|(matched, _)| *matched >= MATCHED.0);
    best.map_or(&[], |(matched, end)| &tokens[end..tokens.len().min(end + matched.min(most))])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guess_follows_the_longest_match() {
        assert_eq!(guess(&[1, 2, 3, 4, 5, 6, 9, 2, 3, 7, 1, 2, 3], 7), [4, 5, 6]);
        assert!(guess(&[1, 2, 3, 2], 7).is_empty());
    }
}
