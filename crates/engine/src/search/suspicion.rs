//! Guards against code that passes its tests and is wrong, whichever search wrote it.

use std::collections::HashSet;
use std::slice;

use divvy_agent::Target;
use divvy_analysis::{ItemId, PassingWork, named_paths, revisions};
use divvy_syntax::{Item, Language, TestKnowledge, outline, test_knowledge};
use divvy_task_model::{CheckResult, FailureKind, FileChange, Method, TestStatus};
use divvy_verifier::{Counts, Probe, is_test_path, line_counts};
use divvy_workspace::Processes;

use crate::checks::checker::QUICK;
use crate::checks::test_side::TestSide;
use crate::config::Technique;
use crate::error::Flow;
use crate::search::drafting::Written;
use crate::search::leaf::Leaf;
use crate::search::targets::DraftTarget;
use crate::sync::blocking_here;
use crate::verdict::{Verdict, failure};
use crate::workdir::copies::between;

/// A docstring or a guard can be wrong too. After so many different suspects, the next is taken with a doubt.
const MAX_SUSPECTS: usize = 4;
const MAX_FUNCTIONS: usize = 8;

fn function_in(written: &Written, content: &[u8]) -> Option<(Language, Item)> {
    let (Target::Function(name), language) = (&written.target.unit, Language::of(&written.target.path)?)
    else {
        return None;
    };
    Some((language, outline(language, content).into_iter().find(|item| item.path() == *name)?))
}

pub(super) fn probe<'a>(processes: &'a Processes, Written { target, .. }: &'a Written) -> Option<Probe<'a>> {
    let is_free_function = target.unit != Target::File && !target.name().contains('.');
    (is_free_function && Probe::reads(&target.path)).then(|| Probe {
        processes,
        path: &target.path,
        function: target.name(),
        tests: &target.tests,
    })
}

