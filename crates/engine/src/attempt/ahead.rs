//! Using the time of the baseline: the model reads the start of its first prompt.

use std::ops::ControlFlow;
use std::time::Duration;

use divvy_agent::{Brief, Purpose};
use divvy_llm_client::{Progress, Request};

use crate::context::briefing::brief;
use crate::error::Flow;
use crate::tool_use::guard::ToolGuard;
use crate::tool_use::worker::{Worker, Workers};

/// A baseline that has ended by then leaves no time to gain.
const WAIT: Duration = Duration::from_secs(1);

pub(crate) async fn read_ahead(workers: &Workers) -> Flow<()> {
    tokio::time::sleep(WAIT).await;
    let (Workers { log, workdir, checker, models, .. }, model) = (workers, &*workers.models.roles.main);
    let Some(index) = log.read(|state| state.tree.next_ready(&[])) else { return Ok(()) };
    // Every question for a draft starts with the tests' results.
    if !model.reads_ahead().await || models.prefers_drafts(model).await {
        return Ok(());
    }
    let worker = Worker::new(workers, index, model, workdir.own_files()?.into());
    let (brief, context, guard) =
        (brief(checker, index, &worker.files), worker.tool_context().await, ToolGuard::new(&worker, None));
    let (toolbox, skills) = worker.offer(Purpose::Work, &brief, &context).await?;
    // The rest depends on the baseline.
    let Brief { guidance, mut above, setting, task, .. } = brief;
    above.retain(|above| *above != task.instructions);
    let start = Brief { guidance, above, setting, skills, ..Brief::default() };
    if let Some(request) =
        worker.tool_loop(Purpose::Work, &toolbox, &context, &guard).first_request(&start).await
    {
        let request = Request { max_tokens: Some(1), ..log.secrets.masked_request(&request) };
        // Any fault will show again at the real request.
        _ = model.complete(&request, &mut |_: Progress<'_>| ControlFlow::Continue(())).await;
    }
    Ok(())
}
