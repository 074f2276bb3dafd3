use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Author, NodeStatus, Plan, Task};

/// A letter is a fingerprint, and a digit after it a draft's candidate.
fn after(history: &str) -> Node {
    let failures = history.split_whitespace().map(|word| Failure {
        candidate: Some(word[1..].to_owned()).filter(|candidate| !candidate.is_empty()),
        millis: 1000,
        ..Failure::new(FailureKind::Checks, "why".to_owned(), word[..1].to_owned())
    });
    let failures: Vec<_> = failures.collect();
    Node { millis: 1000 * failures.len() as u64, failures, ..Node::default() }
}

fn search(drafts: usize) -> String {
    (0..drafts).map(|draft| format!("{}{draft} ", ["a", "b"][draft % 2])).collect()
}

const RETRY: Step = Step::Attempt { stuck: false };

#[test]
fn equal_failures_in_a_row_are_a_stall() {
    for (history, step) in [
        ("", RETRY),
        ("a a", RETRY),
        ("a a b a a", RETRY),
        ("b a a a", Step::Split),
        ("a1 a1 a1", Step::Split),
        ("a1 a2 a3 a4 a5", RETRY),
        (&search(47), RETRY),
        (&search(48), Step::Split),
        ("a1 b2 a1 b2 a1 b2 a1 b2", Step::Split),
    ] {
        assert_eq!(Limits::default().step_by(&after(history), false, &[]).0, step, "{history}");
    }
}

#[test]
fn each_limit_fails_a_leaf_by_name() {
    let usual = Limits::default;
    for (limits, flag) in [
        (Limits { max_depth: 0, ..usual() }, "--max-stall"),
        (Limits { max_retries: 2, ..usual() }, "--max-retries"),
        (Limits { max_elapsed: Some(Duration::from_secs(3)), ..usual() }, "--max-elapsed"),
    ] {
        let step = limits.step_by(&after("a a a"), false, &[]).0;
        assert!(matches!(&step, Step::Fail(reason) if reason.contains(flag)), "{step:?}");
    }
    assert_eq!(Limits { max_stall: 0, ..usual() }.step_by(&after("a a a a a"), false, &[]).0, RETRY);
    assert_eq!(Limits { max_retries: 2, ..usual() }.step_by(&after("a b"), false, &[]).0, RETRY);
}

#[test]
fn a_strong_model_gets_a_stalled_leaf_until_it_stalls_too() {
    let step = |history| Limits::default().step_by(&after(history), true, &[]).0;
    assert_eq!(step("a a"), RETRY);
    assert_eq!(step("a a a"), Step::Attempt { stuck: true });
    assert_eq!(step("a a a a a"), Step::Attempt { stuck: true });
    assert_eq!(step("a a a a a a"), Step::Split);
}

#[test]
fn a_leaf_stalls_only_when_each_of_its_methods_has() {
    use Method::*;
    let step = |history: &[(Method, FailureKind)]| {
        let failure = |&(method, kind): &(Method, FailureKind)| Failure {
            method: Some(method),
            ..Failure::new(kind, "why".to_owned(), "same".to_owned())
        };
        let node = Node { failures: history.iter().map(failure).collect(), ..Node::default() };
        Limits { max_stall: 2, ..Limits::default() }.step_by(&node, false, &[Tools, Repair])
    };
    let (unreadable, exhausted) = ((Tools, FailureKind::Unreadable), (Repair, FailureKind::Exhausted));
    assert_eq!(step(&[(Tools, FailureKind::Checks)]), (RETRY, Tools));
    assert_eq!(step(&[unreadable]), (RETRY, Repair));
    assert_eq!(step(&[unreadable, exhausted]), (RETRY, Tools));
    assert_eq!(step(&[unreadable, exhausted, unreadable]).0, Step::Split);
}

/// Each row is a task: which earlier top-level task it waits for, its output, and whether it is the last one's child.
fn tree_of(rows: &[(Option<usize>, u8, bool)]) -> Tree {
    let mut plan = Plan::new("g");
    for (number, &(dependency, output, nested)) in rows.iter().enumerate() {
        let mut task = Task::new(format!("t{number}"), "i");
        task.outputs = vec![if number % 2 == 0 { format!("./f{output}") } else { format!("F{output}") }];
        let earlier = plan.tasks.len().saturating_sub(usize::from(nested));
        task.depends_on
            .extend(dependency.filter(|_| earlier > 0).map(|at| plan.tasks[at % earlier].id.clone()));
        match plan.tasks.last_mut() {
            Some(group) if nested => group.tasks.push(task),
            _ => plan.tasks.push(task),
        }
    }
    let mut tree = Tree::default();
    tree.attach(0, &plan.validated().unwrap().tasks, Author::User);
    tree
}

#[test]
fn drafting_leaves_take_turns() {
    let mut tree = tree_of(&[(None, 0, false), (None, 1, false)]);
    for (drafts, next) in [([2, 0], 1), ([3, 0], 2), ([3, 3], 1), ([6, 5], 2)] {
        for (index, drafts) in (1..).zip(drafts) {
            let node = tree.node_mut(index);
            (node.method, node.usage.calls) = (Some(Method::Draft), drafts);
        }
        assert_eq!(tree.next_ready(&[]), Some(next), "{drafts:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_node_runs_once_after_what_it_needs_and_never_beside_its_output(
        rows in prop::collection::vec((prop::option::of(0..20_usize), 0..4_u8, any::<bool>()), 1..20),
        workers in 1..5_usize,
        luck in any::<u64>(),
    ) {
        let mut tree = tree_of(&rows);
        let (mut busy, mut done): (Vec<usize>, Vec<usize>) = (Vec::new(), Vec::new());
        loop {
            while let Some(index) = tree.next_ready(&busy).filter(|_| busy.len() < workers) {
                let needs = tree.lineage(index).flat_map(|node| &node.task.depends_on).map(|id| tree.find(id).unwrap());
                prop_assert!(needs.chain(tree[index].children.clone()).all(|need| done.contains(&need)));
                let output = |at: usize| tree[at].task.outputs.concat().to_lowercase();
                prop_assert!(busy.iter().all(|&other| output(other) != output(index)));
                prop_assert!(!done.contains(&index));
                busy.push(index);
            }
            if busy.is_empty() {
                break;
            }
            let ended = busy.remove((luck >> done.len()) as usize % busy.len());
            tree.set_status(ended, NodeStatus::Passed);
            done.push(ended);
        }
        prop_assert_eq!(done.len(), rows.len() + 1);
        prop_assert_eq!(done.last(), Some(&0));
    }
}
