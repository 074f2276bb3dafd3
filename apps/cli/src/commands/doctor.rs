//! `doctor`: tries each thing that a run needs, and says how to mend what fails.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use divvy_engine::{
    ActionFormat, Config, Engine, Message, ModelError, NativeCalls, Plan, Progress, Request, Sandbox, Split,
    Strategy, ToolSpec,
};
use divvy_settings::{Models, Settings, explained};
use divvy_verifier::{Toolchain, detect};
use divvy_workspace::{Files, Shell};
use itertools::Itertools;
use serde_json::json;

use self::Health::{Fault, Fine, Warning};
use crate::{Error, view};

const SMALL_WINDOW: u32 = 4096;
/// Tokens a second below which a run is hard to bear.
const SLOW: f64 = 3.0;
const TRIAL_TIME: Duration = Duration::from_secs(300);
const TRIAL_FILE: &str = "greeting.txt";
/// In the order of preference.
const FORMATS: [(&str, ActionFormat); 3] =
    [("native", ActionFormat::Native), ("text", ActionFormat::Text), ("json", ActionFormat::Json)];

/// With the mend, where one is needed.
#[derive(Clone, Copy)]
enum Health<'a> {
    Fine,
    Warning(&'a str),
    Fault(&'a str),
}

fn warning_if(is_due: bool, mend: &str) -> Health<'_> {
    if is_due { Warning(mend) } else { Fine }
}

struct Doctor {
    json: bool,
    faults: bool,
}

pub(super) async fn doctor(mut settings: Settings) -> Result<u8, Error> {
    let mut doctor = Doctor { json: settings.json(), faults: false };
    doctor.toolchains(&settings);
    let (health, finding) =
        match (Sandbox::kind().filter(|_| !settings.no_sandbox()), Sandbox::namespace_fault()) {
            (Some(kind), None) => (Fine, format!("{kind}, and --no-network works")),
            (Some(kind), Some(fault)) => (
                Warning("on Linux, allow unprivileged user namespaces"),
                format!("{kind}, but no namespaces ({fault}), so --no-network is refused"),
            ),
            (None, _) => (
                Warning("use Linux 5.19 or later with Landlock on, or macOS; or a container and --yolo"),
                "none: commands run with your rights, and divvy asks before each".to_owned(),
            ),
        };
    doctor.say("sandbox", &finding, health);
    if let Err(error) = doctor.model(&mut settings).await {
        doctor.say("model", &error.cause, Fault(&error.mend));
    }
    Ok(u8::from(doctor.faults))
}

impl Doctor {
    fn say(&mut self, what: &str, finding: &str, health: Health<'_>) {
        self.faults |= matches!(health, Fault(_));
        let (word, mend) = match health {
            Fine => ("ok", None),
            Warning(mend) => ("warning", Some(mend)),
            Fault(mend) => ("fault", Some(mend)),
        };
        if self.json {
            return view::print_json(
                &json!({"check": what, "status": word, "finding": finding, "mend": mend}),
            );
        }
        view::print(&format!("{word:<8}{what:<11}{}", view::clean(finding)));
        mend.into_iter()
            .flat_map(str::lines)
            .for_each(|line| view::print(&format!("{:19}{}", "", view::clean(line))));
    }

    fn toolchains(&mut self, settings: &Settings) {
        let shell = Shell::new(&settings.workdir(), settings.environment.clone());
        let needed = Files::open(&settings.workdir(), Vec::new()).ok().and_then(|files| detect(&files));
        let (present, absent): (Vec<_>, Vec<_>) =
            Toolchain::all().iter().partition(|toolchain| shell.find(toolchain.program).is_some());
        let names = |toolchains: &[&Toolchain]| toolchains.iter().map(|toolchain| toolchain.name).join(", ");
        let missing =
            if absent.is_empty() { String::new() } else { format!("; not installed: {}", names(&absent)) };
        self.say(
            "toolchains",
            &format!("{}{missing}; commands run in {}", names(&present), shell.name()),
            Fine,
        );
        if let Some(Toolchain { name, program, .. }) =
            needed.filter(|needed| shell.find(needed.program).is_none())
        {
            let finding = format!("this is a {name} project, and `{program}` is not on the path");
            self.say("project", &finding, Fault(&format!("install {name}")));
        }
    }

