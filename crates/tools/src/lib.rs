//! What a model can call.

mod aliases;
mod arguments;
mod builtin;
mod context;
mod guard;
mod permissions;
mod replace;
mod tool;
mod toolbox;

pub use context::ToolContext;
pub use guard::elision;
pub use permissions::{Permission, Permissions, Rule, forbidden};
pub use tool::{Tool, ToolError, ToolOutput};
pub use toolbox::{Call, Toolbox};
