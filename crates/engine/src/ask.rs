//! Answering a question about the workspace.

use std::sync::Arc;

use divvy_agent::Ending;
use divvy_task_model::{Outcome, Status};

use crate::attempt::Worker;
use crate::briefing::brief;
use crate::error::Flow;
use crate::run::Run;

pub(crate) async fn answer(run: &Run) -> Flow<Outcome> {
    let files = Arc::new(run.files(&run.workspace)?);
    let worker = Worker::new(run, 0, &*run.engine.model, files.clone());
    let reason = match worker.use_tools(&brief(run, 0, &files), None).await? {
        Ending::Finished(answer) if !answer.trim().is_empty() => {
            let mut outcome = run.outcome(Status::Answered, String::new());
            outcome.answer = answer;
            return Ok(outcome);
        }
        Ending::GaveUp(why) | Ending::Unreadable(why) => why,
        Ending::Finished(_) => "it finished without a word".to_owned(),
        Ending::OutOfSteps => "it used up its steps (--max-steps)".to_owned(),
        Ending::TooLarge => "the question does not fit its window".to_owned(),
    };
    Ok(run.outcome(Status::Failed, format!("the model gave no answer: {reason}")))
}
