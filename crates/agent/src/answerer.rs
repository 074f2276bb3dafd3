//! An answer in one call, from a model that cannot look things up with tools.

use divvy_llm_client::{Message, Model, ModelError};

use crate::repetition::Repetition;
use crate::reply::without_thinking;
use crate::{Brief, Ending, Sampling, window_of};

/// A small model reads slowly, and loses its way in more.
const PROMPT_TOKENS: u32 = 2_000;
const ANSWER_TOKENS: u32 = 400;
const ENDLESS_BYTES: usize = 1 << 10;

/// The brief's task is the question.
pub async fn answer_from_brief(
    model: &dyn Model,
    brief: &Brief,
    sampling: Sampling,
) -> Result<Ending, ModelError> {
    let (shown, _) = brief.render(PROMPT_TOKENS.min(window_of(model.info().await) / 2));
    let system = Message::system(include_str!("prompts/plain_answer.txt").trim_end());
    let mut request = sampling.request(vec![system, Message::user(shown)]);
    request.max_tokens = Some(ANSWER_TOKENS);
    match model.complete(&request, &mut Repetition::over(ENDLESS_BYTES)).await {
        Err(ModelError::Overflow { .. }) => Ok(Ending::TooLarge),
        reply => Ok(Ending::Finished(without_thinking(&reply?.text).trim().to_owned())),
    }
}
