//! What a user can set about the requests to a server.

use std::time::Duration;

use serde_json::{Map, Value};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HttpOptions {
    /// The window, where the server does not tell or a smaller one is wanted.
    pub context_tokens: Option<u32>,
    /// Merged into each request. A null removes a field.
    pub extra: Map<String, Value>,
    /// Without one, a model thinks as it likes, except for a request with an opening and no schema, such as a draft.
    pub think: Option<bool>,
    /// The tokens that a model may think before one reply.
    pub think_budget: Option<u32>,
    /// For one try, from start to end.
    pub request_timeout: Option<Duration>,
    pub retry_max_wait: Duration,
}

impl Default for HttpOptions {
    fn default() -> Self {
        let retry_max_wait = Duration::from_secs(30);
        Self {
            context_tokens: None,
            extra: Map::new(),
            think: None,
            think_budget: None,
            request_timeout: None,
            retry_max_wait,
        }
    }
}
