//! One entry of `mcpServers`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct McpServer {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
    /// For streamable HTTP, in place of a command.
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub disabled: bool,
    pub startup_timeout_sec: u64,
    pub tool_timeout_sec: u64,
}

impl Default for McpServer {
    fn default() -> Self {
        Self {
            command: None,
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: None,
            url: None,
            headers: BTreeMap::new(),
            disabled: false,
            startup_timeout_sec: 10,
            tool_timeout_sec: 60,
        }
    }
}

impl McpServer {
    /// The error says what is wrong with the entry.
    pub fn parse(entry: &Value) -> Result<Self, String> {
        let server = Self::deserialize(entry).map_err(|error| error.to_string())?;
        match (&server.command, &server.url) {
            _ if entry["type"] == "sse" => {
                Err("the old SSE transport is not supported; use the server's streamable HTTP address".into())
            }
            (Some(_), None) | (None, Some(_)) => Ok(server),
            _ => Err("it needs either a `command` or a `url`".into()),
        }
    }

    #[cfg(not(feature = "mcp"))]
    pub async fn connect(
        &self,
        _name: &str,
        _folder: &std::path::Path,
        _environment: &BTreeMap<String, String>,
    ) -> Result<Vec<std::sync::Arc<dyn crate::Tool>>, String> {
        Err("this divvy was built without the feature `mcp`".into())
    }
}
