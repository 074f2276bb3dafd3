//! From messages to tokens, by the model's own template.

use divvy_llm_client::{Message, NativeCalls, Role, ToolCall, ToolSpec};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken as Token;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use serde_json::{Value, json};

use crate::LoadError;
use crate::tojson::tojson;

/// Put inside a control token that a message spells out, so that it is read as text. A noncharacter.
const BREAK: char = '\u{fdd0}';
/// transformers has a tag of its own, which only marks replies for training.
const TRAINING_TAGS: [(&str, &str); 4] = [
    (" generation %}", " if true %}"),
    (" generation -%}", " if true -%}"),
    (" endgeneration %}", " endif %}"),
    (" endgeneration -%}", " endif -%}"),
];

pub(crate) struct Chat {
    environment: Environment<'static>,
    /// The texts of the control tokens.
    controls: Vec<String>,
    pub(crate) calls: NativeCalls,
}

pub(crate) fn text_of(model: &LlamaModel, token: Token) -> String {
    let is_known = (0..model.n_vocab()).contains(&token.0);
    let bytes = if is_known { model.vocab().token_to_piece(token, true, None) } else { Vec::new() };
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Chat {
    pub(crate) fn new(model: &LlamaModel) -> Result<Self, LoadError> {
        let template = model.chat_template(None).map_err(|_| LoadError::unfit("it has no chat template"))?;
        let mut environment =
            environment(template.to_str().map_err(LoadError::unfit)?).map_err(LoadError::unfit)?;
        let vocabulary = model.vocab();
        environment.add_global("bos_token", text_of(model, vocabulary.bos()));
        environment.add_global("eos_token", text_of(model, vocabulary.eos()));
        let controls = vocabulary.tokens().filter(|&token| vocabulary.is_control(token));
        let controls =
            controls.map(|token| text_of(model, token)).filter(|text| text.chars().count() > 1).collect();
        Ok(Self::with(environment, controls))
    }

    /// What the template does with tools is seen by giving it one.
    fn with(environment: Environment<'static>, controls: Vec<String>) -> Self {
        let chat = Self { environment, controls, calls: NativeCalls::Template };
        let parameters =
            json!({"type": "object", "properties": {"place": {"type": "string", "description": "Where"}}});
        let tools = [ToolSpec { name: "clock".into(), description: "LISTED".into(), parameters }];
        let call = ToolCall {
            id: "call00001".into(),
            name: "clock".into(),
            arguments: r#"{"place": "CALLED"}"#.into(),
        };
        let said = Message { tool_calls: vec![call], ..Message::assistant("") };
        let prompt = chat.render(
            &[Message::user("When?"), said, Message::tool("call00001", "ANSWERED")],
            &tools,
            None,
        );
        let shows = |word: &str| prompt.as_ref().is_ok_and(|prompt| prompt.contains(word));
        let calls = match (shows("LISTED") && shows("ANSWERED"), shows("CALLED")) {
            (false, _) => NativeCalls::None,
            (true, false) => NativeCalls::ListOnly,
            (true, true) => NativeCalls::Template,
        };
        Self { calls, ..chat }
    }

    /// The prompt up to where the reply starts. `think` is the template's switch.
    pub(crate) fn render(
        &self,
        messages: &[Message],
        tools: &[ToolSpec],
        think: Option<bool>,
    ) -> Result<String, Error> {
        let render = |messages: &[Message]| {
            let turns: Vec<Value> = messages.iter().map(|message| self.turn(message, messages)).collect();
            let mut context = json!({"messages": turns, "add_generation_prompt": true});
            if !tools.is_empty() {
                let tools = tools
                    .iter()
                    .map(|tool| json!({"type": "function", "function": self.defused_json(json!(tool))}));
                context["tools"] = tools.collect();
            }
            if let Some(think) = think {
                (context["enable_thinking"], context["thinking"]) = (json!(think), json!(think));
            }
            self.environment.get_template("chat")?.render(Serde(context))
        };
        render(messages).or_else(|_| render(&alternating(messages)))
    }

    /// A message as templates take it.
    fn turn(&self, message: &Message, all: &[Message]) -> Value {
        // A call that stays in the text needs the model's own marks.
        let has_marks = message.role == Role::Assistant && self.calls == NativeCalls::ListOnly;
        let content = self.without(&message.content, |control| !(has_marks && control.contains("tool_call")));
        let mut turn = json!({"role": message.role, "content": content});
        if !message.reasoning.is_empty() {
            turn["reasoning_content"] = self.defused(&message.reasoning).into();
            // gpt-oss's name for it. Its template refuses a call that has both.
            if message.content.is_empty() {
                turn["thinking"] = turn["reasoning_content"].clone();
            }
        }
        if !message.tool_calls.is_empty() {
            let calls = message.tool_calls.iter().map(|call| {
                let arguments =
                    serde_json::from_str(&call.arguments).ok().filter(Value::is_object).unwrap_or(json!({}));
                let function = self.defused_json(json!({"name": call.name, "arguments": arguments}));
                json!({"id": call.id, "type": "function", "function": function})
            });
            turn["tool_calls"] = calls.collect();
        }
        if let Some(id) = &message.tool_call_id {
            let call = all.iter().flat_map(|earlier| &earlier.tool_calls).rfind(|call| call.id == *id);
            (turn["tool_call_id"], turn["name"]) = (json!(id), json!(call.map_or("", |call| &call.name)));
        }
        turn
    }

    fn defused_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.defused(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.defused_json(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(name, field)| (self.defused(&name), self.defused_json(field)))
                .collect(),
            other => other,
        }
    }

    pub(crate) fn defused(&self, text: &str) -> String {
        self.without(text, |_| true)
    }

    /// With these of the control tokens defused.
    fn without(&self, text: &str, is_unwanted: impl Fn(&str) -> bool) -> String {
        self.controls.iter().filter(|control| text.contains(*control) && is_unwanted(control)).fold(
            text.to_owned(),
            |text, control| {
                let (first, rest) = control.split_at(control.ceil_char_boundary(1));
                text.replace(control, &format!("{first}{BREAK}{rest}"))
            },
        )
    }
}

