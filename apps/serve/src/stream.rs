//! Server-sent events. Each stream reads the journal at its own pace, so none can hold up a run or miss an event.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use divvy_engine::Record;
use serde_json::json;

use crate::App;
use crate::feed::Feed;
use crate::problem::blocking;

const POLL: Duration = Duration::from_millis(20);
const KEEP_ALIVE: Duration = Duration::from_secs(10);
const BATCH: usize = 2_000;

/// The frames of stored events after this number, and the number of the last.
fn frames_after(feed: &Feed, after: u64) -> Result<(String, u64), divvy_engine::EngineError> {
    let frames = &feed.current()?.frames;
    let mut new = frames[frames.partition_point(|(seq, _)| *seq <= after)..].iter().take(BATCH);
    Ok((
        new.clone().map(|(_, frame)| frame.as_str()).collect(),
        new.next_back().map_or(after, |(seq, _)| *seq),
    ))
}

pub(crate) fn events(app: Arc<App>, feed: Arc<Feed>, mut after: u64) -> Response {
    let ((recent, mut texts), mut spoke) = (app.runs.listen(&feed.id), Instant::now());
    let frame = |record: &Record| format!("data: {}\n\n", json!(record));
    // One who comes back has had them.
    let mut unstored: String = recent.iter().filter(|_| after == 0).map(frame).collect();
    let body = async_stream::stream! {
        yield Ok::<_, Infallible>(":\n\n".to_owned());
        loop {
            // A stream that lags loses some of these. They are taken first, so that none comes before a stored event that it follows.
            for _ in 0..texts.len() {
                let own = texts.try_recv().ok().filter(|(session, _): &(String, Record)| *session == feed.id);
                unstored.extend(own.map(|(_, record)| frame(&record)));
            }
            let (is_closing, read) = (app.closing.is_cancelled(), feed.clone());
            let Ok((mut frames, last)) = blocking(move || Ok(frames_after(&read, after)?)).await else { break };
            let is_level = std::mem::replace(&mut after, last) == last;
            frames.extend(is_level.then(|| std::mem::take(&mut unstored)));
            if !frames.is_empty() || spoke.elapsed() > KEEP_ALIVE {
                spoke = Instant::now();
                yield Ok(frames + ":\n\n");
            }
            match (is_level, is_closing) {
                (true, true) => break,
                (true, false) => tokio::time::sleep(POLL).await,
                _ => {}
            }
        }
    };
    ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(body)).into_response()
}
