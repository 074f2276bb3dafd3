//! Every model, case, repeat and agent in turn. Agents alternate, so a machine's moods hit all alike.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use clap::ArgMatches;
use divvy_engine::Engine;
use divvy_settings::{Host, Models, Settings, Sources};
use divvy_workspace::Shell;
use serde_json::Value;

use crate::agent::Agent;
use crate::case::{Case, Delivery};
use crate::grade::{grade, lack};
use crate::results::{Key, Results, Run};
use crate::reuse::Reusing;
use crate::scratch::within;
use crate::tree::Tree;
use crate::trial::Trial;
use crate::{Error, print, report, scratch, tell};

const DEFAULTS: [(&str, &str); 2] = [("max-time", "5m"), ("seed", "1")];
/// These may differ between the runs in one folder.
const FREE_SETTINGS: &[&str] = &["model", "base-url", "discover"];

#[derive(Default)]
struct Lines(String);

impl Host for Lines {
    fn note(&mut self, text: &str) {
        tell(&format!("note: {text}"));
    }

    fn progress(&mut self, what: &str, _: u64, _: u64) {
        if std::mem::replace(&mut self.0, what.to_owned()) != what {
            self.note(what);
        }
    }

    fn confirm(&mut self, _: &str) -> bool {
        false
    }

    fn command_with(&self, flags: &str) -> String {
        format!("divvy-bench {flags}")
    }
}

struct Entrant<'a> {
    settings: Settings,
    models: Models,
    engine: Engine,
    shell: &'a Shell,
    target_last: bool,
    keeps_all: bool,
}

pub(crate) async fn sweep(
    matches: &ArgMatches,
    cases: &[Case],
    sources: &Sources,
    shell: &Shell,
) -> Result<(), Error> {
    let listed = |name| matches.get_many::<String>(name).into_iter().flatten().map(String::as_str);
    let agents = listed("agent").chain(listed("agent").next().is_none().then_some("divvy"));
    let agents = agents.map(Agent::parse).collect::<Result<Vec<_>, _>>()?;
    let names: Vec<Option<&str>> =
        listed("model").flat_map(|names| names.split(',')).map(|name| Some(name.trim())).collect();
    let settings_for = |model: Option<&str>| {
        let defaults = DEFAULTS.map(|(name, value)| (name, value.to_owned()));
        let model = model.map(|name| ("model", name.to_owned()));
        let flags = defaults.into_iter().chain(sources.flags.clone()).chain(model).collect();
        Sources { flags, ..sources.clone() }.settings(&Value::Null)
    };
    let mut fixed = settings_for(None)?.config().remembered;
    fixed
        .as_object_mut()
        .into_iter()
        .for_each(|fixed| fixed.retain(|name, _| !FREE_SETTINGS.contains(&name.as_str())));
    let reuses = matches.get_flag("reuse-replies");
    for switch in ["reuse-replies", "target-last"].into_iter().filter(|switch| matches.get_flag(switch)) {
        fixed[switch] = true.into();
    }
    let mut results =
        Results::open(matches.get_one::<PathBuf>("out").map_or(Path::new("."), PathBuf::as_path), fixed)?;
    let (cases, repeats) =
        (runnable(cases, shell).await?, matches.get_one::<u64>("repeat").copied().unwrap_or(1));
    let (total, mut number) = (names.len().max(1) * cases.len() * agents.len() * repeats as usize, 0);
    for name in if names.is_empty() { vec![None] } else { names } {
        let (mut settings, host) = (settings_for(name)?, &mut Lines::default());
        let mut models = Models::connect(&mut settings, host).await?;
        if reuses {
            models.main = Arc::new(Reusing::new(models.main));
        }
        // A server may take long to load its model, which is no agent's time.
        models.main.info().await;
        let entrant = Entrant {
            engine: models.engine(&mut settings, host)?,
            settings,
            models,
            shell,
            target_last: matches.get_flag("target-last"),
            keeps_all: matches.get_flag("keep-all"),
        };
        for (repeat, case) in (0..repeats).flat_map(|repeat| cases.iter().map(move |case| (repeat, *case))) {
            for (name, agent) in &agents {
                let model = entrant.models.main.name().to_owned();
                let key = Key { model, agent: name.clone(), case: case.id.clone(), repeat };
                number += 1;
                if !results.has(&key) {
                    let run = entrant.run(case, agent, key, &results.folder).await?;
                    tell(&format!("[{number}/{total}] {}", report::line(&run)));
                    results.add(run)?;
                    report::write(&results)?;
                }
            }
        }
    }
    report::write(&results)?;
    print(&if matches.contains_id("json") {
        report::json(&results).to_string()
    } else {
        report::table(&results.runs)
    });
    Ok(())
}