/// Control tokens are read as such, unless they were defused.
pub(crate) fn tokens_of(model: &LlamaModel, prompt: &str) -> Vec<Token> {
    let vocabulary = model.vocab();
    let mut tokens: Vec<Token> =
        prompt.split(BREAK).flat_map(|piece| vocabulary.tokenize(piece.as_bytes(), false, true)).collect();
    if vocabulary.should_add_bos() && tokens.first() != Some(&vocabulary.bos()) {
        tokens.insert(0, vocabulary.bos());
    }
    tokens
}

fn environment(template: &str) -> Result<Environment<'static>, Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_filter("tojson", tojson);
    let refusal = |why: String| Error::new(ErrorKind::InvalidOperation, why);
    environment.add_function("raise_exception", move |why: String| Err::<(), _>(refusal(why)));
    environment.add_function("strftime_now", move |format: String| {
        jiff::fmt::strtime::format(format, jiff::Timestamp::now()).map_err(|error| refusal(error.to_string()))
    });
    let template =
        TRAINING_TAGS.iter().fold(template.to_owned(), |text, (tag, plain)| text.replace(tag, plain));
    environment.add_template_owned("chat", template)?;
    Ok(environment)
}

/// For a template that takes only a user and an assistant, in turns.
fn alternating(messages: &[Message]) -> Vec<Message> {
    let mut joined: Vec<Message> = Vec::new();
    for Message { role, content, .. } in messages {
        let turn =
            if *role == Role::Assistant { Message::assistant(content) } else { Message::user(content) };
        match joined.last_mut().filter(|last| last.role == turn.role) {
            Some(earlier) => earlier.content += &format!("\n\n{content}"),
            None => joined.push(turn),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_gets_its_switch_its_date_and_the_roles_that_it_takes() {
        let template = "{% for turn in messages %}{% if turn.role == 'system' %}{{ raise_exception('no') }}{% endif %}\
            {%- generation -%}[{{ turn.content }}]{% endgeneration %}{% endfor %}\
            {{ strftime_now('%C') }}{% if enable_thinking is false %}!{% endif %}";
        let chat = Chat::with(environment(template).unwrap(), Vec::new());
        let messages = [Message::system("a"), Message::user("b")];
        assert_eq!(chat.render(&messages, &[], None).unwrap(), "[a\n\nb]20");
        assert_eq!(chat.render(&messages, &[], Some(false)).unwrap(), "[a\n\nb]20!");
        assert_eq!(chat.calls, NativeCalls::None);
    }

    #[test]
    fn tools_and_calls_reach_a_template_as_transformers_writes_them() {
        let lists = "{{ tools[0].function | tojson }}{% for turn in messages %}|{{ turn.reasoning_content }}{{ turn.content }}";
        let shows = "{% for call in turn.tool_calls %}{{ call.function.arguments | tojson(ensure_ascii=False) }}{% endfor %}";
        let chat = |template: String| {
            Chat::with(environment(&(template + "{% endfor %}")).unwrap(), vec!["<end>".into()])
        };
        assert_eq!(chat(lists.to_owned()).calls, NativeCalls::ListOnly);
        let whole = chat([lists, shows].concat());
        assert_eq!(whole.calls, NativeCalls::Template);
        let tools = [ToolSpec { name: "z".into(), description: "a < é".into(), parameters: json!([1, 2]) }];
        let call = ToolCall { id: "1".into(), name: "z".into(), arguments: r#"{"x":"<end>"}"#.into() };
        let said = Message { tool_calls: vec![call], reasoning: "hm".into(), ..Message::assistant("") };
        assert_eq!(
            whole.render(&[said], &tools, None).unwrap(),
            format!(
                r#"{{"name": "z", "description": "a < é", "parameters": [1, 2]}}|hm{{"x": "<{BREAK}end>"}}"#
            )
        );
    }
}
