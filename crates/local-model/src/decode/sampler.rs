//! Choosing the next token.

use llama_cpp_2::sampling::LlamaSampler;
use llama_cpp_2::token::LlamaToken as Token;
use llama_cpp_2::token::data::LlamaTokenData;
use llama_cpp_2::token::data_array::LlamaTokenDataArray;

const TOP_K: usize = 40;
const TOP_P: f32 = 0.95;

pub(crate) struct Sampler {
    pub(crate) temperature: f32,
    pub(crate) random: fastrand::Rng,
    pub(crate) grammar: Option<LlamaSampler>,
}

impl Sampler {
    /// `None` if the grammar allows nothing. To ask it about every token is slow, so the drawn one is tried first.
    pub(super) fn choose(&mut self, scores: &[f32]) -> Option<Token> {
        let mut token = self.draw(scores);
        if self.allowed(token, &[0.0]) == [f32::NEG_INFINITY] {
            let allowed = self.allowed(0, scores);
            // To accept a forbidden token would end the process.
            token = Some(self.draw(&allowed)).filter(|&token| allowed[token as usize].is_finite())?;
        }
        self.grammar.iter_mut().for_each(|grammar| grammar.accept(Token(token)));
        Some(Token(token))
    }

    /// The scores of the tokens from `first` on, with minus infinity for those that the grammar forbids.
    fn allowed(&mut self, first: i32, scores: &[f32]) -> Vec<f32> {
        let tokens =
            (first..).zip(scores).map(|(token, &score)| LlamaTokenData::new(Token(token), score, 0.0));
        let mut tokens = LlamaTokenDataArray::from_iter(tokens, false);
        self.grammar.iter_mut().for_each(|grammar| grammar.apply(&mut tokens));
        tokens.data.iter().map(LlamaTokenData::logit).collect()
    }

    fn draw(&mut self, scores: &[f32]) -> i32 {
        let mut best: Vec<(f32, i32)> = Vec::with_capacity(TOP_K + 1);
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

/// The natural logarithm of a token's probability.
pub(super) fn log_probability(scores: &[f32], token: Token) -> f64 {
    let peak = scores.iter().copied().fold(f32::MIN, f32::max);
    let total: f64 = scores.iter().map(|score| f64::from((score - peak).exp())).sum();
    f64::from(scores[token.0 as usize] - peak) - total.ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_drawn_by_their_probability_and_the_tail_never() {
        let mut sampler = Sampler { temperature: 1.0, random: fastrand::Rng::with_seed(1), grammar: None };
        let scores = [0.01_f32, 0.66, 0.33].map(f32::ln);
        let drawn: Vec<i32> = (0..3000).map(|_| sampler.draw(&scores)).collect();
        let count = |token| drawn.iter().filter(|&&drawn| drawn == token).count();
        assert!(count(0) == 0 && (1900..2100).contains(&count(1)), "{} and {}", count(0), count(1));
    }
}