async fn runnable<'a>(cases: &'a [Case], shell: &Shell) -> Result<Vec<&'a Case>, Error> {
    let mut lacks = BTreeMap::new();
    for case in cases {
        if !lacks.contains_key(&case.needs) {
            lacks.insert(&case.needs, lack(case, shell).await?);
        }
    }
    for (needs, lack) in lacks.iter().filter_map(|(needs, lack)| Some((needs, lack.as_ref()?))) {
        match cases.iter().filter(|case| case.needs == **needs).count() {
            all if all == cases.len() => {
                return Err(Error::new(format!("no case can run: {lack}"), "install that"));
            }
            count => tell(&format!("note: {count} of the cases are left out; for each, {lack}")),
        }
    }
    Ok(cases.iter().filter(|case| lacks[&case.needs].is_none()).collect())
}

impl Entrant<'_> {
    async fn run(&self, case: &Case, agent: &Agent, key: Key, out: &Path) -> Result<Run, Error> {
        let folder = scratch::folder()?;
        let mut config = within(&self.settings.config(), folder.path());
        config.seed = config.seed.map(|seed| seed.wrapping_add(key.repeat));
        let (record, transcript) = (config.datadir.clone(), folder.path().join("transcript.txt"));
        config.environment.extend(case.environment.clone());
        let shell = &case.shell(self.shell);
        case.start.write(&config.workdir)?;
        let started = Instant::now();
        let Self { target_last, ref models, ref engine, .. } = *self;
        let trial = Trial { target_last, case, models, engine, config, shell, transcript: &transcript };
        let (delivery, effort) = agent.run(trial).await?;
        let (seconds, grade) = (started.elapsed().as_secs_f64(), grade(case, &delivery, shell).await?);
        let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        // A pass on a real bug must be read, since it may only fit the tests.
        let kept = (!grade.solved || self.keeps_all || case.fix.is_some()).then(|| {
            let shelf = if grade.solved { "solved" } else { "failed" };
            format!("{shelf}/{}/{}/{}-{}", plain(&key.model), plain(&key.agent), key.case, key.repeat)
        });
        if let Some(kept) = kept.as_ref().map(|kept| out.join(kept)) {
            match case.fix {
                None => delivery.files.write(&kept)?,
                Some(_) => {
                    let patches =
                        [("delivered.diff", &delivery.files), ("real.diff", &case.start.under(&case.right))];
                    Tree::of(patches.map(|(name, files)| (name.to_owned(), case.start.patch(files))))
                        .write(&kept)?
                }
            }
            // The data folder has git ignore all in it, and so would the copy.
            for ignored in [".gitignore", "sessions/.gitignore"] {
                _ = std::fs::remove_file(record.join(ignored));
            }
            Tree::read(&record.join("sessions"))?.write(&kept.join(".divvy/sessions"))?;
            if let Ok(text) = std::fs::read(&transcript) {
                std::fs::write(kept.join(".divvy/transcript.txt"), text)?;
            }
        }
        let Delivery { end, doubts, .. } = delivery;
        Ok(Run { key, suite: case.suite.clone(), end, seconds, grade, effort, doubts, kept })
    }
}
