//! The tools of an MCP server, each as one more [`Tool`].

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use divvy_workspace::Shell;
use itertools::Itertools;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient};
use serde_json::Value;
use tokio::time::timeout;

use crate::{McpServer, Situation, Tool, ToolContext, ToolError, ToolOutput};

const MAX_MESSAGE: usize = 8 << 20;
const MAX_DESCRIPTION: usize = 200;
/// Of a server with more tools, a task is shown those that it speaks of.
const FEW_TOOLS: usize = 4;
/// What chat servers take as a function's name.
const MAX_NAME: usize = 64;

type Client = RunningService<RoleClient, ()>;
type Failure = Box<dyn std::error::Error + Send + Sync>;

struct McpTool {
    client: Arc<Client>,
    server: String,
    tool: rmcp::model::Tool,
    is_one_of_few: bool,
    call_limit: Duration,
}

impl McpServer {
    /// The server runs until the last of its tools is dropped.
    pub async fn connect(
        &self,
        name: &str,
        folder: &Path,
        environment: &BTreeMap<String, String>,
    ) -> Result<Vec<Arc<dyn Tool>>, String> {
        let limit = Duration::from_secs(self.startup_timeout_sec);
        let start = async {
            // Some servers of the older kind end, or say nothing, when they are asked what they do not know.
            let newest = ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
                legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
            };
            let client = match timeout(limit, self.start(folder, environment, newest)).await {
                Ok(Ok(client)) => client,
                _ => self.start(folder, environment, ClientLifecycleMode::Initialize).await?,
            };
            Ok::<_, Failure>((client.list_all_tools().await?, Arc::new(client)))
        };
        let started = timeout(2 * limit, start)
            .await
            .map_err(|_| format!("it did not answer in {limit:?}; raise its startup_timeout_sec"))?;
        let (tools, client) = started.map_err(|error| error.to_string())?;
        let (is_one_of_few, call_limit) =
            (tools.len() <= FEW_TOOLS, Duration::from_secs(self.tool_timeout_sec));
        let wrapped = |tool| {
            Arc::new(McpTool {
                client: client.clone(),
                server: name.to_owned(),
                tool,
                is_one_of_few,
                call_limit,
            }) as _
        };
        Ok(tools.into_iter().map(wrapped).collect())
    }

    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without cmake")]
    async fn start(
        &self,
        folder: &Path,
        environment: &BTreeMap<String, String>,
        mode: ClientLifecycleMode,
    ) -> Result<Client, Failure> {
        if let Some(url) = &self.url {
            _ = rustls::crypto::ring::default_provider().install_default();
            let headers = self.headers.iter().map(|(name, value)| Ok((name.parse()?, value.parse()?)));
            let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                .custom_headers(headers.collect::<Result<HashMap<_, _>, Failure>>()?)
                .max_sse_event_size(MAX_MESSAGE)
                .max_json_response_size(MAX_MESSAGE);
            return Ok(
                ().serve_with_lifecycle(StreamableHttpClientTransport::from_config(config), mode).await?,
            );
        }
        let program = self.command.as_deref().unwrap_or_default();
        // Windows finds `npx.cmd` only by its whole name.
        let found = cfg!(windows).then(|| Shell::new(folder, environment.clone()).find(program)).flatten();
        let mut command = tokio::process::Command::new(found.unwrap_or(program.into()));
        command.args(&self.args).current_dir(folder.join(self.cwd.as_deref().unwrap_or(".")));
        command.env_clear().envs(environment).envs(&self.env).kill_on_drop(true);
        let process = TokioChildProcess::builder(command)
            .stderr(Stdio::null())
            .max_line_length(MAX_MESSAGE)
            .process_tree_cleanup(true);
        let process = process.spawn().map_err(|error| format!("`{program}` cannot be started: {error}"))?.0;
        Ok(().serve_with_lifecycle(process, mode).await?)
    }
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> ToolSpec {
        let name = format!("mcp__{}__{}", self.server, self.tool.name)
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let description = self.tool.description.as_deref().unwrap_or_default().split_whitespace().join(" ");
        ToolSpec {
            name: name.chars().take(MAX_NAME).collect(),
            description: description.chars().take(MAX_DESCRIPTION).collect(),
            parameters: Value::Object((*self.tool.input_schema).clone()),
        }
    }

    fn fits(&self, situation: &Situation<'_>) -> bool {
        let speaks_of = |name: &str| {
            name.to_lowercase()
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| word.len() > 3 && situation.speaks_of(&[word]))
        };
        self.is_one_of_few
            || situation.speaks_of(&[&self.server.to_lowercase()])
            || speaks_of(&self.server)
            || speaks_of(&self.tool.name)
    }

    async fn call(&self, arguments: Value, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        let request = CallToolRequestParams::new(self.tool.name.clone())
            .with_arguments(arguments.as_object().cloned().unwrap_or_default());
        let failed = |why: String| ToolError(format!("the server `{}` failed: {why}", self.server));
        let result = timeout(self.call_limit, self.client.call_tool(request)).await;
        let result = result
            .map_err(|_| failed(format!("no answer in {:?}", self.call_limit)))?
            .map_err(|error| failed(error.to_string()))?;
        let mut parts = result
            .content
            .iter()
            .map(|part| part.as_text().map_or("[content that is not text]", |part| &part.text));
        let text = Some(parts.join("\n")).filter(|text| !text.is_empty());
        let text = text.or(result.structured_content.map(|json| json.to_string())).unwrap_or("Done.".into());
        if result.is_error == Some(true) { Err(ToolError(text)) } else { Ok(ToolOutput::Text(text)) }
    }
}
