//! The tools and skills that a session would have.

use divvy_llm_client::ToolSpec;

use crate::error::{EngineError, Stop};
use crate::tool_use::equipment::{Equipment, toolbox};
use crate::tool_use::explore::{EXPLORE, EXPLORE_DESCRIPTION};
use crate::workdir::root::Workdir;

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

pub(crate) async fn inventory(equipment: &Equipment) -> Result<Inventory, EngineError> {
    let toolbox = match toolbox(equipment).await {
        Ok(toolbox) => toolbox.clone().with_errand(EXPLORE, EXPLORE_DESCRIPTION, "question"),
        Err(Stop::Fatal(error)) => return Err(error),
        Err(Stop::Halted) => return Ok(Inventory::default()),
    };
    let Workdir { config, log, services, .. } = &*equipment.workdir;
    let is_off = |spec: &ToolSpec| spec.name == EXPLORE && !config.explore;
    let tools = toolbox.inventory(services).map(|(spec, lack)| {
        (spec.clone(), lack.or(is_off(spec).then_some("it needs --explore")).map(str::to_owned))
    });
    let skills = services.skills.all().map(|(name, about)| (name.to_owned(), about.to_owned())).collect();
    Ok(Inventory { tools: tools.collect(), skills, warnings: log.read(|state| state.warnings.clone()) })
}
