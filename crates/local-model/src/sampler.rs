//! Choosing the next token, and guessing the ones after it.

const TOP_K: usize = 40;
const TOP_P: f32 = 0.95;
/// A guess needs so many tokens in common with an earlier place, and more than the most add nothing.
const MATCHED: (usize, usize) = (2, 8);

pub(crate) struct Sampler {
    pub(crate) temperature: f32,
    pub(crate) random: fastrand::Rng,
}

impl Sampler {
    pub(crate) fn choose(&mut self, scores: &[f32]) -> u32 {
        let mut best: Vec<(f32, u32)> = Vec::with_capacity(TOP_K + 1);
        for (token, &score) in (0..).zip(scores) {
            if best.len() < TOP_K || score > best[TOP_K - 1].0 {
                best.insert(best.partition_point(|(better, _)| *better >= score), (score, token));
                best.truncate(TOP_K);
            }
        }
        let (peak, likeliest) = best.first().copied().unwrap_or_default();
        if self.temperature <= 0.0 {
            return likeliest;
        }
        let mut total = 0.0;
        for (score, _) in &mut best {
            total += ((*score - peak) / self.temperature).exp();
            *score = total;
        }
        let nucleus = best.iter().map(|(sum, _)| *sum).find(|sum| *sum >= TOP_P * total).unwrap_or(total);
        let drawn = self.random.f32() * nucleus;
        best.iter().find(|(sum, _)| drawn < *sum).map_or(likeliest, |(_, token)| *token)
    }
}

/// What followed the last time that the text ended as it does now. The longer the match, the bolder the guess.
pub(crate) fn guess(tokens: &[u32], most: usize) -> &[u32] {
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
    fn tokens_are_drawn_by_their_probability_and_the_tail_never() {
        let mut sampler = Sampler { temperature: 1.0, random: fastrand::Rng::with_seed(1) };
        let scores = [0.01_f32, 0.66, 0.33].map(f32::ln);
        let drawn: Vec<u32> = (0..3000).map(|_| sampler.choose(&scores)).collect();
        let count = |token| drawn.iter().filter(|&&drawn| drawn == token).count();
        assert!(count(0) == 0 && (1900..2100).contains(&count(1)), "{} and {}", count(0), count(1));
    }

    #[test]
    fn a_guess_follows_the_longest_match() {
        assert_eq!(guess(&[1, 2, 3, 4, 5, 6, 9, 2, 3, 7, 1, 2, 3], 7), [4, 5, 6]);
        assert!(guess(&[1, 2, 3, 2], 7).is_empty());
    }
}
