//! What only some servers can do: go on from given text, and say how likely a text is.
//! Neither is needed, so a fault here means "not offered", and is not retried.

use serde_json::{Value, json};

use crate::merge_patch::merge;
use crate::servers::Server;
use crate::{Endpoint, Likelihood, Usage};

/// A question, the start of its answer, and what follows that.
const PROBE: (&str, &str, &str) = ("Count from one to ten, in words.", "one, two, three,", "four");

impl Endpoint {
    /// Whether a last assistant message is continued depends on the model's template as well as on the server.
    /// `None` if the server does not answer.
    pub(crate) async fn prefills(&self, model: &str, server: &Server) -> Option<bool> {
        let Some(fields) = server.prefill else { return Some(false) };
        let messages =
            json!([{"role": "user", "content": PROBE.0}, {"role": "assistant", "content": PROBE.1}]);
        let mut body = json!({"model": model, "messages": messages, "max_tokens": 2, "temperature": 0});
        [fields(), server.thinking(model, false)].iter().for_each(|more| merge(&mut body, more));
        let answer = match self.fetch(&self.api("chat/completions"), Some(&body)).await {
            Err(fault) if fault.kind == crate::fault::Kind::Passing => return None,
            answer => answer.unwrap_or_default(),
        };
        let message = &answer["choices"][0]["message"];
        let thinks = ["reasoning_content", "reasoning"]
            .iter()
            .any(|field| message[field].as_str().is_some_and(|text| !text.trim().is_empty()));
        let text = message["content"].as_str().unwrap_or_default();
        Some(!thinks && text.strip_prefix(PROBE.1).unwrap_or(text).trim_start().starts_with(PROBE.2))
    }

    /// `body` is a chat request. A grammar leaves the model only `text` to write, and its odds are read before that applies.
    pub(crate) async fn likelihood(&self, mut body: Value, text: &str) -> Option<Likelihood> {
        let letters: String = text.chars().map(|letter| format!("\\U{:08X}", u32::from(letter))).collect();
        let forced =
            json!({"grammar": format!("root ::= \"{letters}\""), "logprobs": true, "top_logprobs": 1});
        let plain =
            json!({"stream": false, "stream_options": null, "temperature": 0, "max_tokens": text.len()});
        [forced, plain].iter().for_each(|more| merge(&mut body, more));
        let answer = self.fetch(&self.api("chat/completions"), Some(&body)).await.ok()?;
        let tokens = answer["choices"][0]["logprobs"]["content"].as_array()?;
        // The last token is the end of the reply, which only the grammar has asked for.
        let written = tokens.iter().filter(|token| token["token"] != "");
        let log_probability = written.map(|token| token["logprob"].as_f64()).sum::<Option<f64>>()?;
        let input = answer["usage"]["prompt_tokens"].as_u64().unwrap_or(0);
        Some(Likelihood::new(log_probability, Usage { input, output: tokens.len() as u64 }))
    }
}
