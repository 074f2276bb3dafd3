//! Folders of instructions, in the format of agentskills.io.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use divvy_workspace::Files;
use itertools::Itertools;
use serde::Deserialize;

use crate::ToolError;

const FILE: &str = "SKILL.md";
const MAX_NAME: usize = 64;

/// By name.
#[derive(Default)]
pub struct Skills(BTreeMap<String, Skill>);

struct Skill {
    description: String,
    body: String,
    files: Files,
}

#[derive(Deserialize)]
struct FrontMatter {
    name: String,
    description: String,
}

fn read(folder: &Path) -> Result<(String, Skill), String> {
    let files = Files::open(folder, Vec::new()).map_err(|error| error.to_string())?;
    let text = files.read_text(FILE).map_err(|error| error.to_string())?;
    let mut lines = text.trim_start_matches('\u{feff}').trim_start().lines();
    let is_rule = |line: &str| line.trim_end() == "---";
    lines.next().filter(|line| is_rule(line)).ok_or("it must start with `---`, a name and a description")?;
    let front = lines.by_ref().take_while(|line| !is_rule(line)).map(as_block).join("\n");
    let FrontMatter { name, description } = serde_saphyr::from_str(&front).map_err(|error| {
        format!("its front matter is wrong: {}", error.to_string().lines().next().unwrap_or_default())
    })?;
    let (name, description) = (name.trim().to_lowercase(), description.split_whitespace().join(" "));
    if name.chars().count() > MAX_NAME
        || !name.split('-').all(|part| !part.is_empty() && part.chars().all(char::is_alphanumeric))
    {
        return Err(format!("its name must be up to {MAX_NAME} letters, digits and single hyphens"));
    }
    if description.is_empty() {
        return Err("its description is empty".into());
    }
    Ok((name, Skill { description, body: lines.join("\n").trim().to_owned(), files }))
}

/// Other agents take the rest of the line as it is, though YAML allows no colon there.
fn as_block(line: &str) -> String {
    match line.strip_prefix("description:").map(str::trim) {
        Some(text) if !text.is_empty() && !text.starts_with(['"', '\'', '|', '>']) => {
            format!("description: >\n {text}")
        }
        _ => line.to_owned(),
    }
}

impl Skills {
    /// From the folders in each of `places`, and a warning for each that is broken. Of two with one name, the later wins.
    pub fn load(places: &[PathBuf]) -> (Self, Vec<String>) {
        let (mut skills, mut warnings) = (Self::default(), Vec::new());
        for place in places {
            let folders = place.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            for folder in folders.sorted().filter(|folder| folder.join(FILE).exists()) {
                match read(&folder) {
                    Ok(skill) => skills.0.extend([skill]),
                    Err(fault) => warnings
                        .push(format!("the skill {} is skipped: {fault}", folder.join(FILE).display())),
                }
            }
        }
        (skills, warnings)
    }

    /// Each name, with its description.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, skill)| (name.as_str(), skill.description.as_str()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Its body; or with a `path`, that file of its folder.
    pub(crate) fn read(&self, name: &str, path: &str) -> Result<String, ToolError> {
        let skill = self.0.get(&name.trim().to_lowercase()).ok_or_else(|| {
            let names = if self.is_empty() { "none".into() } else { self.0.keys().join(", ") };
            ToolError(format!("there is no skill `{name}`. The skills are: {names}"))
        })?;
        match path {
            "" => Ok(format!("{}\n\n[Its files are in {}.]", skill.body, skill.files.root().display())),
            _ => Ok(skill.files.read_text(path)?),
        }
    }
}

#[test]
fn a_description_may_hold_a_colon() {
    let folder = tempfile::tempdir().unwrap();
    let text = "---\r\ndescription: Fixes. Use when: #1 fails\r\n  again\r\nname: fix\r\n---\r\nBody";
    std::fs::write(folder.path().join(FILE), text).unwrap();
    assert_eq!(read(folder.path()).unwrap().1.description, "Fixes. Use when: #1 fails again");
}
