//! An answer in one call, from a model that cannot look things up with tools.

use divvy_llm_client::{Model, ModelError};

use crate::asking::ask_once;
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
    let mut request = sampling.question(include_str!("prompts/plain_answer.txt"), shown);
    request.max_tokens = Some(ANSWER_TOKENS);
    let reply = ask_once(model, &request, ENDLESS_BYTES).await?;
    Ok(reply
        .map_or(Ending::TooLarge, |reply| Ending::Finished(without_thinking(&reply.text).trim().to_owned())))
}
