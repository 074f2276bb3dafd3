//! The settings as the engine and the client take them.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use divvy_engine::{ActionFormat, Config, GUIDANCE_FILES, Price, Split, Strategy};
use divvy_llm_client::{HttpOptions, Proxies};

use crate::files::read_text;
use crate::resolve::{PROJECT_FILE, SKILLS};
use crate::{Settings, SettingsError, Source};

const NO_TIME_LIMIT: Duration = Duration::from_secs(366 * 24 * 3600);

impl Settings {
    pub fn config(&self) -> Config {
        let mut config =
            Config::new(self.workdir(), self.home.cache.join("mirrors"), self.environment.clone());
        config.datadir = self.datadir();
        config.secrets = self.secrets.clone();
        config.hidden = [self.secret_files.clone(), vec![self.home.config.clone()]].concat();
        config.hidden.extend(self.path("env-file"));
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
        config.split = match self.text("split") {
            Some("always") => Split::Always,
            Some("never") => Split::Never,
            _ => Split::Auto,
        };
        config.strategy = match self.text("strategy") {
            Some("draft") => Strategy::Draft,
            Some("tools") => Strategy::Tools,
            _ => Strategy::Auto,
        };
        config.action_format = match self.text("action-format") {
            Some("json") => ActionFormat::Json,
            Some("native") => ActionFormat::Native,
            _ => ActionFormat::Text,
        };
        config.parallel = self.count("parallel").unwrap_or(1) as usize;
        (config.in_place, config.git_commit) = (self.is_on("in-place"), self.is_on("git-commit"));
        config.protect = [self.list("protect"), vec![PROJECT_FILE.to_owned()]].concat();
        (config.guided, config.explore) = (self.is_on("guided"), self.is_on("explore"));
        config.approves_diffs = self.text("approve") == Some("manual");
        config.cannot_call_tools =
            config.strategy == Strategy::Draft && self.source("strategy") == Some(&Source::Doctor);
        config.allow_test_edits = self.is_on("allow-test-edits");
        (config.temperature, config.seed) = (self.value("temperature").as_f64(), self.value("seed").as_u64());
    }

    fn set_reach(&self, config: &mut Config) {
        config.writable = self.list("writable").into_iter().map(Into::into).collect();
        (config.sandbox, config.no_network) = (!self.is_on("no-sandbox"), self.is_on("no-network"));
        (config.web, config.search_url) = (self.is_on("web"), self.text("search-url").map(str::to_owned));
        config.local_hosts = self.list("local-hosts");
        (config.browser, config.browser_path) = (self.is_on("browser"), self.path("browser-path"));
        config.mcp_servers =
            self.value("mcp-servers").as_object().into_iter().flat_map(Clone::clone).collect();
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
        (config.permissions, config.yolo) = (self.list("permissions"), self.is_on("yolo"));
    }

    fn set_limits(&self, config: &mut Config) {
        let count = |name| self.count(name).unwrap_or_default();
        config.max_steps = count("max-steps");
        config.limits.max_retries = count("max-retries");
        config.limits.max_stall = count("max-stall");
        config.limits.max_depth = count("max-depth");
        config.limits.max_elapsed = self.limit("max-elapsed");
        config.max_time = self.limit("max-time");
        config.check_timeout = self.limit("check-timeout").unwrap_or(NO_TIME_LIMIT);
        config.budget_tokens = self.value("budget-tokens").as_u64().filter(|&budget| budget > 0);
        config.max_cost = self.value("max-cost").as_f64().filter(|&budget| budget > 0.0);
        let prices: BTreeMap<String, Price> =
            serde_json::from_value(self.value("pricing").clone()).unwrap_or_default();
        prices.iter().for_each(|(model, price)| config.prices.set(model, *price));
    }

    pub fn http_options(&self) -> HttpOptions {
        let mut options = HttpOptions::default();
        options.context_tokens = self.count("context-tokens");
        options.extra = self.value("extra").as_object().cloned().unwrap_or_default();
        options.think = self.text("think").map(|think| think == "on");
        options.think_budget = self.count("think-budget").filter(|&tokens| tokens > 0);
        options.request_timeout = self.limit("request-timeout");
        options.retry_max_wait = self.limit("retry-max-wait").unwrap_or_default();
        options
    }

    pub fn proxies(&self) -> Proxies {
        Proxies::from_vars(|name| self.environment.get(name).cloned())
    }

    /// The key, from `api-key` or else from the first line that `api-key-command` prints.
    pub fn api_key(&mut self) -> Result<Option<String>, SettingsError> {
        let (None, Some(command)) = (self.text("api-key"), self.text("api-key-command")) else {
            return Ok(self.text("api-key").map(str::to_owned));
        };
        let failed = |cause: String| {
            SettingsError::new(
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
