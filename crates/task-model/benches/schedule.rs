//! What scheduling a plan, and replaying its journal, cost as the plan grows.

use std::error::Error;
use std::time::{Duration, Instant};

use divvy_task_model::{Author, Event, Method, Plan, ROOT, Record, State, Task};

/// Chains of ten leaves, and one that integrates them all.
fn plan(leaves: usize) -> Plan {
    let mut plan = Plan::new("goal");
    for number in 0..leaves {
        let mut task = Task::new(format!("t{number}"), "instructions");
        task.outputs = vec![format!("f{number}.py")];
        task.depends_on.extend((number % 10 > 0).then(|| format!("t{}", number - 1)));
        task.integrates = number + 1 == leaves;
        plan.tasks.push(task);
    }
    plan
}

fn schedule(plan: Plan) -> Result<Vec<String>, Box<dyn Error>> {
    let (mut state, mut journal) = (State::default(), Vec::new());
    let tasks = plan.validated()?.tasks;
    let mut events =
        vec![Event::Planned { node: ROOT.into(), author: Author::User, tasks, checks: Vec::new() }];
    loop {
        for event in events {
            let record = Record { event, seq: state.seq + 1, time: 0 };
            journal.push(serde_json::to_string(&record)?);
            state.apply(&record);
        }
        let Some(index) = state.tree.next_ready(&[]) else { return Ok(journal) };
        let node = state.tree[index].task.id.clone();
        events = vec![
            Event::AttemptStarted {
                node: node.clone(),
                attempt: 1,
                method: Method::Draft,
                model: "m".into(),
            },
            Event::NodePassed { node, summary: "done".into(), millis: 1 },
        ];
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    for leaves in [100, 1000] {
        let (mut scheduling, mut resuming) = (Duration::MAX, Duration::MAX);
        for _ in 0..20 {
            let (plan, start) = (plan(leaves), Instant::now());
            let journal = schedule(plan)?;
            scheduling = scheduling.min(start.elapsed());
            let (mut state, start) = (State::default(), Instant::now());
            for line in &journal {
                state.apply(&serde_json::from_str(line)?);
            }
            resuming = resuming.min(start.elapsed());
        }
        println!("{leaves} leaves: scheduling {scheduling:.2?}, resuming {resuming:.2?}");
    }
    Ok(())
}
