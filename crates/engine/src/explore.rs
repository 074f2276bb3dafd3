//! A helper that answers a question about the workspace, and can change nothing.

use std::sync::Arc;

use divvy_agent::{Brief, Ending, answer_from_brief};
use divvy_llm_client::Model;
use divvy_task_model::{Outcome, Status, Task, speaker};

use crate::attempt::Worker;
use crate::briefing::brief_of;
use crate::error::Flow;
use crate::excerpts::excerpts;
use crate::quotes::checked;
use crate::run::Run;

pub(crate) const TOOL: &str = "explore";
pub(crate) const DESCRIPTION: &str =
    "Have a helper search the project. It answers with path:line and the lines.";

pub(crate) async fn answer(run: &Run) -> Flow<Outcome> {
    Ok(outcome_of(run, explore(run, &run.read(|state| state.goal().to_owned())).await?))
}

pub(crate) fn outcome_of(run: &Run, answer: Result<String, String>) -> Outcome {
    match answer {
        Ok(answer) => {
            let mut outcome = run.outcome(Status::Answered, String::new());
            outcome.answer = answer;
            outcome
        }
        Err(why) => run.outcome(Status::Failed, format!("the model gave no answer: {why}")),
    }
}

/// The answer, or why there is none.
pub(crate) async fn explore(run: &Run, question: &str) -> Flow<Result<String, String>> {
    let files = Arc::new(run.files(&run.workspace)?);
    let worker = Worker::speaking(run, speaker::EXPLORER, run.engine.cheap(), files.clone());
    let brief = brief_of(run, Task::new(speaker::EXPLORER, question), &files);
    let ending = if run.prefers_drafts(worker.model.info().await) {
        let brief = Brief { excerpts: excerpts(run, 0, &brief, &files, &[]), ..brief };
        answer_from_brief(&worker.model, &brief, run.sampling(0, 0))
            .await
            .map_err(|error| run.stopped_by(error))?
    } else {
        worker.answer(&brief).await?
    };
    Ok(words_of(ending).map(|answer| checked(&answer, &files)))
}

pub(crate) fn words_of(ending: Ending) -> Result<String, String> {
    Err(match ending {
        Ending::Finished(answer) if !answer.trim().is_empty() => return Ok(answer),
        Ending::GaveUp(why) | Ending::Unreadable(why) => why,
        Ending::Finished(_) => "it finished without a word".to_owned(),
        Ending::OutOfSteps => "it used up its steps (--max-steps)".to_owned(),
        Ending::TooLarge => "the request does not fit its window".to_owned(),
    })
}
