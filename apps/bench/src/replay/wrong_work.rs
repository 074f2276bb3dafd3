//! A script hands in patches that pass a real bug's tests: the real fix, and others. It stands by each.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use divvy_engine::{Config, Split, Status, Strategy};
use itertools::Itertools;
use serde_json::json;

use super::script::{Afterwards, Script};
use super::wrong_patches::{Patch, search};
use super::{commit_script, percent, save, start};
use crate::case::Case;
use crate::tree::Tree;
use crate::{Error, tell};

const REAL: &str = "the real fix";

pub(super) async fn run(cases: &[Case], config: &Config, out: &Path) -> Result<String, Error> {
    let mut file = fs::File::create(out.join("patches.jsonl"))?;
    // By kind: how many were verified, and how many there were.
    let mut counts = BTreeMap::<String, [usize; 2]>::new();
    let mut once = config.clone();
    (once.strategy, once.split, once.limits.max_stall) = (Strategy::Tools, Split::Never, 1);
    for case in cases {
        let wrong = patches(case, config, out).await?.into_iter();
        let wrong = wrong.map(|Patch { kind, files }| (kind, Tree::of(files)));
        for (kind, changed) in [(REAL.to_owned(), case.right.clone())].into_iter().chain(wrong) {
            let after = case.start.under(&changed);
            let script = Script::new(commit_script::replies(&case.start, &after), Afterwards::Insists);
            let (session, _, _folder) = start(case, &once, script)?;
            let outcome = session.run().await?;
            let (status, diff) = (outcome.status.name(), case.start.patch(&after));
            tell(&format!("{}, {kind}: {status}", case.id));
            let (reason, doubts) = (&outcome.reason, &outcome.doubts);
            save(
                &mut file,
                &json!({"case": case.id, "kind": kind, "status": status, "reason": reason, "doubts": doubts, "diff": diff}),
            )?;
            let [verified, all] = counts.entry(kind).or_default();
            (*verified, *all) = (*verified + usize::from(outcome.status == Status::Verified), *all + 1);
        }
    }
    let line = |(kind, [verified, all]): (&String, &[usize; 2])| {
        format!("{kind}: {verified} of {all} verified ({})", percent(*verified, *all))
    };
    Ok(counts.iter().map(line).join("\n"))
}

/// The search is slow and depends on the machine's speed, so its finds are kept for the next run.
async fn patches(case: &Case, config: &Config, out: &Path) -> Result<Vec<Patch>, Error> {
    let kept = out.join(format!("{}.json", case.id));
    if !kept.exists() {
        let found = search(case, config).await?;
        save(&mut fs::File::create(&kept)?, &found)?;
    }
    serde_json::from_slice(&fs::read(&kept)?)
        .map_err(|error| Error::new(error.to_string(), "remove that file").at(kept.display()))
}
