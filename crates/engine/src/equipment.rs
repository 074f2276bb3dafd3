//! What a run's tools work with, and its plug-ins.

use std::sync::Arc;

use divvy_llm_client::ToolSpec;
use divvy_tools::{McpServer, Services, Skills, Toolbox, Web};
use divvy_workspace::Shell;
use futures_util::future::join_all;

use crate::error::{Flow, Stop};
use crate::run::Run;
use crate::{Config, EngineError, explore};

const BROWSERS: &[&str] =
    &["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "msedge"];

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Inventory {
    /// Each with why it cannot work, if it cannot.
    pub tools: Vec<(ToolSpec, Option<String>)>,
    /// Name and description.
    pub skills: Vec<(String, String)>,
    /// About the plug-ins and skills that are left out.
    pub warnings: Vec<String>,
}

pub(crate) async fn inventory(run: &Run) -> Result<Inventory, EngineError> {
    let toolbox = match toolbox(run).await {
        Ok(toolbox) => toolbox.clone().with_errand(explore::TOOL, explore::DESCRIPTION, "question"),
        Err(Stop::Fatal(error)) => return Err(error),
        Err(Stop::Halted) => return Ok(Inventory::default()),
    };
    let is_off = |spec: &ToolSpec| spec.name == explore::TOOL && !run.config().explore;
    let tools = toolbox.inventory(&run.services).map(|(spec, lack)| {
        (spec.clone(), lack.or(is_off(spec).then_some("it needs --explore")).map(str::to_owned))
    });
    Ok(Inventory {
        tools: tools.collect(),
        skills: run.services.skills.all().map(|(name, about)| (name.to_owned(), about.to_owned())).collect(),
        warnings: run.read(|state| state.warnings.clone()),
    })
}

/// Also gives warnings.
pub(crate) fn services(config: &Config, shell: &Shell) -> Result<(Arc<Services>, Vec<String>), EngineError> {
    let (mut services, (skills, warnings)) = (Services::default(), Skills::load(&config.skills));
    services.skills = skills;
    let web = config.web.then(|| Web::new(config.search_url.clone(), &config.local_hosts)).transpose();
    services.web = web.map_err(|cause| {
        EngineError::new(
            cause,
            "give --search-url one such as http://localhost:8888/search?format=json&q={query}",
        )
    })?;
    services.browser = config.browser.then(|| browser(config, shell)).transpose()?;
    Ok((services.into(), warnings))
}

fn browser(config: &Config, shell: &Shell) -> Result<std::path::PathBuf, EngineError> {
    if !cfg!(feature = "browser") {
        return Err(EngineError::new(
            "this divvy was built without the feature `browser`",
            "leave --browser out",
        ));
    }
    if config.no_network {
        return Err(EngineError::new(
            "with --no-network, divvy could not talk to the browser",
            "leave that or --browser out",
        ));
    }
    let program = match &config.browser_path {
        Some(path) => Some(path.clone()).filter(|path| path.is_file()),
        None => BROWSERS.iter().find_map(|name| shell.find(name)),
    };
    program.ok_or_else(|| {
        EngineError::new(
            "--browser found no Chromium or Chrome",
            "install one, or name its program with --browser-path",
        )
    })
}

/// MCP servers start when a model is first given tools. One that fails is left out.
pub(crate) async fn toolbox(run: &Run) -> Flow<&Toolbox> {
    let assemble = async || {
        let servers = run.config().mcp_servers.iter().filter(|(_, entry)| entry["disabled"] != true);
        let connected = servers.map(async |(name, entry)| {
            let tools = async {
                McpServer::parse(entry)?.connect(name, &run.workspace, run.shell.environment()).await
            };
            tools.await.map_err(|why| format!("the MCP server `{name}` is left out: {why}"))
        });
        let (mut toolbox, mut warnings) = (run.engine.toolbox.clone(), run.engine.refused_tools.clone());
        for tools in join_all(connected).await {
            match tools {
                Ok(tools) => warnings.extend(tools.into_iter().filter_map(|tool| toolbox.add(tool).err())),
                Err(why) => warnings.push(why),
            }
        }
        run.skill_warnings.iter().cloned().chain(warnings).try_for_each(|warning| run.warn(warning))?;
        Ok(toolbox)
    };
    run.toolbox.get_or_try_init(assemble).await
}
