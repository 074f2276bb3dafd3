//! Asking a model to correct a check that it wrote.

use divvy_llm_client::{Message, Model, ModelError};

use crate::block::blocks;
use crate::brief::{fenced, start_of};
use crate::repetition::Repetition;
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
    let mut request = sampling.request(vec![
        Message::system(include_str!("prompts/check.txt").trim_end()),
        Message::user(question),
    ]);
    request.opening = "```sh".to_owned();
    let reply = match model.complete(&request, &mut Repetition::over(ENDLESS_BYTES)).await {
        Err(ModelError::Overflow { .. }) => return Ok(None),
        reply => reply?,
    };
    Ok(blocks(without_thinking(&reply.text))
        .first()
        .map(|block| block.code.trim().to_owned())
        .filter(|command| !command.is_empty()))
}
