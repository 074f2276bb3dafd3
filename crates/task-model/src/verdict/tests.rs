use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::TestStatus;
use crate::check::example;

/// Their commands say whose they are.
const CHECKS: [&str; 4] = ["pytest user", "pytest project", "ruff check", "pytest model"];

#[derive(Debug, Clone, Default)]
struct Situation {
    contract: Contract,
    work: Work,
    before: BTreeMap<String, CheckResult>,
    after: Vec<CheckResult>,
    flaky: BTreeMap<String, BTreeSet<String>>,
    reproduced: BTreeMap<String, BTreeSet<String>>,
}

impl Situation {
    /// Each is the number of a check, and its results before and after the work.
    fn of(checks: &[(usize, &str, &str)]) -> Self {
        let mut own = Self::default();
        own.work.has_changes = true;
        for &(number, before, after) in checks {
            let command = CHECKS[number].to_owned();
            let result = |text| CheckResult { command: command.clone(), ..example(text) };
            own.before.insert(command.clone(), result(before));
            own.after.push(result(after));
            let Contract { required, guards, linters, .. } = &mut own.contract;
            [required, guards, linters]
                .into_iter()
                .nth(number)
                .into_iter()
                .for_each(|list| list.push(command.clone()));
        }
        own
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn verdict(&self) -> Verdict {
        let Self { contract, work, before, after, flaky, reproduced } = self;
        verdict(contract, work, &Results { before, after, flaky, reproduced })
    }

    fn rank(&self) -> u8 {
        match self.verdict() {
            Verdict::Failed(_) => 0,
            Verdict::Unverified(..) => 1,
            Verdict::Verified(_) => 2,
        }
    }
}

fn names(text: &str) -> BTreeSet<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn each_rule_decides_its_case() {
    let of = Situation::of;
    let partly = || of(&[(1, "-a -b", "+a -b")]).with(|own| own.contract.must_turn = names("a b"));
    let edited = || of(&[(0, "-a", "+a")]).with(|own| own.work.changed_tests = Some("how".into()));
    let by_project = |tests| BTreeMap::from([(CHECKS[1].to_owned(), names(tests))]);
    for (situation, expected) in [
        (of(&[(0, "-a", "+a"), (1, "-a", "+a")]), "Verified(User"),
        (of(&[(0, "+a", "+a"), (1, "-b", "+b")]), "Verified(Existing"),
        (of(&[(3, "!", "")]), "Verified(Model"),
        (of(&[(1, "+a", "+a +b")]).with(|own| own.reproduced = by_project("b")), "Verified(Model"),
        (of(&[(1, "+a", "+a")]).with(|own| own.reproduced = by_project("b")), "Unverified(NoEvidence"),
        (of(&[(0, "-a -b", "+a -b")]), "Failed"),
        (of(&[(0, "-a", "+a")]).with(|own| own.after.clear()), "Failed"),
        (of(&[(1, "-a +b", "+a -b")]), "Failed"),
        (of(&[(0, "-a", "+a"), (2, "", "!")]), "Failed"),
        (of(&[(0, "-a", "+a"), (2, "!", "!")]), "Verified(User"),
        (of(&[(2, "!", "")]), "Unverified(NoEvidence"),
        (of(&[]), "Unverified(NoChecks"),
        (edited(), "Unverified(TestsChanged"),
        (edited().with(|own| own.contract.test_edits.any = true), "Verified"),
        (edited().with(|own| own.work.unfinished = Some("why".into())), "Unverified(Unfinished"),
        (partly(), "Unverified(OldFailures"),
        (partly().with(|own| own.work.into_scope = names("b")), "Unverified(OldFailures"),
        (partly().with(|own| own.work.out_of_scope = names("b")), "Verified(Existing"),
        (of(&[(1, "-a -b", "+a -b")]).with(|own| own.work.into_scope = names("b")), "Unverified(OldFailures"),
        (of(&[(1, "-a", "+a")]).with(|own| own.work.has_doubt = true), "Unverified(Doubted"),
        (of(&[(1, "-a", "+a")]).with(|own| own.flaky = by_project("a")), "Unverified(NoEvidence"),
        (of(&[(1, "-a", "+a")]).with(|own| own.work.has_changes = false), "Unverified(NoEvidence"),
        (of(&[(1, "-a", "+a")]).with(|own| own.work.edited_package = Some("p".into())), "Unverified"),
    ] {
        let verdict = format!("{:?}", situation.verdict());
        assert!(verdict.starts_with(expected), "{verdict} for {situation:?}");
    }
}

#[test]
fn work_with_no_evidence_is_told_why() {
    let flaky = |own: &mut Situation| own.flaky = [(CHECKS[1].to_owned(), names("a"))].into();
    for (situation, expected) in [
        (Situation::of(&[]), "there was no check"),
        (Situation::of(&[(1, "!", "!")]), "no check failed before"),
        (Situation::of(&[(1, "+a", "+a")]), "`pytest project` passes, so nothing broke"),
        (Situation::of(&[(1, "+a +b", "+a +b")]), "`pytest project` passes with 2 tests, so"),
        (
            Situation::of(&[(1, "-a", "+a")]).with(flaky),
            "no check failed before the work and passes now, flaky",
        ),
    ] {
        assert!(
            matches!(situation.verdict(), Verdict::Unverified(_, why) if why.starts_with(expected)),
            "{expected}"
        );
    }
}

fn situations() -> impl Strategy<Value = Situation> {
    let (results, rarely) = (|| "[-+++~]a [-+++]b( [-+]c)?|!|", || prop::bool::weighted(0.1));
    let checks = prop::array::uniform4(prop::option::of((results(), results())));
    (checks, "(a )?(b )?(c )?", prop::array::uniform4(rarely())).prop_map(|(checks, scope, flaws)| {
        let checks = checks.iter().enumerate();
        let checks: Vec<_> =
            checks.filter_map(|(at, own)| own.as_ref().map(|own| (at, &*own.0, &*own.1))).collect();
        Situation::of(&checks).with(|own| {
            own.contract.must_turn = names(&scope);
            own.work.has_changes = !flaws[0];
            own.work.has_doubt = flaws[1];
            own.work.changed_tests = flaws[2].then(String::new);
            own.work.unfinished = flaws[3].then(String::new);
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn verified_work_has_turned_something_broken_nothing_and_has_no_flaw(own in situations()) {
        if own.rank() == 2 {
            let Situation { contract, work, before, after, .. } = &own;
            prop_assert!(work.has_changes && !work.has_doubt);
            prop_assert!(work.changed_tests.is_none() && work.unfinished.is_none());
            let was_red = |now: &CheckResult| !before[&now.command].passed && now.command != CHECKS[2];
            prop_assert!(after.iter().any(was_red));
            for now in after.iter().filter(|now| now.command != CHECKS[3]) {
                prop_assert!(now.passed || (now.command != CHECKS[0] && !before[&now.command].passed));
                for test in now.failing() {
                    prop_assert!(!contract.must_turn.contains(test));
                    prop_assert_ne!(before[&now.command].tests.get(test), Some(&TestStatus::Passed));
                }
            }
        }
    }

    #[test]
    fn a_stricter_contract_or_a_further_flaw_never_helps_and_a_flaw_never_costs_the_work(own in situations()) {
        let flaws: [fn(&mut Situation); 4] = [
            |own| own.work.has_doubt = true,
            |own| own.work.changed_tests = Some(String::new()),
            |own| own.contract.must_turn = names("a b c"),
            |own| own.flaky = CHECKS.map(|check| (check.to_owned(), names("a"))).into(),
        ];
        for flaw in flaws {
            prop_assert!((own.rank().min(1)..=own.rank()).contains(&own.clone().with(flaw).rank()));
        }
    }

    #[test]
    fn the_order_of_the_checks_does_not_matter(own in situations()) {
        prop_assert_eq!(own.rank(), own.clone().with(|own| own.after.reverse()).rank());
    }
}
