//! What a run's tools work with, and its plug-ins.

use std::sync::Arc;

use divvy_tools::{McpServer, Services, Skills, Toolbox, Web};
use divvy_workspace::Shell;
use futures_util::future::join_all;
use tokio::sync::OnceCell;

use crate::config::Config;
use crate::error::{EngineError, Flow};
use crate::workdir::root::Workdir;

const BROWSERS: &[&str] =
    &["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "msedge"];

pub(crate) struct Equipment {
    pub(super) workdir: Arc<Workdir>,
    /// The built-in tools, and the embedder's.
    given: Toolbox,
    /// About the skills and given tools that are left out.
    warnings: Vec<String>,
    toolbox: OnceCell<Toolbox>,
}

impl Equipment {
    pub(crate) fn new(workdir: Arc<Workdir>, given: Toolbox, warnings: Vec<String>) -> Self {
        Self { workdir, given, warnings, toolbox: OnceCell::new() }
    }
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
pub(crate) async fn toolbox(equipment: &Equipment) -> Flow<&Toolbox> {
    let assemble = async || {
        let Workdir { config, log, path, shell, .. } = &*equipment.workdir;
        let servers = config.mcp_servers.iter().filter(|(_, entry)| entry["disabled"] != true);
        let connected = servers.map(async |(name, entry)| {
            let tools = async { McpServer::parse(entry)?.connect(name, path, shell.environment()).await };
            tools.await.map_err(|why| format!("the MCP server `{name}` is left out: {why}"))
        });
        let (mut toolbox, mut warnings) = (equipment.given.clone(), equipment.warnings.clone());
        for tools in join_all(connected).await {
            match tools {
                Ok(tools) => warnings.extend(tools.into_iter().filter_map(|tool| toolbox.add(tool).err())),
                Err(why) => warnings.push(why),
            }
        }
        warnings.into_iter().try_for_each(|warning| log.warn(warning))?;
        Ok(toolbox)
    };
    equipment.toolbox.get_or_try_init(assemble).await
}
