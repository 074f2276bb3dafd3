//! What a model can call.

mod aliases;
mod arguments;
#[cfg(feature = "browser")]
mod browser;
mod builtin;
mod call;
mod context;
mod dialects;
mod error;
mod guard;
mod indentation;
mod installers;
#[cfg(feature = "mcp")]
mod mcp;
mod mcp_server;
mod near_paths;
mod patch;
mod permissions;
mod replace;
mod services;
mod situation;
mod skill_index;
mod skills;
mod tool;
mod toolbox;
mod web;

pub use call::Call;
pub use context::{CommandNews, ToolContext, shortened};
pub use error::ToolError;
pub use guard::{elision, syntax_warning};
pub use installers::installed_by;
pub use mcp_server::McpServer;
pub use permissions::{Permission, Permissions, Rule, forbidden};
pub use services::Services;
pub use situation::Situation;
pub use skills::Skills;
pub use tool::{Tool, ToolOutput};
pub use toolbox::Toolbox;
pub use web::Web;
