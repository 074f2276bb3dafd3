//! Code that the tests ran before the work, and that it has cut off; and code that it has changed where no test looks.

use std::collections::BTreeMap;
use std::ops::Range;

use divvy_syntax::{Kind, statements};
use divvy_verifier::Counts;

use super::PassingWork;

pub(super) fn cut_off(work: &PassingWork<'_>) -> Option<String> {
    let [before, after] = work.counts?;
    work.sources().find_map(|(language, revision)| {
        let (path, all) = (&revision.path, statements(language, revision.new.as_bytes()));
        let count = |counts: &Counts, line: usize| counts.get(&(path.clone(), line)).copied();
        let kept = revision.kept_lines();
        let (old_lines, new_lines): (Vec<&str>, Vec<&str>) =
            (revision.old.lines().collect(), revision.new.lines().collect());
        let is_branch = |text: &str| {
            ["if ", "elif ", "else if "]
                .iter()
                .any(|start| text.trim_start_matches([' ', '\t', '}']).starts_with(start))
        };
        all.iter().enumerate().find_map(|(at, statement)| {
            let (line, old_line) = (statement.lines.start, *kept.get(&statement.lines.start)?);
            let (then, Some(now)) =
                (count(before, old_line).filter(|count| *count > 0.0)?, count(after, line))
            else {
                return Some(format!("the tests ran {path}:{line} before, and no longer do"));
            };
            let head =
                all.get(at.checked_sub(1)?).filter(|head| head.whole_lines.contains(&line))?.lines.start;
            let old_head = old_line.checked_sub(line - head).filter(|&own| own > 0)?;
            let is_changed = !kept.contains_key(&head)
                && is_branch(new_lines[head - 1])
                && is_branch(old_lines[old_head - 1]);
            (is_changed && then < count(before, old_head)? && now == count(after, head)?).then(|| {
                format!("the tests saw the condition at {path}:{head} go both ways, and now it always holds")
            })
        })
    })
}

/// A guard that every test takes may as well be the function's new body.
pub(super) fn bypassed(work: &PassingWork<'_>) -> Option<String> {
    let [_, after] = work.counts?;
    work.sources().find_map(|(language, revision)| {
        let (path, new, kept) = (&revision.path, revision.new.as_bytes(), revision.kept_lines());
        let (all, is_run) =
            (statements(language, new), |line: &usize| after.contains_key(&(path.clone(), *line)));
        let lines: Vec<&str> = revision.new.lines().collect();
        work.index.outline(language, new).iter().filter(|item| item.kind == Kind::Function).find_map(|item| {
            let head = item.symbol(new)?.lines.start;
            let body = all.iter().filter(|own| own.is_start).map(|own| own.lines.start);
            let (old, added): (Vec<usize>, Vec<usize>) = body
                .filter(|line| (head + 1..item.lines.end).contains(line))
                .partition(|line| kept.contains_key(line));
            let first = *old.first()?;
            let leaves = |line: &usize| {
                *line < first && is_run(line) && lines[line - 1].trim_start().starts_with("return")
            };
            (kept.contains_key(&head) && added.iter().any(leaves) && !old.iter().any(is_run)).then(|| {
                format!(
                    "`{}` now returns before its old code in every test, so none runs {path}:{first}",
                    item.name
                )
            })
        })
    })
}

/// Only in a function that the tests do run. A model that writes one anew may drop a branch, and nothing would show it.
pub(super) fn changed_unseen(work: &PassingWork<'_>) -> Option<String> {
    let [before, after] = work.counts?;
    work.sources().find_map(|(language, revision)| {
        let (path, old) = (&revision.path, revision.old.as_bytes());
        let kept: BTreeMap<usize, usize> =
            revision.kept_lines().into_iter().map(|(new, old)| (old, new)).collect();
        let is_run = |counts: &Counts, mut lines: Range<usize>| {
            lines.any(|line| counts.contains_key(&(path.clone(), line)))
        };
        let old_lines: Vec<&str> = revision.old.lines().collect();
        let mut bodies: Vec<Range<usize>> = Vec::new();
        for item in work.index.outline(language, old).iter().filter(|item| item.kind == Kind::Function) {
            let first = item.lines.clone().find(|&line| is_run(before, line..line + 1));
            bodies.extend(first.map(|first| first..item.lines.end));
        }
        let is_lost = |lines: &Range<usize>| {
            let (old_above, above) =
                kept.range(..lines.start).next_back().map_or((0, 0), |(old, new)| (*old, *new));
            let own = above + lines.start - old_above..above + lines.end - old_above;
            // Where as many lines went as came, each has its own counterpart.
            let now = match kept.range(lines.start..).next() {
                Some((old_below, below)) if old_below - old_above != below - above => above + 1..*below,
                _ => own,
            };
            let code = old_lines.get(lines.start - 1).map_or("", |line| line.trim());
            !kept.contains_key(&lines.start)
                && bodies.iter().any(|body| body.contains(&lines.start))
                && !is_run(before, lines.clone())
                && !is_run(after, now)
                && revision.added.iter().all(|(_, added)| added.trim() != code)
        };
        let lost = statements(language, old)
            .into_iter()
            .filter(|own| own.is_start)
            .map(|own| own.lines)
            .find(is_lost)?;
        Some(format!("what was line {} of {path} is changed or gone, and no test runs it", lost.start))
    })
}
