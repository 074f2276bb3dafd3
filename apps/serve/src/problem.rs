//! An error, as the API gives it.

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use divvy_engine::EngineError;
use serde_json::json;

pub(crate) struct Problem(pub(crate) StatusCode, pub(crate) EngineError);

impl Problem {
    pub(crate) fn new(status: StatusCode, cause: impl Into<String>, mend: &str) -> Self {
        Self(status, EngineError::new(cause, mend))
    }
}

impl From<EngineError> for Problem {
    fn from(error: EngineError) -> Self {
        Self(StatusCode::BAD_REQUEST, error)
    }
}

impl From<JsonRejection> for Problem {
    fn from(rejection: JsonRejection) -> Self {
        Self::new(
            rejection.status(),
            rejection.body_text(),
            "send JSON of at most 1 MiB, as the API reference shows",
        )
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"cause": self.1.cause, "mend": self.1.mend}))).into_response()
    }
}

/// Runs work on files, or work that loads a model, off the threads that answer requests.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let broke = |error: tokio::task::JoinError| {
        Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string(), "try again")
    };
    tokio::task::spawn_blocking(work).await.map_err(broke)?
}
