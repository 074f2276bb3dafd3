//! The settings as the engine and the client take them.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use divvy_engine::{ActionFormat, Config, EngineError, GUIDANCE_FILES, Price, Split, Strategy};
use divvy_llm_client::{HttpOptions, Proxies};

use crate::resolve::{PROJECT_FILE, SKILLS};
use crate::typed_file::read_text;
use crate::{Settings, Source};

const NO_TIME_LIMIT: Duration = Duration::from_secs(366 * 24 * 3600);

impl Settings {
    pub fn config(&self) -> Config {
        let mut config =
            Config::new(self.workdir(), self.home.cache.join("mirrors"), self.environment.clone());
        config.datadir = self.datadir();
        config.secrets = self.secrets.clone();
        // An app's tests may need its `.env`.
        let own_files = self
            .secret_files
            .iter()
            .filter(|file| !file.ends_with(".env") || !file.starts_with(self.workdir()));
        config.hidden = own_files.chain([&self.home.config]).cloned().collect();
        config.hidden.extend(self.env_file().map(Into::into));
        config.guidance = GUIDANCE_FILES
            .iter()
            .find_map(|name| read_text(&self.in_project(name)?).ok())
            .unwrap_or_default();
        config.remembered = self.remembered();
        self.set_method(&mut config);
        self.set_limits(&mut config);
        self.set_reach(&mut config);
        config
    }

    fn set_method(&self, config: &mut Config) {
        config.split = match self.split() {
            Some("always") => Split::Always,
            Some("never") => Split::Never,
            _ => Split::Auto,
        };
        config.strategy = match self.strategy() {
            Some("draft") => Strategy::Draft,
            Some("tools") => Strategy::Tools,
            _ => Strategy::Auto,
        };
        config.action_format = match self.action_format() {
            Some("json") => ActionFormat::Json,
            Some("native") => ActionFormat::Native,
            Some(_) => ActionFormat::Text,
            None => ActionFormat::Auto,
        };
        // Checks run in a copy of the workspace, so the path must be relative.
        let report =
            self.junit().map(|file| Path::new(file).strip_prefix(self.workdir()).unwrap_or(Path::new(file)));
        config
            .environment
            .extend(report.map(|file| ("DIVVY_JUNIT".to_owned(), file.to_string_lossy().into_owned())));
        config.parallel = self.parallel().unwrap_or(1) as usize;
        (config.in_place, config.git_commit) = (self.in_place(), self.git_commit());
        config.protect = [self.protect(), vec![PROJECT_FILE.to_owned()]].concat();
        (config.guided, config.explore) = (self.guided(), self.explore());
        config.approves_diffs = self.approve() == Some("manual");
        config.cannot_call_tools =
            config.strategy == Strategy::Draft && self.source("strategy") == Some(&Source::Doctor);
        (config.allow_test_edits, config.only_checks) = (self.allow_test_edits(), self.only_checks());
        (config.after_edit, config.after_run) = (self.after_edit(), self.after_run());
        (config.temperature, config.seed) = (self.temperature(), self.seed());
    }

    fn set_reach(&self, config: &mut Config) {
        config.writable = self.writable().into_iter().map(Into::into).collect();
        (config.sandbox, config.no_network) = (!self.no_sandbox(), self.no_network());
        config.readable = self.readable().into_iter().map(Into::into).collect();
        (config.network, config.allowed_hosts) = (self.network(), self.allow_host());
        (config.passed_variables, config.namespaces) = (self.pass_env(), self.namespaces());
        (config.web, config.search_url) = (self.web(), self.search_url().map(str::to_owned));
        config.local_hosts = self.local_hosts();
        (config.browser, config.browser_path) = (self.browser(), self.browser_path().map(Into::into));
        config.mcp_servers = self.servers.clone();
        let own = self
            .environment
            .get("HOME")
            .or(self.environment.get("USERPROFILE"))
            .map(|home| Path::new(home).join(SKILLS));
        config.skills = own
            .into_iter()
            .chain([self.home.config.join("skills")])
            .chain(self.project_skills.clone())
            .collect();
        (config.permissions, config.yolo) = (self.permissions(), self.yolo());
    }

    fn set_limits(&self, config: &mut Config) {
        config.max_steps = self.max_steps().unwrap_or_default();
        config.limits.max_retries = self.max_retries().unwrap_or_default();
        config.limits.max_stall = self.max_stall().unwrap_or_default();
        config.limits.max_depth = self.max_depth().unwrap_or_default();
        config.limits.max_elapsed = self.max_elapsed();
        config.max_time = self.max_time();
        config.check_timeout = self.check_timeout().unwrap_or(NO_TIME_LIMIT);
        config.budget_tokens = self.budget_tokens().filter(|&budget| budget > 0);
        config.max_cost = self.max_cost().filter(|&budget| budget > 0.0);
        let prices: BTreeMap<String, Price> =
            serde_json::from_value(self.pricing().clone()).unwrap_or_default();
        prices.iter().for_each(|(model, price)| config.prices.set(model, *price));
    }

    pub fn http_options(&self) -> HttpOptions {
        let mut options = HttpOptions::default();
        options.context_tokens = self.context_tokens();
        options.extra = self.extra().as_object().cloned().unwrap_or_default();
        options.think = self.think().map(|think| think == "on");
        options.think_budget = self.think_budget().filter(|&tokens| tokens > 0);
        options.request_timeout = self.request_timeout();
        options.retry_max_wait = self.retry_max_wait().unwrap_or_default();
        options
    }

    pub fn proxies(&self) -> Proxies {
        Proxies::from_vars(|name| self.environment.get(name).cloned())
    }

    /// The key, from `api-key` or else from the first line that `api-key-command` prints.
    pub fn api_key(&mut self) -> Result<Option<String>, EngineError> {
        let (None, Some(command)) = (self.named_api_key(), self.api_key_command()) else {
            return Ok(self.named_api_key().map(str::to_owned));
        };
        let failed = |cause: String| {
            EngineError::new(
                format!("api-key-command gave no key: {cause}"),
                "run the command yourself; it must print the key and exit with 0",
            )
        };
        let (shell, flag) = if cfg!(windows) { ("powershell", "-Command") } else { ("sh", "-c") };
        // A password manager may have to ask for a passphrase.
        let output = Command::new(shell)
            .args([flag, command])
            .stdin(Stdio::inherit())
            .stderr(Stdio::inherit())
            .output();
        let output = output.map_err(|error| failed(error.to_string()))?;
        let key = String::from_utf8_lossy(&output.stdout).trim().lines().next().map(str::to_owned);
        let key = key.filter(|_| output.status.success()).ok_or_else(|| failed(output.status.to_string()))?;
        self.secrets.push(key.clone());
        Ok(Some(key))
    }
}
