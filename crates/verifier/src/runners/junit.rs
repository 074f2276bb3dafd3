//! Reading JUnit XML, which most runners can write.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use divvy_task_model::TestStatus;
use roxmltree::{Document, Node};

use super::{Report, TestReport};

/// The name of the report in a call's folder.
pub(super) const FILE: &str = "junit.xml";

pub(super) struct Case {
    pub(super) class: String,
    pub(super) name: String,
    pub(super) status: TestStatus,
    /// The text of its failure, or else what it printed.
    pub(super) text: String,
}

/// `None` if the file is missing or is no XML.
pub(super) fn read(file: &Path) -> Option<Vec<Case>> {
    let xml = std::fs::read(file).ok()?;
    let xml = String::from_utf8_lossy(&xml);
    let document = Document::parse(&xml).ok()?;
    Some(document.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect())
}

fn case(node: Node<'_, '_>) -> Case {
    let child = |tag: &str| node.children().find(|child| child.has_tag_name(tag));
    let failure = child("failure").or(child("error"));
    let texts = [
        failure.and_then(|failure| failure.text()),
        failure.and(child("system-out")).and_then(|output| output.text()),
        failure.and_then(|failure| failure.attribute("message")),
    ];
    Case {
        class: node.attribute("classname").unwrap_or_default().to_owned(),
        name: node.attribute("name").unwrap_or_default().to_owned(),
        status: match (failure, child("skipped")) {
            (Some(_), _) => TestStatus::Failed,
            (_, Some(_)) => TestStatus::Skipped,
            // ctest marks a disabled test in no other way.
            _ if node.attribute("status") == Some("disabled") => TestStatus::Skipped,
            _ => TestStatus::Passed,
        },
        text: texts.into_iter().flatten().find(|text| !text.trim().is_empty()).unwrap_or_default().to_owned(),
    }
}

/// Each test as `CLASS::NAME`, or by its name alone where the class says nothing.
pub(super) fn report(file: &Path) -> Option<Report> {
    let test = |Case { class, name, status, text }| TestReport {
        name: if class.is_empty() || class == name { name } else { format!("{class}::{name}") },
        status,
        detail: text,
    };
    Some(read(file)?.into_iter().map(test).collect())
}

pub(super) fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// The XML files that a command or `--junit` names, and when each was written before it ran.
pub(crate) struct NamedFiles(Vec<(PathBuf, Option<SystemTime>)>);

impl NamedFiles {
    pub(crate) fn of(command: &str, root: &Path, given: Option<PathBuf>) -> Self {
        let words = command.split(|c: char| c.is_whitespace() || "=\"';&|>#".contains(c));
        let files = words.filter(|word| word.ends_with(".xml")).map(|word| root.join(word));
        Self(files.chain(given).map(|file| (file.clone(), modified(&file))).collect())
    }

    /// Of those that the command wrote. One that was there before says nothing about this run.
    pub(crate) fn reports(&self) -> impl Iterator<Item = Report> {
        let written = self.0.iter().filter(|(file, before)| modified(file) != *before);
        written.filter_map(|(file, _)| report(file)).filter(|report| !report.tests.is_empty())
    }
}
