//! What each kind of server offers beyond plain chat, one row each.

use serde_json::{Value, json};

use crate::Quirks;

pub(crate) struct Server {
    /// The fields with which it may go on from a last assistant message. Whether it does is tried once.
    pub(crate) prefill: Option<fn() -> Value>,
    /// How many samples of one prompt it is asked for with `n`. llama.cpp also allows no more than it has slots.
    pub(crate) samples: usize,
    /// It holds a reply to a grammar and gives log-probabilities, and so can say how likely a given text is.
    pub(crate) scores: bool,
    /// The fields that keep a prompt's start for the next request, where that must be asked for.
    pub(crate) prefix_cache: fn() -> Value,
    /// People run it themselves, so a request that only fills its cache has no price.
    pub(crate) is_users_own: bool,
    /// With `return_progress`, it tells how far it has read the prompt.
    pub(crate) tells_progress: bool,
    think_switch: fn(bool) -> Value,
    /// The field in which it takes back a thought. Without one, that is the field in which it has sent any.
    pub(crate) thought_field: Option<&'static str>,
    /// It drops old messages that do not fit, and ends a reply that has failed as if it were whole, but for its reason.
    pub(crate) is_silent_on_faults: bool,
}

impl Server {
    /// gpt-oss always thinks. It takes `none` for its usual effort, or is refused for it.
    pub(crate) fn thinking(&self, model: &str, think: bool) -> Value {
        match !think && Quirks::of(model).takes_effort {
            true => json!({"reasoning_effort": "low", "chat_template_kwargs": {"reasoning_effort": "low"}}),
            false => (self.think_switch)(think),
        }
    }
}

fn nothing() -> Value {
    json!({})
}

fn effort(think: bool) -> Value {
    json!({"reasoning_effort": if think { "medium" } else { "none" }})
}

fn template_switch(think: bool) -> Value {
    json!({"chat_template_kwargs": {"enable_thinking": think, "thinking": think}})
}

pub(crate) const OTHER: Server = Server {
    prefill: None,
    samples: 1,
    scores: false,
    prefix_cache: nothing,
    is_users_own: false,
    tells_progress: false,
    think_switch: |think| {
        let mut both = effort(think);
        crate::merge_patch::merge(&mut both, &template_switch(think));
        both
    },
    thought_field: None,
    is_silent_on_faults: false,
};
pub(crate) const LLAMA_CPP: Server = Server {
    prefill: Some(nothing),
    samples: 4,
    scores: true,
    prefix_cache: || json!({"cache_prompt": true}),
    is_users_own: true,
    tells_progress: true,
    think_switch: template_switch,
    thought_field: Some("reasoning_content"),
    ..OTHER
};
pub(crate) const OLLAMA: Server = Server {
    prefill: Some(nothing),
    think_switch: effort,
    thought_field: Some("reasoning"),
    is_users_own: true,
    is_silent_on_faults: true,
    ..OTHER
};
pub(crate) const LM_STUDIO: Server =
    Server { prefill: Some(nothing), is_users_own: true, think_switch: effort, ..OTHER };
pub(crate) const VLLM: Server = Server {
    prefill: Some(|| json!({"continue_final_message": true, "add_generation_prompt": false})),
    samples: 4,
    think_switch: template_switch,
    ..OTHER
};
pub(crate) const OPEN_ROUTER: Server =
    Server { think_switch: |think| json!({"reasoning": {"enabled": think}}), ..OTHER };
pub(crate) const DEEPSEEK: Server = Server {
    think_switch: |think| json!({"thinking": {"type": if think { "enabled" } else { "disabled" }}}),
    thought_field: Some("reasoning_content"),
    ..OTHER
};

/// Hosted servers, which are known by their address. Behind a proxy, their listing names them as the models' owner.
pub(crate) const HOSTED: &[(&str, &str, &Server)] =
    &[("openrouter.ai", "openrouter", &OPEN_ROUTER), ("api.deepseek.com", "deepseek", &DEEPSEEK)];
