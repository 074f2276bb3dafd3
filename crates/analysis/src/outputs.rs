//! The files that a task means, where it lists none.

use divvy_syntax::{Kind, Language};
use divvy_verifier::is_test_path;
use divvy_workspace::Files;
use itertools::Itertools;

use crate::code_map::CodeMap;
use crate::goal::{mentions, names_function};
use crate::paths::named_paths;
use crate::selection::Source;

const TEXT_ENDINGS: &[&str] =
    &["md", "txt", "json", "toml", "yaml", "yml", "html", "css", "sh", "sql", "csv"];
const FAULT_WORDS: &[&str] = &["fix", "bug", "wrong", "crash", "crashes", "incorrect", "broken"];

pub fn speaks_of_fault(instructions: &str) -> bool {
    FAULT_WORDS.iter().any(|word| mentions(&instructions.to_lowercase(), word))
}

/// For a rename: the file that defines the old name, and then the others that use it.
pub fn renamed_in(instructions: &str, map: &CodeMap) -> Vec<String> {
    let defines = |source: &Source, name: &str| {
        source.items.iter().any(|item| item.kind != Kind::Import && item.name == name)
    };
    let old = words(instructions)
        .skip_while(|word| !word.eq_ignore_ascii_case("rename"))
        .skip(1)
        .take_while(|word| *word != "to")
        .find(|word| map.sources.iter().any(|source| defines(source, word)));
    let Some(old) = old else { return Vec::new() };
    let mut users: Vec<_> =
        map.sources.iter().filter(|source| mentions(&String::from_utf8_lossy(&source.bytes), old)).collect();
    users.sort_by_key(|source| !defines(source, old));
    users.into_iter().map(|source| source.path.clone()).collect()
}

/// The number of the word at which the instructions ask for tests.
fn test_request(instructions: &str) -> Option<usize> {
    let lower = instructions.to_lowercase();
    let words: Vec<&str> = words(&lower).collect();
    (0..words.len()).find(|&at| {
        let mut rest = words[at + 1..].iter().take(3).take_while(|word| !["to", "the", "so"].contains(word));
        ["add", "write"].contains(&words[at]) && rest.any(|word| ["test", "tests"].contains(word))
    })
}

/// The sources, and then the test files that the instructions name, if they ask for tests.
/// Empty where a name could mean several files, or only the model can tell which are to be written.
pub fn implied_outputs(instructions: &str, map: &CodeMap, files: &Files) -> Vec<String> {
    let asks_at = test_request(instructions);
    let named =
        named_paths(instructions, files).into_iter().filter(|path| !path.eq_ignore_ascii_case("node.js"));
    let Some(named) = named.map(|path| placed(path, map, files)).collect::<Option<Vec<_>>>() else {
        return Vec::new();
    };
    // Beside a document that is to be made, a source may be named only as its subject.
    if named.len() > 1 && named.iter().any(|path| path.ends_with(".md") && !files.exists(path)) {
        return Vec::new();
    }
    let (mut tests, named): (Vec<String>, _) = named.into_iter().partition(|path| is_test_path(path));
    tests.retain(|path| asks_at.is_some() && Language::of(path).is_some());
    let is_only_tests = asks_at == Some(0)
        && !tests.is_empty()
        && !speaks_of_fault(instructions)
        && !mentions(&instructions.to_lowercase(), "implement");
    let sources = if is_only_tests { Vec::new() } else { sources(instructions, &named, map) };
    sources.into_iter().chain(tests).unique().collect()
}

/// The files that the instructions name; else those of the functions that they name; else the only source;
/// else the usual first file of the language that they name.
fn sources(instructions: &str, named: &[String], map: &CodeMap) -> Vec<String> {
    let all = || map.sources.iter().map(|source| source.path.clone()).filter(|path| !is_test_path(path));
    let is_text =
        |path: &str| path.rsplit_once('.').is_some_and(|(_, ending)| TEXT_ENDINGS.contains(&ending));
    let choices: [Vec<String>; 5] = [
        named.iter().filter(|path| Language::of(path).is_some()).cloned().collect(),
        named.iter().filter(|path| is_text(path)).take(1).cloned().collect(),
        map.functions()
            .filter(|&place| names_function(instructions, map.item(place)))
            .map(|place| map.path(place).to_owned())
            .collect(),
        all().filter(|_| all().count() == 1).collect(),
        first_file(instructions).filter(|_| map.sources.is_empty()).into_iter().collect(),
    ];
    choices.into_iter().find(|paths| !paths.is_empty()).unwrap_or_default()
}

fn first_file(instructions: &str) -> Option<String> {
    // "in C++" and "in C#" do not ask for C.
    let is_named = |word: &&str| {
        mentions(instructions, word)
            && !['+', '#'].iter().any(|sign| instructions.contains(&format!("{word}{sign}")))
    };
    let mut all = Language::all().map(Language::conventions);
    all.find(|language| language.called.iter().any(is_named)).map(|language| language.first_file.to_owned())
}

/// A name without its folder means the file of that name. `None` if there are several.
fn placed(name: String, map: &CodeMap, files: &Files) -> Option<String> {
    let all = map.sources.iter().map(|source| &source.path).filter(|_| !files.exists(&name));
    let mut fitting =
        all.filter(|path| is_test_path(path) == is_test_path(&name) && path.ends_with(&format!("/{name}")));
    let first = fitting.next().unwrap_or(&name).clone();
    fitting.next().is_none().then_some(first)
}

/// A path stays one word.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '_'))
}
