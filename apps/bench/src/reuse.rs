//! A model that answers a request only once, so that variants of one agent pay only where they part.

use std::collections::HashMap;
use std::sync::Arc;

use divvy_engine::{
    Abilities, Likelihood, Model, ModelError, ModelInfo, Observer, Reply, Request, async_trait,
};
use tokio::sync::Mutex;

pub(crate) struct Reusing {
    model: Arc<dyn Model>,
    /// By the request, with its seed, and the number of samples.
    replies: Mutex<HashMap<(String, usize), Vec<Reply>>>,
}

impl Reusing {
    pub(crate) fn new(model: Arc<dyn Model>) -> Self {
        Self { model, replies: Mutex::default() }
    }
}

#[async_trait]
impl Model for Reusing {
    fn name(&self) -> &str {
        self.model.name()
    }

    async fn info(&self) -> ModelInfo {
        self.model.info().await
    }

    async fn abilities(&self) -> Abilities {
        self.model.abilities().await
    }

    async fn prefills(&self) -> bool {
        self.model.prefills().await
    }

    async fn likelihood(&self, request: &Request, text: &str) -> Option<Likelihood> {
        self.model.likelihood(request, text).await
    }

    async fn complete(&self, request: &Request, observer: &mut dyn Observer) -> Result<Reply, ModelError> {
        Ok(self.sample(request, &mut [observer]).await?.pop().unwrap_or_default())
    }

    async fn sample(
        &self,
        request: &Request,
        observers: &mut [&mut dyn Observer],
    ) -> Result<Vec<Reply>, ModelError> {
        let key = (serde_json::json!(request).to_string(), observers.len());
        if let Some(replies) = self.replies.lock().await.get(&key) {
            return Ok(replies.clone());
        }
        let replies = self.model.sample(request, observers).await?;
        self.replies.lock().await.insert(key, replies.clone());
        Ok(replies)
    }
}
