//! JSON and its near relatives: Python literals and calls, JavaScript objects, Gemma's arguments.
//!
//! A repair library would close a cut call and let the last of two equal keys win. This reader does neither.

use serde_json::{Map, Number, Value};

use super::{Fault, insert_once, leading_name, quoted};

const MAX_DEPTH: usize = 64;
const SYNTAX: Fault = Fault::Malformed("it is not valid JSON");
/// What shows that the model, not the token limit, ended a call.
const CALL_ENDS: &[&str] = &["</tool_call>", "</function>", "[END_TOOL_REQUEST]", "```"];

pub(super) struct Reader<'a> {
    text: &'a str,
    /// How much has been read, after a fault too.
    pub(super) at: usize,
    depth: usize,
    python: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, at: 0, depth: 0, python: false }
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub(super) fn value(&mut self) -> Result<Value, Fault> {
        self.skip_blank();
        if self.depth >= MAX_DEPTH {
            return Err(Fault::Malformed("it is nested too deeply"));
        }
        if self.eat("{") {
            self.nested(|reader| reader.members("}"))
        } else if self.eat("[") {
            self.nested(|reader| reader.items("]"))
        } else if let Some((len, string)) = quoted::value(self.rest(), self.python, self.depth) {
            self.at += len;
            string.map(Value::String)
        } else {
            self.word()
        }
    }

    /// The parentheses of a Python call: an object for keyword arguments, a list for positional ones.
    pub(super) fn call_arguments(&mut self) -> Result<Value, Fault> {
        self.eat("(");
        self.skip_blank();
        self.python = !self.rest().starts_with('{');
        if starts_with_keyword(self.rest()) || self.rest().starts_with(')') {
            return self.nested(|reader| reader.members(")"));
        }
        Ok(match self.nested(|reader| reader.items(")"))? {
            Value::Array(mut items) if items.len() == 1 => items.remove(0),
            items => items,
        })
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<Value, Fault>) -> Result<Value, Fault> {
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn members(&mut self, close: &str) -> Result<Value, Fault> {
        let mut map = Map::new();
        let mut twice = Ok(());
        while !self.eat(close) {
            let key = self.key()?;
            if !(self.eat(":") || self.eat("=")) {
                return Err(self.fault());
            }
            let value = self.value()?;
            let closed_arguments = value.is_object() && self.depth == 1;
            twice = twice.and(insert_once(&mut map, &key, value));
            if !self.eat(",") && closed_arguments && CALL_ENDS.iter().any(|end| self.rest().starts_with(end))
            {
                break;
            }
        }
        twice.map(|()| Value::Object(map))
    }

    fn items(&mut self, close: &str) -> Result<Value, Fault> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(self.value()?);
            if !self.eat(",") && !self.rest().starts_with(close) {
                return Err(self.fault());
            }
        }
        Ok(Value::Array(items))
    }

    fn key(&mut self) -> Result<String, Fault> {
        if let Some((len, key)) = quoted::key(self.rest()) {
            self.at += len;
            return key;
        }
        match leading_name(self.rest()) {
            "" => Err(self.fault()),
            name => {
                self.at += name.len();
                Ok(name.to_owned())
            }
        }
    }

    fn word(&mut self) -> Result<Value, Fault> {
        let rest = self.rest();
        let end = rest.find(|c: char| !(c.is_ascii_alphanumeric() || "+-.".contains(c)));
        let word = &rest[..end.unwrap_or(rest.len())];
        self.at += word.len();
        match (word, word.parse::<Number>()) {
            ("true" | "True", _) => Ok(Value::Bool(true)),
            ("false" | "False", _) => Ok(Value::Bool(false)),
            ("null" | "None", _) => Ok(Value::Null),
            (_, Ok(number)) if number.to_string() == word => Ok(Value::Number(number)),
            // `1.10` may be a file's content. It keeps its spelling until a schema asks for a number.
            (_, Ok(_)) => Ok(Value::from(word)),
            _ => Err(self.fault()),
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_blank();
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn skip_blank(&mut self) {
        let mut rest = self.rest().trim_start();
        while rest.starts_with("// ") {
            rest = rest.split_once('\n').map_or("", |(_, next)| next.trim_start());
        }
        self.at = self.text.len() - rest.len();
    }

    fn fault(&self) -> Fault {
        if self.rest().is_empty() { Fault::Cut } else { SYNTAX }
    }
}

/// Whether `text` starts like `path=`.
pub(super) fn starts_with_keyword(text: &str) -> bool {
    let name = leading_name(text);
    !name.is_empty() && text[name.len()..].trim_start().starts_with(['=', ':'])
}
