//! What a server's complaint means.

use std::time::{Duration, SystemTime};

use itertools::Itertools;
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Waiting may help.
    Passing,
    Overflow,
    NoNativeTools,
    NoImages,
    /// The chat template takes no system message.
    NoSystemRole,
    Key,
    Billing,
    UnknownModel,
    NotFound,
    Rejected,
}

/// Servers disagree on status codes, so their words come first.
const PHRASES: &[(Kind, &[&str])] = &[
    (Kind::Overflow, &["exceed_context_size", "context_length_exceeded", "maximum model length"]),
    (Kind::Overflow, &["context size", "context length", "context window", "contextwindowexceeded"]),
    (Kind::Overflow, &["prompt is too long"]),
    (Kind::NoNativeTools, &["does not support tools", "support tool use", "tools param requires"]),
    (Kind::NoNativeTools, &["enable-auto-tool-choice", "function tools with reasoning_effort"]),
    (Kind::NoNativeTools, &["parsing tool call", "parse tool call", "tool_use_failed"]),
    (Kind::NoImages, &["image input", "image_url", "multimodal", "support images", "support vision"]),
    (Kind::NoSystemRole, &["system role", "system message", "roles must alternate"]),
    (Kind::Billing, &["insufficient_quota"]),
    (Kind::Key, &["invalid_api_key"]),
    (Kind::UnknownModel, &["model_not_found", "invalid model", "not a valid model"]),
    (Kind::Rejected, &["jinja", "raise_exception"]),
];
/// What stands before the window's size in an overflow message.
const WINDOW_LEADS: &[&str] =
    &["\"n_ctx\":", "maximum context length is", "maximum model length of", "context length of only"];
const MAX_MESSAGE: usize = 400;

#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub(crate) kind: Kind,
    pub(crate) message: String,
    /// The whole complaint, in lower case.
    words: String,
    pub(crate) retry_after: Option<Duration>,
}

impl Fault {
    pub(crate) fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), words: String::new(), retry_after: None }
    }

    /// `status` is 200 for an error inside a stream.
    pub(crate) fn from_response(status: u16, body: &str, retry_after: Option<&str>) -> Self {
        let words = body.to_lowercase();
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini puts its error in a list.
        let json = json.get(0).unwrap_or(&json);
        let inner = [&json["error"]["code"], &json["code"]].into_iter().find_map(Value::as_u64);
        let status = inner.filter(|code| status == 200 && (400..600).contains(code)).unwrap_or(status.into());
        let is_said = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        let phrase = PHRASES.iter().find(|(_, phrases)| is_said(phrases)).map(|(kind, _)| *kind);
        let kind = match (status, phrase) {
            (401, _) => Kind::Key,
            (429, phrase) if phrase != Some(Kind::Billing) => Kind::Passing,
            (_, Some(kind)) => kind,
            (403, _) => Kind::Key,
            (402, _) => Kind::Billing,
            (413, _) => Kind::Overflow,
            (404, _) if words.contains("model") => Kind::UnknownModel,
            (404 | 405 | 300..=399, _) => Kind::NotFound,
            (200 | 408 | 409 | 425 | 500 | 502.., _) => Kind::Passing,
            _ => Kind::Rejected,
        };
        let said = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
        let said = said.into_iter().find_map(Value::as_str).unwrap_or(body);
        let message = format!("HTTP {status}: {}", said.split_whitespace().join(" "));
        Self { kind, message, words, retry_after: retry_after.and_then(wait_of) }
    }

    pub(crate) fn mentions(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    pub(crate) fn window(&self) -> Option<u32> {
        WINDOW_LEADS.iter().find_map(|lead| {
            let after = self.words.split_once(lead)?.1.trim_start();
            after.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
        })
    }

    /// The message, fit to show.
    pub(crate) fn shown(&self, endpoint: &crate::Endpoint) -> String {
        endpoint.without_key(&self.message).chars().take(MAX_MESSAGE).collect()
    }
}

fn wait_of(retry_after: &str) -> Option<Duration> {
    match retry_after.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(retry_after).ok()?.duration_since(SystemTime::now()).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn complaints_are_classed_by_words_then_status() {
        let cases = [
            (400, r#"{"error":{"type":"exceed_context_size_error","n_ctx":512}}"#, Kind::Overflow),
            (400, "registry.ollama.ai/library/smol:latest does not support tools", Kind::NoNativeTools),
            (500, "Jinja Exception: System role not supported", Kind::NoSystemRole),
            (500, "Jinja Exception: unknown filter", Kind::Rejected),
            (500, "out of memory", Kind::Passing),
            (429, "Limit of tokens for this context window of one minute", Kind::Passing),
            (429, r#"{"error":{"code":"insufficient_quota"}}"#, Kind::Billing),
            (404, r#"{"error":{"message":"model 'x' not found"}}"#, Kind::UnknownModel),
            (404, "404 page not found", Kind::NotFound),
            (200, r#"{"error":{"code":401,"message":"no"}}"#, Kind::Key),
            (200, r#"{"error":"overloaded"}"#, Kind::Passing),
            (422, "bad", Kind::Rejected),
        ];
        for (status, body, kind) in cases {
            assert_eq!(Fault::from_response(status, body, None).kind, kind, "{body}");
        }
        assert_eq!(Fault::from_response(400, cases[0].1, None).window(), Some(512));
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(wait_of("1.5"), Some(Duration::from_millis(1500)));
        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(wait_of(&date).unwrap() > Duration::from_secs(3000));
        assert_eq!(wait_of("-1"), None);
    }
}
