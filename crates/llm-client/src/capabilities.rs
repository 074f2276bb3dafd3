//! What each kind of server tells of a model's abilities.

use serde_json::Value;

use crate::NativeCalls;

/// `None` where the server does not tell.
#[derive(Clone, Copy, Default)]
pub(crate) struct Capabilities {
    pub(crate) calls: Option<NativeCalls>,
    pub(crate) sees: Option<bool>,
    /// Its template opens a thought in every reply.
    pub(crate) always_thinks: bool,
}

impl Capabilities {
    /// From `/props`.
    pub(crate) fn of_llama_cpp(props: &Value) -> Self {
        let has = |name: &str| props["chat_template_caps"][name].as_bool();
        let template = props["chat_template"].as_str().unwrap_or_default();
        let calls = match (has("supports_tools"), has("supports_tool_calls")) {
            (Some(true), Some(false)) => Some(NativeCalls::ListOnly),
            (None, _) if !template.is_empty() => Some(by_server(template.contains("tools"))),
            (lists, _) => lists.map(by_server),
        };
        let prompt = template.rsplit_once("add_generation_prompt").map_or("", |(_, end)| end);
        let opens_thought =
            prompt.contains("<think>") && !prompt.contains("</think>") && !prompt.contains("thinking");
        Self {
            calls,
            sees: props["modalities"]["vision"].as_bool(),
            always_thinks: opens_thought || template.contains("<|channel|>analysis"),
        }
    }

    /// From `/api/show`.
    pub(crate) fn of_ollama(shown: &Value) -> Self {
        let has = |name| lists(&shown["capabilities"], name);
        Self { calls: has("tools").map(by_server), sees: has("vision"), ..Self::default() }
    }

    /// LM Studio describes the tools itself to a model whose template has none.
    pub(crate) fn of_lm_studio(model: &Value) -> Self {
        Self { sees: model["type"].as_str().map(|kind| kind == "vlm"), ..Self::default() }
    }

    /// From a model's entry in `/v1/models`, as OpenRouter writes it.
    pub(crate) fn of_listing(model: &Value) -> Self {
        Self {
            calls: lists(&model["supported_parameters"], "tools").map(by_server),
            sees: lists(&model["architecture"]["input_modalities"], "image"),
            ..Self::default()
        }
    }
}

fn by_server(has_tools: bool) -> NativeCalls {
    if has_tools { NativeCalls::Server } else { NativeCalls::None }
}

fn lists(list: &Value, name: &str) -> Option<bool> {
    Some(list.as_array()?.iter().any(|item| item == name))
}
