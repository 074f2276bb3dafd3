//! A stand-in, so that work which makes no call needs no server.

use divvy_engine::{Model, ModelError, Observer, Reply, Request, async_trait};

/// For repeating a result or looking over a written plan.
pub(crate) struct NoModel;

#[async_trait]
impl Model for NoModel {
    fn name(&self) -> &str {
        "none"
    }

    async fn complete(&self, _: &Request, _: &mut dyn Observer) -> Result<Reply, ModelError> {
        Err(ModelError::Refused {
            cause: "this needs a model after all".into(),
            mend: "run `divvy resume`".into(),
        })
    }
}
