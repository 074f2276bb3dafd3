//! Cases as folders: `task.toml`, with `start/`, `hidden/`, `right/` and `wrong/`.

use std::path::Path;

use divvy_settings::Settings;
use itertools::Itertools;

use crate::Error;
use crate::case::Case;
use crate::tree::Tree;

const TASK: &str = "task.toml";

pub(crate) fn load(corpus: &Path) -> Result<Vec<Case>, Error> {
    let entries = std::fs::read_dir(corpus).into_iter().flatten().flatten();
    let folders = entries.map(|entry| entry.path()).filter(|folder| folder.join(TASK).is_file());
    let folders = folders.sorted().collect_vec();
    if folders.is_empty() {
        return Err(Error::new(
            format!("{} holds no folder with a {TASK}", corpus.display()),
            "run this in divvy's repository, or name the cases with --corpus",
        ));
    }
    folders.iter().map(|folder| read(folder)).collect()
}

fn read(folder: &Path) -> Result<Case, Error> {
    let path = folder.join(TASK);
    let broken =
        |cause: &str| Error::new(cause.trim_end(), "docs/bench.md describes the format").at(path.display());
    let case: Case =
        toml_edit::de::from_str(&Settings::read_file(&path)?).map_err(|error| broken(&error.to_string()))?;
    if case.graders.is_empty() {
        return Err(broken("there is no [[grader]]"));
    }
    let tree = |name| Tree::read(&folder.join(name));
    Ok(Case {
        id: folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        suite: "corpus".into(),
        goal: case.goal.trim().replace("\r\n", "\n"),
        start: tree("start")?,
        hidden: tree("hidden")?,
        right: tree("right")?,
        wrong: tree("wrong")?,
        ..case
    })
}
