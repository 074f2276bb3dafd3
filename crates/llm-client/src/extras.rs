//! What only some servers can do: go on from given text, fill a gap, and say how likely a text is.
//! None is needed, so a fault here means "not offered", and is not retried.

use serde_json::{Value, json};

use crate::body::merge;
use crate::servers::{Infill, Server};
use crate::{Endpoint, Finish, Gap, Likelihood, Reply, Usage};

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
        [fields(), (server.think_switch)(false)].iter().for_each(|more| merge(&mut body, more));
        let answer = match self.fetch(&self.api("chat/completions"), Some(&body)).await {
            Err(fault) if fault.kind == crate::fault::Kind::Passing => return None,
            answer => answer.unwrap_or_default(),
        };
        let text = answer["choices"][0]["message"]["content"].as_str().unwrap_or_default();
        Some(text.strip_prefix(PROBE.1).unwrap_or(text).trim_start().starts_with(PROBE.2))
    }

    /// Empty if the server or the model cannot.
    pub(crate) async fn fill(&self, model: &str, server: &Server, gap: &Gap, count: usize) -> Vec<Reply> {
        let mut body = json!({"model": model, "temperature": gap.temperature, "stop": ["\n\n"]});
        merge(&mut body, &json!({"max_tokens": gap.max_tokens, "seed": gap.seed}));
        let (route, fields) = match server.infill {
            Infill::Nowhere => return Vec::new(),
            Infill::OwnRoute => (
                self.native("infill"),
                json!({"input_prefix": gap.before, "input_suffix": gap.after, "n_cmpl": count}),
            ),
            Infill::Suffix => (self.api("completions"), json!({"prompt": gap.before, "suffix": gap.after})),
        };
        merge(&mut body, &fields);
        match self.fetch(&route, Some(&body)).await.unwrap_or_default() {
            Value::Array(answers) => {
                answers.iter().enumerate().filter_map(|(at, one)| filling(one, at == 0)).collect()
            }
            answer => filling(&answer, true).into_iter().collect(),
        }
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

/// In llama.cpp's shape or in OpenAI's. The prompt is read, and so counted, once.
fn filling(answer: &Value, is_first: bool) -> Option<Reply> {
    let either = |own: &str, usual: &str| answer.get(own).or(answer.pointer(usual)).unwrap_or(&Value::Null);
    let input = either("tokens_evaluated", "/usage/prompt_tokens").as_u64().filter(|_| is_first).unwrap_or(0);
    let output = either("tokens_predicted", "/usage/completion_tokens").as_u64().unwrap_or(0);
    let is_cut =
        ["limit", "length"].map(Some).contains(&either("stop_type", "/choices/0/finish_reason").as_str());
    Some(Reply {
        text: either("content", "/choices/0/text").as_str()?.to_owned(),
        finish: if is_cut { Finish::Length } else { Finish::Stop },
        usage: Usage { input, output },
        ..Reply::default()
    })
}
