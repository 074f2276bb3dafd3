//! What an attempt may not change, by whichever tool: protected files, and all that decides whether tests pass.

mod exits;
mod renames;
mod runners;
mod tests_kept;

use divvy_diagnostics::{Revision, tampering};
use divvy_task_model::{Author, Evidence, FileChange, Node, State};
use divvy_tools::Permission;
use divvy_verifier::is_test_path;
use divvy_workspace::Files;
use globset::{GlobBuilder, GlobSet};

pub(crate) use renames::Renames;

use crate::code_map::file_name;
use crate::error::Flow;
use crate::revisions::revisions;
use crate::run::Run;
use crate::{Config, EngineError};

/// In a `.env` file, these would steer the next run.
const OWN_VARIABLES: &[&str] = &["DIVVY_", "OPENAI_BASE_URL"];

pub(crate) struct Protection(GlobSet);

/// What the checks that were there before the work rest on.
struct Grounds {
    commands: Vec<String>,
    /// Those that may not name their tests.
    opaque: Vec<String>,
    has_tests: bool,
}

impl Grounds {
    fn of(state: &State) -> Self {
        let given = || {
            state
                .baseline
                .values()
                .filter(|result| state.owners.get(&result.command) > Some(&Evidence::Model))
        };
        let shows_tests =
            |result: &divvy_task_model::CheckResult| !result.tests.is_empty() || result.tests_run > Some(0);
        let telling = || given().filter(|result| !result.passed || shows_tests(result));
        Self {
            commands: telling().map(|result| result.command.clone()).collect(),
            opaque: telling()
                .filter(|result| !result.names_all)
                .map(|result| result.command.clone())
                .collect(),
            has_tests: given().any(shows_tests),
        }
    }
}

impl Protection {
    /// A glob without a slash matches at any depth, and a folder holds all that is under it.
    pub(crate) fn new(config: &Config) -> Result<Self, EngineError> {
        let globs = config.protect.iter().flat_map(|glob| {
            let glob = glob.trim().trim_start_matches("./").trim_end_matches('/');
            let anywhere = if glob.contains('/') { "" } else { "**/" };
            ["", "/**"].map(|inside| {
                GlobBuilder::new(&format!("{anywhere}{glob}{inside}"))
                    .literal_separator(true)
                    .case_insensitive(true)
                    .build()
            })
        });
        let set = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        set.map(Self).map_err(|error| {
            EngineError::new(format!("--protect: {error}"), "write a glob such as `tests/**` or `*.lock`")
        })
    }
}

/// Why this file must not change at all.
pub(crate) fn shield(run: &Run, path: &str) -> Option<String> {
    match run.permissions.of_paths("write_file", &[path.to_owned()]) {
        Permission::Denied(why) => Some(format!("{path} must not be changed: {why}")),
        _ => run
            .protection
            .0
            .is_match(path)
            .then(|| format!("{path} is protected (--protect), and must not be changed")),
    }
}

pub(crate) fn objection(
    run: &Run,
    node: &Node,
    files: &Files,
    changes: &[FileChange],
) -> Flow<Option<String>> {
    if let Some(shielded) = changes.iter().find_map(|change| shield(run, &change.path)) {
        return Ok(Some(shielded));
    }
    // What the session itself wrote is its own to change.
    let whole = run.read(|state| changes.iter().map(|change| state.since_start(change)).collect::<Vec<_>>());
    let revisions = revisions(&run.store, &whole)?;
    if revisions.iter().any(steers_divvy) {
        return Ok(Some("divvy's own settings in .env must not be changed".to_owned()));
    }
    if run.config().allow_test_edits {
        return Ok(None);
    }
    let (grounds, mut renames) = (run.read(Grounds::of), None);
    let is_asked_for =
        |path: &String| node.author == Author::User && node.task.outputs.contains(path) && is_test_path(path);
    let fault = revisions.iter().zip(&whole).filter(|(revision, _)| !is_asked_for(&revision.path)).find_map(
        |(revision, change)| {
            let altered = || tests_kept::alteration(revision, change, files, &Renames::default());
            let renamed = |_| {
                tests_kept::alteration(
                    revision,
                    change,
                    files,
                    renames.get_or_insert_with(|| Renames::of(run, changes)),
                )
            };
            altered()
                .and_then(renamed)
                .or_else(|| runners::alteration(revision, change, &grounds))
                .or_else(|| {
                    tampering(revision, is_test_path(&revision.path))
                        .filter(|_| !grounds.commands.is_empty() && tests_kept::is_code(&revision.path))
                })
                .or_else(|| exits::early_exit(revision, &grounds.opaque, files))
        },
    );
    Ok(fault
        .map(|fault| format!("{fault}; leave the tests and their runner as they are (--allow-test-edits)")))
}

fn steers_divvy(Revision { path, old, new, .. }: &Revision) -> bool {
    let own = |text: &str| -> Vec<String> {
        let lines =
            text.lines().map(|line| line.trim().trim_start_matches("export ").trim_start().to_uppercase());
        lines.filter(|line| OWN_VARIABLES.iter().any(|name| line.starts_with(name))).collect()
    };
    file_name(path) == ".env" && own(old) != own(new)
}
