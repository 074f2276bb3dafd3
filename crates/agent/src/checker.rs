//! Asking a model to correct a check that it wrote.

use divvy_llm_client::{Model, ModelError};

use crate::asking::ask_once;
use crate::block::blocks;
use crate::brief::{fenced, start_of};
use crate::reply::without_thinking;
use crate::{Brief, Sampling};

const PART_TOKENS: u32 = 400;
const ENDLESS_BYTES: usize = 1 << 10;

/// `None` if the reply holds no command.
pub async fn rewrite_check(
    model: &dyn Model,
    brief: &Brief,
    check: &str,
    trouble: &str,
    sampling: Sampling,
) -> Result<Option<String>, ModelError> {
    let [task, check, trouble] =
        [&brief.task.instructions, check, trouble].map(|text| start_of(text, PART_TOKENS));
    let question = format!(
        "Task: {task}\nIt writes: {}\n{}\n\nThis check is at fault:\n{}\n{trouble}\n\nWrite the corrected check.",
        brief.task.outputs.join(", "),
        brief.setting,
        fenced("sh", check)
    );
    let mut request = sampling.question(include_str!("prompts/check.txt"), question);
    request.opening = "```sh".to_owned();
    let Some(reply) = ask_once(model, &request, ENDLESS_BYTES).await? else { return Ok(None) };
    Ok(blocks(without_thinking(&reply.text))
        .first()
        .map(|block| block.code.trim().to_owned())
        .filter(|command| !command.is_empty()))
}