impl Leaf<'_> {
    /// A blind search passes doubted work over. Once it has done so often enough, the next is taken with its doubts.
    pub(crate) async fn suspicion(
        &self,
        changes: &[FileChange],
        side: &TestSide,
        method: Method,
    ) -> Flow<Verdict> {
        let suspects = self.node.failures.iter().filter(|failure| failure.kind == FailureKind::Suspect);
        // Another draft is cheap, and another repair is not.
        let patience = if method == Method::Draft { MAX_SUSPECTS } else { 1 };
        let is_patient = suspects.map(|failure| &failure.candidate).collect::<HashSet<_>>().len() < patience;
        let doubts = self.doubts(changes, side).await?;
        match doubts.first() {
            Some(doubt) if is_patient => Ok(Verdict::Failed(failure(FailureKind::Suspect, doubt))),
            _ => doubts.into_iter().try_for_each(|doubt| self.doubt(doubt)).map(|()| Verdict::Passed),
        }
    }

    /// Why work that has passed may only fit its checks.
    pub(super) async fn doubts(&self, changes: &[FileChange], side: &TestSide) -> Flow<Vec<String>> {
        let mut doubts: Vec<String> = side.doubts().collect();
        if !self.config.uses(Technique::Guards) {
            return Ok(doubts);
        }
        let results = self.log.read(|state| state.tree[self.index].results.clone());
        let turned: Vec<&CheckResult> =
            results.iter().filter(|now| self.has_turned(slice::from_ref(now))).collect();
        let revisions = revisions(&self.log.store, changes)?;
        // With other tests, other lines are run.
        let counts = if side.has_altered_tests() { None } else { self.line_counts(changes, &turned).await? };
        let work = PassingWork {
            counts: counts.as_ref(),
            revisions: &revisions,
            turned: &turned,
            files: &self.files,
            index: self.workdir.index(),
        };
        doubts.extend(blocking_here(|| divvy_analysis::doubts(&work)));
        for written in self.changed_functions(changes)? {
            doubts.extend(
                self.flaw(&written, &self.files.read(&written.target.path).unwrap_or_default()).await?,
            );
        }
        Ok(doubts)
    }

    /// For the changed sources: how often the tests that passed ran each old line, and how often all run each new one.
    async fn line_counts(
        &self,
        changes: &[FileChange],
        turned: &[&CheckResult],
    ) -> Flow<Option<[Counts; 2]>> {
        let edited = changes.iter().filter(|change| change.before.is_some() && change.after.is_some());
        let mut paths: Vec<String> = edited.map(|change| change.path.clone()).collect();
        paths.retain(|path| Language::of(path).is_some() && !is_test_path(path));
        let earlier = self.results_before();
        let before = turned.iter().filter_map(|now| earlier.get(&now.command)).find(|before| {
            before.tests_with(TestStatus::Passed).next().is_some() && self.checker.is_quick(&before.command)
        });
        let Some(before) = before.filter(|_| !paths.is_empty()) else { return Ok(None) };
        let count = async |left_out: &[String]| {
            let processes = self.workdir.shell.scope(&self.copy.root);
            line_counts(&processes, &before.command, (left_out, &paths), 2 * QUICK).await
        };
        let Some(new) = count(&[]).await? else { return Ok(None) };
        self.copy.apply(&self.files, &between(changes, &[]))?;
        let old = count(&before.failures()).await?;
        self.copy.apply(&self.files, changes)?;
        Ok(old.map(|old| [old, new]))
    }

    fn changed_functions(&self, changes: &[FileChange]) -> Flow<Vec<Written>> {
        let paths: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
        let failing = self.checker.symptoms(self.index).failing;
        let map = self.workdir.code_map(&self.files, &[paths.join(" "), failing.join(" ")].join(" "));
        let mut all = Vec::new();
        for change in changes.iter().filter(|change| Language::of(&change.path).is_some()) {
            let source = change
                .before
                .as_ref()
                .map(|before| self.log.store.get(&before.hash))
                .transpose()?
                .unwrap_or_default();
            let old = String::from_utf8_lossy(&source);
            let is_changed =
                |place: &ItemId| map.path(*place) == change.path && !old.contains(&map.text(*place));
            for place in map.functions().filter(is_changed).take(MAX_FUNCTIONS - all.len()) {
                let mut target = DraftTarget::of(&map, &self.node.task, place);
                if target.tests.is_empty() {
                    target.tests = self.scripts_of_checks(&change.path);
                }
                all.push(Written { target, source: source.clone() });
            }
        }
        Ok(all)
    }

    /// Checks that have no test functions: the code in their commands, and the scripts that those name.
    fn scripts_of_checks(&self, subject: &str) -> String {
        let scripts = |command: &String| {
            let inline = command
                .split_once(" -c ")
                .or(command.split_once(" -e "))
                .map(|(_, code)| code.trim_matches(['"', '\'']).replace(';', "\n"));
            let named = named_paths(command, &self.files).into_iter();
            let others = named.filter(|path| path != subject && Language::of(path) == Language::of(subject));
            others.flat_map(|path| self.files.read_text(&path)).chain(inline).collect::<Vec<_>>()
        };
        self.latest_results.keys().flat_map(scripts).collect::<Vec<_>>().join("\n")
    }

    pub(super) async fn flaw(&self, written: &Written, content: &[u8]) -> Flow<Option<String>> {
        let Some((language, item)) = function_in(written, content) else { return Ok(None) };
        let (code, contract, tests) = (item.text(content), item.contract(content), &written.target.tests);
        let old = function_in(written, &written.source)
            .map(|(_, old)| old.text(&written.source))
            .unwrap_or_default();
        let given = [contract.as_str(), &self.node.task.instructions].join("\n");
        match test_knowledge(language, (&old, &code), &given, tests) {
            Some(TestKnowledge::LooksUp) => {
                return Ok(Some(format!("`{}` seems only to look up the values of its tests", item.name)));
            }
            Some(TestKnowledge::Answers(input)) if !contract.contains(&input) => {
                let how = "the input of a test, to give that test's answer";
                return Ok(Some(format!("`{}` singles out {input}, {how}", item.name)));
            }
            _ => {}
        }
        let processes = self.workdir.shell.scope(&self.copy.root);
        let Some(probe) = probe(&processes, written).filter(|_| contract.contains(">>>")) else {
            return Ok(None);
        };
        Ok(probe.failed_example(content).await?.map(|example| format!("by its docstring, {example}")))
    }
}
