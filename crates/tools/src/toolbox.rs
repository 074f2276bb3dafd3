//! The tools on offer, and turning what a model wrote into a call of one.

use std::sync::Arc;

use divvy_llm_client::ToolSpec;
use itertools::Itertools;
use serde_json::Value;

use crate::aliases::{TOOLS, meanings, plain};
use crate::arguments::{self, Unknown};
use crate::builtin::row::Builtin;
use crate::dialects::{patch_in_command, translated};
use crate::error::refuse;
use crate::{Call, Services, Situation, Tool, ToolError, builtin};

#[derive(Clone)]
pub struct Toolbox(Vec<Entry>);

#[derive(Clone)]
struct Entry {
    spec: ToolSpec,
    tool: Arc<dyn Tool>,
    is_plug_in: bool,
    is_listed: bool,
    /// See [`Builtin::unlisted`].
    unlisted: &'static str,
}

impl From<Builtin> for Entry {
    fn from(tool: Builtin) -> Self {
        Self {
            spec: tool.spec(),
            unlisted: tool.unlisted,
            tool: Arc::new(tool),
            is_plug_in: false,
            is_listed: true,
        }
    }
}

impl Default for Toolbox {
    fn default() -> Self {
        Self(builtin::all().map(Entry::from).collect())
    }
}

impl Toolbox {
    pub fn empty() -> Self {
        Self(Vec::new())
    }

    /// Adds a tool that takes one text, and whose calls are answered by whoever runs the loop.
    pub fn with_errand(
        mut self,
        name: &'static str,
        description: &'static str,
        arguments: &'static str,
    ) -> Self {
        let unanswered = Builtin::new(|_, _| Box::pin(async { refuse("nobody answers that tool here") }));
        self.0.retain(|entry| entry.spec.name != name);
        self.0.push(Builtin { name, description, arguments, is_read_only: true, ..unanswered }.into());
        self
    }

    /// Adds a plug-in, unless its name is taken.
    pub fn add(&mut self, tool: Arc<dyn Tool>) -> Result<(), String> {
        let spec = tool.spec();
        if self.0.iter().any(|entry| plain(&entry.spec.name) == plain(&spec.name)) {
            return Err(format!(
                "the plug-in `{}` is left out, since there is a tool of that name",
                spec.name
            ));
        }
        self.0.push(Entry { spec, tool, is_plug_in: true, is_listed: true, unlisted: "" });
        Ok(())
    }

    /// The tools that change nothing.
    pub fn read_only(&self) -> Self {
        Self(self.0.iter().filter(|entry| entry.tool.is_read_only()).cloned().collect())
    }

    /// The same tools, of which those that fit are listed.
    pub fn offered(mut self, situation: &Situation<'_>) -> Self {
        self.0.iter_mut().for_each(|entry| {
            entry.is_listed =
                entry.tool.lack(situation.context.services()).is_none() && entry.tool.fits(situation)
        });
        self
    }

    /// The same tools, of which these are listed.
    pub fn listing(mut self, names: &[String]) -> Self {
        self.0.iter_mut().for_each(|entry| entry.is_listed = names.contains(&entry.spec.name));
        self
    }

    /// The same tools, with this one listed too.
    pub fn also_listing(mut self, name: &str) -> Self {
        self.0.iter_mut().for_each(|entry| entry.is_listed |= entry.spec.name == name);
        self
    }

    /// Each tool, with why it cannot work if it cannot.
    pub fn inventory<'a>(
        &'a self,
        services: &'a Services,
    ) -> impl Iterator<Item = (&'a ToolSpec, Option<&'a str>)> {
        self.0.iter().map(|entry| (&entry.spec, entry.tool.lack(services)))
    }

    /// Those that are listed.
    pub fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.0.iter().filter(|entry| entry.is_listed).map(|entry| &entry.spec)
    }

    pub fn knows(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    pub(crate) fn real_name(&self, name: &str) -> Option<&str> {
        self.find(name).map(|entry| entry.spec.name.as_str())
    }

    fn find(&self, name: &str) -> Option<&Entry> {
        let plain = plain(name);
        let mut names = [name, plain.as_str()].into_iter().chain(meanings(TOOLS, &plain));
        names.find_map(|name| self.0.iter().find(|entry| entry.spec.name == name))
    }

    pub fn resolve(&self, name: &str, arguments: Value) -> Result<Call, ToolError> {
        let named = self.entry(name)?;
        if named.is_plug_in {
            return named.call(arguments);
        }
        let (meant, arguments) = translated(&named.spec.name, arguments)?;
        let call = self.entry(meant)?.call(arguments)?;
        match call.command().map(|_| patch_in_command(&call.arguments)).transpose()?.flatten() {
            Some(patch) => self.entry("apply_patch")?.call(patch),
            None => Ok(call),
        }
    }

    fn entry(&self, name: &str) -> Result<&Entry, ToolError> {
        self.find(name).ok_or_else(|| {
            let names = self.specs().map(|spec| &spec.name).join(", ");
            ToolError(format!("there is no tool `{name}`. The tools are: {names}"))
        })
    }

    /// `name(required, optional?)`.
    pub fn signature(spec: &ToolSpec) -> String {
        let required = spec.parameters["required"].as_array();
        let names =
            spec.parameters["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        let mut marked = names.map(|name| {
            match required.is_some_and(|required| required.iter().any(|known| known == name)) {
                true => name.clone(),
                false => format!("{name}?"),
            }
        });
        format!("{}({})", spec.name, marked.join(", "))
    }
}

impl Entry {
    fn call(&self, arguments: Value) -> Result<Call, ToolError> {
        let mut whole = self.spec.clone();
        for (name, kind) in arguments::schema(self.unlisted)["properties"].as_object().into_iter().flatten() {
            whole.parameters["properties"][name] = kind.clone();
        }
        // The last word of an attempt does the same whatever comes with it.
        let is_open = self.is_plug_in || ["finish", "give_up"].contains(&whole.name.as_str());
        let unknown = if is_open { Unknown::Passed } else { Unknown::Refused };
        let arguments = arguments::fit(arguments, &whole.parameters, unknown)
            .map_err(|error| ToolError(format!("{error}. The call is {}", Toolbox::signature(&whole))))?;
        Ok(Call { name: whole.name, arguments, is_plug_in: self.is_plug_in, tool: self.tool.clone() })
    }
}
