//! A plan that is accepted can start, and is accepted again once it is written out.
#![no_main]

use divvy_task_model::{Author, Event, Plan, ROOT, Record, State, plan_warnings};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(plan) = Plan::parse(text).and_then(Plan::validated) else { return };
    plan_warnings(&plan, false);
    let written = serde_json::to_string(&plan).expect("a plan is JSON");
    assert!(Plan::parse(&written).and_then(Plan::validated).is_ok());
    let event =
        Event::Planned { node: ROOT.into(), author: Author::User, tasks: plan.tasks, checks: plan.checks };
    let mut state = State::default();
    state.apply(&Record { event, seq: 1, time: 0 });
    assert!(state.tree.next_ready(&[]).is_some());
});
