//! Replaying a journal, however it was cut or rearranged.
#![allow(clippy::unwrap_used)]

use std::fs;

use divvy_engine::{Record, Sessions, State, Status};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn journal() -> String {
    let stored = Sessions::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/format-1/datadir"));
    let records = stored.records(&stored.find(None).unwrap()).unwrap();
    records.iter().map(|record| serde_json::to_string(record).unwrap() + "\n").collect()
}

fn folded<'a>(lines: impl IntoIterator<Item = &'a str>) -> State {
    let mut state = State::default();
    lines.into_iter().for_each(|line| state.apply(&serde_json::from_str::<Record>(line).unwrap()));
    state
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_journal_cut_at_any_byte_is_its_whole_lines(end: prop::sample::Index) {
        let (text, folder) = (journal(), tempfile::tempdir().unwrap());
        let cut = &text[..text.floor_char_boundary(end.index(text.len() + 1))];
        fs::create_dir_all(folder.path().join("sessions/s")).unwrap();
        fs::write(folder.path().join("sessions/s/journal.jsonl"), cut).unwrap();
        let (sessions, whole) = (Sessions::new(folder.path()), cut.split_inclusive('\n').filter(|line| line.ends_with('\n')));
        prop_assert_eq!(sessions.list().is_empty(), whole.clone().count() == 0);
        prop_assert_eq!(sessions.state("s").unwrap(), folded(whole));
    }

    #[test]
    fn no_order_of_events_makes_evidence_without_a_change(picks in prop::collection::vec(any::<prop::sample::Index>(), 0..60)) {
        let text = journal();
        let lines: Vec<&str> = text.lines().collect();
        let state = folded(picks.iter().map(|pick| *pick.get(&lines)));
        let outcome = state.outcome(Status::Verified, String::new());
        prop_assert!(outcome.evidence == divvy_engine::Evidence::None || !outcome.changed.is_empty());
        prop_assert!(state.changes.keys().all(|path| state.history.contains_key(path)));
    }
}
