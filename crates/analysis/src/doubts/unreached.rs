//! Code that the tests ran before the work, and that it has cut off.

use divvy_syntax::statements;

use super::PassingWork;

pub(super) fn cut_off(work: &PassingWork<'_>) -> Option<String> {
    let [before, after] = work.counts?;
    work.sources().find_map(|(language, revision)| {
        let (path, all) = (&revision.path, statements(language, revision.new.as_bytes()));
        let count = |counts: &divvy_verifier::Counts, line: usize| counts.get(&(path.clone(), line)).copied();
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
            let (then, Some(now)) = (count(before, old_line)?, count(after, line)) else {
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
