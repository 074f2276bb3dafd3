//! From messages to tokens, by the model's own template, and from tokens back to text.

use divvy_llm_client::Message;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokenizers::Tokenizer;

use crate::LoadError;

/// Put inside a control token that a message spells out, so that it is read as text. A noncharacter.
const BREAK: char = '\u{fdd0}';
/// Turn endings that a model's configuration may fail to list.
const TURN_ENDS: &[&str] = &["<|im_end|>", "<|endoftext|>", "<|eot_id|>"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Template {
    pub(crate) source: String,
    pub(crate) bos_token: String,
    pub(crate) eos_token: String,
}

pub(crate) struct Chat {
    tokenizer: Tokenizer,
    template: Template,
    environment: Environment<'static>,
    /// Their text and their id.
    controls: Vec<(String, u32)>,
    ends: Vec<u32>,
}

impl Chat {
    pub(crate) fn new(mut tokenizer: Tokenizer, template: Template) -> Result<Self, LoadError> {
        let mut environment = Environment::new();
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()
                .map_err(LoadError::unfit)?,
        );
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |why: String| {
            Err::<(), _>(Error::new(ErrorKind::InvalidOperation, why))
        });
        environment.add_template_owned("chat", template.source.clone()).map_err(LoadError::unfit)?;
        tokenizer.set_encode_special_tokens(true);
        tokenizer.with_truncation(None).map_err(LoadError::unfit)?.with_padding(None);
        let added = tokenizer.get_added_tokens_decoder().into_iter();
        let controls = added
            .filter(|(_, token)| token.special && token.content.chars().count() > 1)
            .map(|(id, token)| (token.content, id))
            .collect();
        let ends = TURN_ENDS
            .iter()
            .copied()
            .chain([template.eos_token.as_str()])
            .filter_map(|end| tokenizer.token_to_id(end))
            .collect();
        Ok(Self { tokenizer, template, environment, controls, ends })
    }

    pub(crate) fn size(&self) -> usize {
        self.tokenizer.get_vocab(true).into_values().max().map_or(0, |last| last as usize + 1)
    }

    pub(crate) fn is_end(&self, token: u32) -> bool {
        self.ends.contains(&token)
    }

    /// The prompt, up to and including the `opening` of the reply.
    pub(crate) fn encode(&self, messages: &[Message], opening: &str) -> Result<Vec<u32>, String> {
        let messages: Vec<_> = messages
            .iter()
            .map(|message| json!({"role": message.role, "content": self.defused(&message.content)}))
            .collect();
        let Template { bos_token, eos_token, .. } = &self.template;
        let context = json!({"messages": messages, "add_generation_prompt": true, "bos_token": bos_token, "eos_token": eos_token});
        let rendered =
            self.environment.get_template("chat").and_then(|template| template.render(Serde(context)));
        let rendered = rendered.map_err(|error| error.to_string())? + opening;
        let mut marks: Vec<_> = self
            .controls
            .iter()
            .flat_map(|(text, id)| {
                rendered.match_indices(text).map(|(at, text)| (at, at + text.len(), Some(*id)))
            })
            .collect();
        marks.sort_unstable();
        let (mut tokens, mut from) = (Vec::new(), 0);
        for (start, end, control) in marks.into_iter().chain([(rendered.len(), rendered.len(), None)]) {
            if let Some(text) = rendered.get(from..start) {
                tokens.extend(
                    self.tokenizer
                        .encode_fast(text.replace(BREAK, ""), false)
                        .map_err(|error| error.to_string())?
                        .get_ids(),
                );
                tokens.extend(control);
                from = end;
            }
        }
        Ok(tokens)
    }

    fn defused(&self, text: &str) -> String {
        self.controls.iter().filter(|(control, _)| text.contains(control)).fold(
            text.to_owned(),
            |text, (control, _)| {
                let (first, rest) = control.split_at(control.ceil_char_boundary(1));
                text.replace(control, &format!("{first}{BREAK}{rest}"))
            },
        )
    }

    /// Gives each token's text, and holds back the start of a character until it is whole.
    pub(crate) fn decoder(&self) -> impl FnMut(u32) -> String {
        let mut stream = self.tokenizer.decode_stream(false);
        move |token| stream.step(token).ok().flatten().unwrap_or_default()
    }
}
