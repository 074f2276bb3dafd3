//! Weaknesses of a plan that can still run.

use std::collections::HashMap;

use crate::plan::flatten;
use crate::{Plan, Task};

/// Programs whose success says nothing about what code does.
const PLACEHOLDERS: &[&str] = &[
    "ls", "true", ":", "echo", "printf", "pwd", "cat", "stat", "touch", "exit", "cd", "sleep", "dir", "wc",
    "mkdir",
];
const IGNORING_ENDS: &[&str] = &["|| true", "||true", "|| :", "; true", "exit 0"];
const EXISTENCE_TESTS: &[&str] = &["-f", "-e", "-d", "-s"];
const RUNNABLE_WORDS: &[&str] = &[
    "app",
    "application",
    "cli",
    "command-line",
    "daemon",
    "executable",
    "game",
    "program",
    "script",
    "server",
    "service",
    "tool",
    "website",
];
const ENTRY_STEMS: &[&str] = &["main", "__main__", "app", "cli", "index", "server", "run"];

/// The verdict needs this, and its crate has no grammar of the shell. A separator in quotes only makes a check count as real.
pub fn is_placeholder_check(command: &str) -> bool {
    let ignores_failure = IGNORING_ENDS.iter().any(|end| command.trim_end().ends_with(end));
    let all_idle = command.split(['&', '|', ';', '\n']).all(|part| {
        match part.split_whitespace().collect::<Vec<_>>()[..] {
            [] => true,
            ["test" | "[", flag, ..] => EXISTENCE_TESTS.contains(&flag),
            [program, ..] => PLACEHOLDERS.contains(&program),
        }
    });
    all_idle || (ignores_failure && !command.contains("exit 1"))
}

/// `has_defaults` says that the project has checks of its own, which serve a goal that has none.
pub fn plan_warnings(plan: &Plan, has_defaults: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    warn_of_placeholders("the goal", &plan.checks, &mut warnings);
    let whole = matches!(&plan.tasks[..], [only] if only.integrates && only.instructions == plan.goal);
    if !whole {
        lint_siblings(&plan.tasks, !plan.checks.is_empty(), &mut warnings);
    } else if plan.checks.is_empty() && plan.tasks[0].checks.is_empty() && !has_defaults {
        warnings
            .push("the goal has no check, so the work cannot be verified; give one with --check".to_owned());
    }
    let tasks = flatten(&plan.tasks);
    let derived_from_code = tasks.iter().all(|task| !task.functions.is_empty());
    if is_runnable(&plan.goal) && !derived_from_code {
        if !tasks.iter().any(|task| task.integrates || task.outputs.iter().any(|path| is_entry_point(path))) {
            warnings.push(
                "the goal is something to run, but no task writes an entry point or integrates".to_owned(),
            );
        }
        if plan.checks.is_empty() {
            warnings.push(
                "the goal is something to run, but no root check runs it; give one with --check".to_owned(),
            );
        }
    }
    warnings
}

fn lint_siblings(siblings: &[Task], parent_is_checked: bool, warnings: &mut Vec<String>) {
    let mut writers: HashMap<&str, &Task> = HashMap::new();
    for task in siblings {
        let name = format!("task `{}`", task.id);
        let checked =
            !task.checks.is_empty() || !task.tests.is_empty() || (task.integrates && parent_is_checked);
        warn_of_placeholders(&name, &task.checks, warnings);
        if task.tasks.is_empty() && !checked {
            warnings.push(format!("{name} has no check of its own"));
        }
        if task.tasks.is_empty() && task.outputs.is_empty() {
            warnings.push(format!("{name} names no outputs"));
        }
        // Tasks that name their functions share a file by design.
        for path in task.outputs.iter().filter(|_| task.functions.is_empty()) {
            if let Some(other) = writers.insert(path, task).filter(|other| other.id != task.id) {
                warnings.push(format!("tasks `{}` and `{}` have the same output, {path}", other.id, task.id));
            }
        }
        lint_siblings(&task.tasks, checked, warnings);
    }
}

fn warn_of_placeholders(owner: &str, checks: &[String], warnings: &mut Vec<String>) {
    let placeholders = checks.iter().filter(|check| is_placeholder_check(check));
    warnings.extend(
        placeholders
            .map(|check| format!("{owner} has a placeholder check, `{check}`, which tests no behaviour")),
    );
}

fn is_runnable(goal: &str) -> bool {
    let goal = goal.to_lowercase();
    goal.contains("command line")
        || goal
            .split_whitespace()
            .any(|word| RUNNABLE_WORDS.contains(&word.trim_matches(|c: char| !c.is_alphanumeric())))
}

fn is_entry_point(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    ENTRY_STEMS.contains(&name.split('.').next().unwrap_or(name))
        || path.split('/').any(|part| part == "bin" || part == "cmd")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_told_from_real_checks() {
        for check in ["ls", "ls -la a.py", "true", "test -f a.py && echo ok", "[ -e a ]", "pytest || true"] {
            assert!(is_placeholder_check(check), "{check}");
        }
        for check in
            ["pytest", "cd a && make", "echo 1 | python3 a.py", "test \"$(./a)\" = 3", "cat a | grep b"]
        {
            assert!(!is_placeholder_check(check), "{check}");
        }
    }

    #[test]
    fn each_weakness_is_named() {
        let plan = Plan::parse(
            r#"{"goal": "An HTTP server.", "tasks": [
                {"id": "a", "instructions": "i", "outputs": ["x.py"], "checks": ["ls"]},
                {"id": "b", "instructions": "i", "outputs": ["./x.py"]},
                {"id": "c", "instructions": "i", "checks": ["pytest"]}]}"#,
        );
        let warnings = plan_warnings(&plan.unwrap(), false);
        let expected = [
            "`a` has a placeholder",
            "`b` has no check",
            "`a` and `b`",
            "`c` names no outputs",
            "entry point",
            "root check",
        ];
        assert_eq!(warnings.len(), expected.len(), "{warnings:?}");
        for (warning, part) in warnings.iter().zip(expected) {
            assert!(warning.contains(part), "{warning}");
        }
    }

    #[test]
    fn a_sound_plan_has_no_warning() {
        let plan = Plan::parse(
            r#"{"goal": "A CLI", "checks": ["python3 main.py"], "tasks": [
                {"id": "a", "instructions": "i", "outputs": ["a.py"], "checks": ["pytest"]},
                {"id": "main", "instructions": "i", "outputs": ["main.py"], "integrates": true}]}"#,
        );
        assert_eq!(plan_warnings(&plan.unwrap(), false), Vec::<String>::new());
    }
}
