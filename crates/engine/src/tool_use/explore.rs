//! A helper that answers a question about the workspace, and can change nothing.

use std::sync::Arc;

use divvy_agent::{Brief, Ending, Purpose, answer_from_brief};
use divvy_task_model::{Outcome, Status, Task, speaker};
use divvy_tools::ToolError;

use crate::context::briefing::brief_of;
use crate::context::excerpts::excerpts;
use crate::error::Flow;
use crate::tool_use::guard::ToolGuard;
use crate::tool_use::quotes::with_real_lines;
use crate::tool_use::worker::{Worker, Workers};

pub(crate) const EXPLORE: &str = "explore";
pub(crate) const EXPLORE_DESCRIPTION: &str =
    "Have a helper search the project. It answers with path:line and the lines.";

/// What a model gives for a question.
pub(crate) enum Said {
    Answer(String),
    /// Why there is no answer.
    Nothing(String),
}

/// For the tool `explore`.
pub(crate) async fn explore_as_tool(workers: &Workers, question: &str) -> Result<String, ToolError> {
    match workers.log.control.or_halt(explore(workers, question).await).await {
        Said::Answer(answer) => Ok(answer),
        Said::Nothing(why) => Err(ToolError(why)),
    }
}

pub(crate) async fn answer_goal(workers: &Workers) -> Flow<Outcome> {
    Ok(outcome_of(workers, explore(workers, &workers.log.read(|state| state.goal().to_owned())).await?))
}

pub(crate) fn outcome_of(workers: &Workers, answer: Said) -> Outcome {
    match answer {
        Said::Answer(answer) => {
            let mut outcome = workers.log.outcome(Status::Answered, String::new());
            outcome.answer = answer;
            outcome
        }
        Said::Nothing(why) => workers.log.outcome(Status::Failed, format!("the model gave no answer: {why}")),
    }
}

pub(crate) async fn explore(workers: &Workers, question: &str) -> Flow<Said> {
    let files = Arc::new(workers.workdir.own_files()?);
    let worker = Worker::speaking(workers, speaker::EXPLORER, workers.models.roles.cheap(), files.clone());
    let brief = brief_of(&workers.workdir, Task::new(speaker::EXPLORER, question), &files);
    let ending = if workers.models.prefers_drafts(&worker.model).await {
        let brief = Brief { excerpts: excerpts(&workers.checker, 0, &brief, &files, &[]), ..brief };
        answer_from_brief(&worker.model, &brief, workers.models.sampling(0, 0))
            .await
            .map_err(|error| workers.models.stopped_by(error))?
    } else {
        worker.use_tools(Purpose::Answer, &brief, &[], &ToolGuard::new(&worker, None)).await?
    };
    Ok(match words_of(ending) {
        Said::Answer(answer) => Said::Answer(with_real_lines(&answer, &files)),
        nothing => nothing,
    })
}

pub(crate) fn words_of(ending: Ending) -> Said {
    Said::Nothing(match ending {
        Ending::Finished(answer) if !answer.trim().is_empty() => return Said::Answer(answer),
        Ending::GaveUp(why) | Ending::Unreadable(why) => why,
        Ending::Finished(_) => "it finished without a word".to_owned(),
        Ending::OutOfSteps => "it used up its steps (--max-steps)".to_owned(),
        Ending::Stuck => "it kept making the same calls".to_owned(),
        Ending::TooLarge => "the request does not fit its window".to_owned(),
    })
}
