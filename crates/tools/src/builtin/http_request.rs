//! Any request, and its answer as it came.

use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE, HOST, HeaderName, HeaderValue, TRANSFER_ENCODING};
use serde_json::Value;

use super::row::{Builtin, answer, lacks_web};
use super::text;
use crate::context::shortened;
use crate::web::Query;
use crate::{ToolContext, ToolError};

const METHODS: &[&str] = &["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
/// These follow from the address and the body.
const DERIVED: [HeaderName; 3] = [HOST, CONTENT_LENGTH, TRANSFER_ENCODING];

fn query(arguments: &Value) -> Result<Query, ToolError> {
    let (mut query, method) =
        (Query::get(text(arguments, "url"))?, text(arguments, "method").trim().to_uppercase());
    if !method.is_empty() {
        let known = method.parse().ok().filter(|_| METHODS.contains(&method.as_str()));
        query.method =
            known.ok_or_else(|| ToolError(format!("`method` must be one of {}", METHODS.join(", "))))?;
    }
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    if let Some(body) = arguments.get("body").map(plain) {
        if serde_json::from_str::<Value>(&body).is_ok_and(|json| json.is_object() || json.is_array()) {
            query.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        query.body = body.into();
    }
    for (name, value) in arguments["headers"].as_object().into_iter().flatten() {
        let header = name.parse().ok().filter(|name| !DERIVED.contains(name)).zip(plain(value).parse().ok());
        let (name, value): (HeaderName, _) = header.ok_or_else(|| {
            ToolError(format!("the header {name:?} cannot be sent; leave it out, or put it on one line"))
        })?;
        query.headers.insert(name, value);
    }
    Ok(query)
}

pub(super) const TOOL: Builtin = Builtin {
    name: "http_request",
    description: "Call a web API.",
    arguments: "url method? headers?:object body?:json",
    lack: lacks_web,
    ..Builtin::new(|arguments, context| answer(http_request(arguments, context)))
};

async fn http_request(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let page = context.web()?.request(query(&arguments)?).await?;
    let kind =
        page.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or("no content type");
    let body = shortened(&page.text(), context.limit(), "download_file saves all of it.");
    Ok(format!("{}, {kind}\n{body}", page.status))
}
