//! From messages to tokens, by the model's own template.

use divvy_llm_client::{Message, Role};
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken as Token;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use serde_json::json;

use crate::LoadError;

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
        Ok(Self { environment, controls })
    }

    /// The prompt up to where the reply starts. `think` is the template's switch.
    pub(crate) fn render(&self, messages: &[Message], think: Option<bool>) -> Result<String, Error> {
        let turns: Vec<_> =
            messages.iter().map(|message| (message.role, self.defused(&message.content))).collect();
        let render = |turns: &[(Role, String)]| {
            let messages: Vec<_> =
                turns.iter().map(|(role, text)| json!({"role": role, "content": text})).collect();
            let mut context = json!({"messages": messages, "add_generation_prompt": true});
            if let Some(think) = think {
                (context["enable_thinking"], context["thinking"]) = (json!(think), json!(think));
            }
            self.environment.get_template("chat")?.render(Serde(context))
        };
        render(&turns).or_else(|_| render(&alternating(turns)))
    }

    pub(crate) fn defused(&self, text: &str) -> String {
        self.controls.iter().filter(|control| text.contains(*control)).fold(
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
fn alternating(turns: Vec<(Role, String)>) -> Vec<(Role, String)> {
    let mut joined: Vec<(Role, String)> = Vec::new();
    for (role, text) in turns {
        let role = if role == Role::Assistant { role } else { Role::User };
        match joined.last_mut().filter(|(last, _)| *last == role) {
            Some((_, earlier)) => *earlier += &format!("\n\n{text}"),
            None => joined.push((role, text)),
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
        let chat = Chat { environment: environment(template).unwrap(), controls: Vec::new() };
        let messages = [Message::system("a"), Message::user("b")];
        assert_eq!(chat.render(&messages, None).unwrap(), "[a\n\nb]20");
        assert_eq!(chat.render(&messages, Some(false)).unwrap(), "[a\n\nb]20!");
    }
}
