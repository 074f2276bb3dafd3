//! Making one leaf for each new file, where the goal names them.

use divvy_analysis::{named_paths, stem};
use divvy_syntax::Language;
use divvy_task_model::Task;
use divvy_workspace::Files;
use itertools::Itertools;

const MAX_FILES: usize = 12;
/// The file that joins the others, if one is called so. Otherwise it is the last.
const ENTRIES: &[&str] = &["main", "__main__", "cli", "app", "server", "index", "lib"];

/// The sources that the text names and that are not there, in its order.
pub(super) fn new_files(text: &str, files: &Files) -> Vec<String> {
    let is_new = |path: &String| {
        Language::of(path).is_some() && !path.eq_ignore_ascii_case("node.js") && !files.exists(path)
    };
    named_paths(text, files).into_iter().filter(is_new).unique().collect()
}

/// Each file gets the sentences from the one that starts to speak of it. Empty unless there are several.
pub(super) fn leaves_from_new_files(goal: &str, files: &Files) -> Vec<Task> {
    let paths = new_files(goal, files);
    if !(2..=MAX_FILES).contains(&paths.len()) {
        return Vec::new();
    }
    let (mut texts, mut current) = (vec![String::new(); paths.len()], None);
    for sentence in goal.split_inclusive('\n').flat_map(|line| line.split_inclusive(". ")) {
        let named = new_files(sentence, files);
        let is_overview = named.len() == paths.len() && current.is_none();
        let subject = named.first().and_then(|first| paths.iter().position(|path| path == first));
        current = subject.filter(|&at| !is_overview && texts[at].is_empty()).or(current);
        current.into_iter().for_each(|at| texts[at] += sentence);
    }
    let task = |(path, text): (String, String)| {
        let mut task =
            Task::new(&path, if text.is_empty() { format!("Write {path}.") } else { text.trim().to_owned() });
        task.outputs = vec![path];
        task
    };
    let mut tasks: Vec<Task> = paths.into_iter().zip(texts).map(task).collect();
    tasks.sort_by_key(|task| ENTRIES.contains(&stem(&task.id)));
    for at in 1..tasks.len() {
        tasks[at].depends_on = tasks[..at].iter().map(|task| task.id.clone()).collect();
    }
    tasks.last_mut().into_iter().for_each(|last| last.integrates = true);
    tasks
}