    async fn model(&mut self, settings: &mut Settings) -> Result<(), Error> {
        let models = Models::connect(settings, &mut view::Terminal::default()).await?;
        if let Some(endpoint) = &models.endpoint {
            match endpoint.models().await {
                Err(down @ ModelError::Unavailable(_)) => return Err(explained(down)),
                Err(error) => self.say(
                    "endpoint",
                    &error.to_string(),
                    Warning("it lists no models, so always give --model"),
                ),
                Ok(names) => {
                    let models = view::counted(names.len() as u64, "model");
                    self.say("endpoint", &format!("{endpoint} answers, and lists {models}"), Fine)
                }
            }
        }
        let info = models.main.info().await;
        let speeds = speeds(&models).await.map_err(explained)?;

        self.say("key", if settings.has_key() { "accepted" } else { "none is needed" }, Fine);
        let size = info.parameters.map(|count| format!(", {:.1}B parameters", count as f64 / 1e9));
        self.say("model", &format!("{} replies{}", models.main.name(), size.unwrap_or_default()), Fine);
        let larger = "load the model with 8192 or more: OLLAMA_CONTEXT_LENGTH, llama-server -c, vLLM's --max-model-len";
        let untold = Warning("give the loaded window with --context-tokens");
        match info.window {
            Some(window) => {
                self.say("window", &format!("{window} tokens"), warning_if(window < SMALL_WINDOW, larger))
            }
            None => self.say("window", "the server does not tell", untold),
        }
        let finding = format!("reads {:.0} and writes {:.0} tokens a second", speeds.0, speeds.1);
        let faster = "use a smaller model, or stop other work on its machine";
        self.say("speed", &finding, warning_if(speeds.1 < SLOW, faster));
        self.formats(&models, settings).await
    }

    async fn formats(&mut self, models: &Models, settings: &Settings) -> Result<(), Error> {
        let mut working = Vec::new();
        for (name, format) in FORMATS {
            let works = (format != ActionFormat::Native || calls_natively(models).await)
                && writes_a_file(models, settings, format).await?;
            let finding = if works { "works" } else { "does not work with this model" };
            self.say("calls", &format!("{name}: {finding}"), Fine);
            working.extend(works.then_some(name));
        }
        let (learnt, finding) = match working.first() {
            Some(name) => (json!({"action-format": name}), format!("runs will call tools as {name}")),
            None => (
                json!({"strategy": "draft"}),
                "the model cannot call tools, so runs will ask it for code blocks".to_owned(),
            ),
        };
        settings.home.learn(&models.identity(), learnt)?;
        let mend = "name the files or functions in your goal, or use a model of 4B or more";
        self.say("learnt", &finding, warning_if(working.is_empty(), mend));
        Ok(())
    }
}

/// Tokens a second, read and written. The prompt starts with the time, so that no cache holds it.
async fn speeds(models: &Models) -> Result<(f64, f64), ModelError> {
    let numbers: String = (0..60).map(|number| format!("{number} ")).collect();
    let prompt = format!("{:?}\n{numbers}\nWrite these numbers out in words.", std::time::SystemTime::now());
    let request =
        Request { messages: vec![Message::user(prompt)], max_tokens: Some(48), ..Request::default() };
    let (started, mut first) = (Instant::now(), None);
    let mut observer = |progress: Progress<'_>| {
        first =
            if matches!(progress, Progress::Retrying { .. }) { None } else { first.or(Some(Instant::now())) };
        ControlFlow::Continue(())
    };
    let usage = models.main.complete(&request, &mut observer).await?.usage;
    let first = first.unwrap_or(started);
    let rate = |tokens: u64, time: Duration| tokens as f64 / time.as_secs_f64().max(0.001);
    Ok((rate(usage.input, first - started), rate(usage.output, first.elapsed())))
}

/// The tool loop would fall back to text by itself, and hide the answer.
async fn calls_natively(models: &Models) -> bool {
    if models.main.abilities().await.calls == NativeCalls::None {
        return false;
    }
    let clock = ToolSpec {
        name: "clock".into(),
        description: "Tells the time.".into(),
        parameters: json!({"type": "object", "properties": {}}),
    };
    let request = Request {
        messages: vec![Message::user("Call the clock tool.")],
        tools: vec![clock],
        max_tokens: Some(512),
        ..Request::default()
    };
    let reply = models.main.complete(&request, &mut |_: Progress<'_>| ControlFlow::Continue(())).await;
    // Where only the template has them, the loop reads a call out of the text.
    let is_read_by_us = models.main.abilities().await.calls != NativeCalls::Server;
    reply.is_ok_and(|reply| !reply.tool_calls.is_empty() || (is_read_by_us && reply.text.contains("clock")))
}

/// One real attempt, in a folder of its own.
async fn writes_a_file(models: &Models, settings: &Settings, format: ActionFormat) -> Result<bool, Error> {
    let folder = tempfile::tempdir()?;
    let mut config =
        Config::new(folder.path().join("trial"), folder.path().join("mirrors"), settings.environment.clone());
    (config.split, config.strategy, config.action_format) = (Split::Never, Strategy::Tools, format);
    (config.max_steps, config.limits.max_stall, config.max_time) = (3, 1, Some(TRIAL_TIME));
    config.secrets = settings.config().secrets;
    let session = Engine::new(config, models.main.clone())
        .start(Plan::new(format!("Create {TRIAL_FILE} with the word hello in it.")))?;
    Ok(session.run().await?.changed == [TRIAL_FILE])
}
