//! MBPP+ as single functions and as modules of five, in a tuning part and a test part that share no task.

use std::io::Read;
use std::path::Path;

use serde::Deserialize;

use crate::Error;
use crate::case::{Case, Grader};
use crate::tree::Tree;

/// Changing it mixes the parts, and voids every published figure.
const SEED: u64 = 1;
/// Of each part, half are single functions.
const TEST_TASKS: usize = 100;
const MODULE: usize = 5;
const MAX_BYTES: u64 = 256 << 20;
const GRADING_SECONDS: u64 = 20;
const GOAL: &str = "Implement the unfinished functions in solution.py.";

#[derive(Deserialize)]
struct Row {
    task_id: u64,
    prompt: String,
    code: String,
    #[serde(default)]
    test_imports: Vec<String>,
    test_list: Vec<String>,
    test: String,
}

struct Function {
    row: Row,
    name: String,
    signature: String,
}

pub(crate) fn load(path: &Path, is_test: bool) -> Result<Vec<Case>, Error> {
    let broken = |cause: String| {
        Error::new(cause, "give --mbpp the file MbppPlus-OriginFmt.jsonl.gz of evalplus/mbppplus_release")
            .at(path.display())
    };
    let file = std::fs::File::open(path).map_err(|error| broken(error.to_string()))?;
    let reader: Box<dyn Read> = if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz")) {
        Box::new(flate2::read::GzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let text = std::io::read_to_string(reader.take(MAX_BYTES)).map_err(|error| broken(error.to_string()))?;
    let rows = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter::<Row>();
    let mut rows = rows.collect::<Result<Vec<_>, _>>().map_err(|error| broken(error.to_string()))?;
    rows.sort_by_cached_key(|row| divvy_workspace::hash(format!("{SEED} {}", row.task_id).as_bytes()));
    let tuning = rows.split_off(TEST_TASKS.min(rows.len()));
    let part = if is_test { rows } else { tuning };
    let mut singles =
        part.into_iter().map(|row| function(row).map_err(broken)).collect::<Result<Vec<_>, _>>()?;
    if singles.is_empty() {
        return Err(broken(format!(
            "this part is empty, since the first {TEST_TASKS} tasks are the test part"
        )));
    }
    let mut modules: Vec<Vec<Function>> = Vec::new();
    for function in singles.split_off(singles.len().div_ceil(2)) {
        let fits = |module: &&mut Vec<Function>| {
            module.len() < MODULE && module.iter().all(|other| other.name != function.name)
        };
        match modules.iter_mut().find(fits) {
            Some(module) => module.push(function),
            None => modules.push(vec![function]),
        }
    }
    let modules = modules.iter().filter(|module| module.len() == MODULE).map(|module| case("module", module));
    Ok(singles.chunks(1).map(|single| case("function", single)).chain(modules).collect())
}

/// The function that the tests call, which may come after helpers.
fn function(row: Row) -> Result<Function, String> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let called = row.code.lines().rev().find_map(|line| {
        let (name, rest) = line.strip_prefix("def ")?.split_once('(')?;
        let (name, parameters) = (name.trim(), rest.split_once(')')?.0);
        let mut words = row.test_list.first()?.split(|c: char| !c.is_alphanumeric() && c != '_');
        (is_name(name) && words.any(|word| word == name))
            .then(|| (name.to_owned(), format!("def {name}({parameters}):")))
    });
    let (name, signature) =
        called.ok_or(format!("task {} defines no function that its tests call", row.task_id))?;
    Ok(Function { row, name, signature })
}

fn case(shape: &str, functions: &[Function]) -> Case {
    let each = |text: &dyn Fn(&Function) -> String, gap: &str| {
        functions.iter().map(text).collect::<Vec<_>>().join(gap)
    };
    let stub = |Function { row, signature, .. }: &Function| {
        let docstring = row.prompt.trim().replace('\\', "\\\\").replace('"', "'");
        format!("{signature}\n    \"\"\"{docstring}\"\"\"\n    raise NotImplementedError\n")
    };
    let test = |Function { row, name, .. }: &Function| {
        format!("    def test_{name}(self):\n        {}\n", row.test_list.join("\n        "))
    };
    let imports =
        each(&|function| function.row.test_imports.iter().map(|line| format!("{line}\n")).collect(), "");
    let names = each(&|function| function.name.clone(), ", ");
    let tests = format!(
        "import sys\nimport unittest\n{imports}\nfrom solution import {names}\n\n\nclass Tests(unittest.TestCase):\n{}",
        each(&test, "\n")
    );
    let hidden = |Function { row, name, .. }: &Function| {
        (
            format!("hidden_{name}.py"),
            format!("import sys\n{imports}from solution import {name}\n{}", row.test),
        )
    };
    let grader = |Function { name, .. }: &Function| Grader {
        name: name.clone(),
        run: format!("python3 hidden_{name}.py"),
        visible: Some(format!("python3 -m unittest test_solution.Tests.test_{name}")),
        timeout: Some(GRADING_SECONDS),
    };
    Case {
        id: format!("{shape}-{}", functions[0].row.task_id),
        suite: format!("{shape}s"),
        shape: shape.into(),
        language: "Python".into(),
        goal: GOAL.into(),
        checks: vec!["python3 -m unittest".into()],
        needs: Some("python3 -c 'import numpy'".into()),
        graders: functions.iter().map(grader).collect(),
        start: Tree::of([("solution.py".into(), each(&stub, "\n\n")), ("test_solution.py".into(), tests)]),
        hidden: Tree::of(functions.iter().map(hidden)),
        right: Tree::of([("solution.py".into(), each(&|function| function.row.code.clone(), "\n"))]),
        ..Case::default()
    }
}
