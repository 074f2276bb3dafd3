//! The secrets that a run knows of, and the masks that stand for them in all that a model or a journal gets.

use divvy_diagnostics::keys_in;
use divvy_llm_client::{Reply, Request};
use divvy_workspace::Secret;
use parking_lot::Mutex;
use serde_json::Value;

const KEY_MASK: &str = "[key]";
/// A mask is one word of any language and of the shell.
pub(crate) const MASK_START: &str = "__SECRET_";

#[derive(Default)]
pub(crate) struct Secrets(Mutex<Vec<Masked>>);

struct Masked {
    value: String,
    mask: String,
    /// Commands can read it anyway, so where a model writes the mask, the value is meant.
    is_restored: bool,
}

impl Secrets {
    /// `keys` are divvy's own.
    pub(crate) fn new<'a>(keys: impl Iterator<Item = &'a str>, found: Vec<Secret>) -> Self {
        let (secrets, keys) = (Self::default(), Vec::from_iter(keys));
        let (inside, outside): (Vec<_>, Vec<_>) = found.iter().partition(|secret| secret.is_in_workspace);
        inside.iter().for_each(|secret| secrets.add(&secret.name, &secret.value, true));
        for key in keys.into_iter().filter(|key| inside.iter().all(|secret| secret.value != *key)) {
            secrets.0.lock().push(Masked {
                value: key.to_owned(),
                mask: KEY_MASK.to_owned(),
                is_restored: false,
            });
        }
        outside.iter().for_each(|secret| secrets.add(&secret.name, &secret.value, false));
        secrets
    }

    fn add(&self, name: &str, value: &str, is_restored: bool) {
        let mut all = self.0.lock();
        if all.iter().all(|known| known.value != value) {
            let name = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let masks = (1..).map(|number| format!("{MASK_START}{}_{number}__", name.trim_matches('_')));
            let mask = masks
                .into_iter()
                .find(|mask| all.iter().all(|known| known.mask != *mask))
                .unwrap_or_default();
            all.push(Masked { value: value.to_owned(), mask, is_restored });
            // One may be a part of another.
            all.sort_by_key(|known| std::cmp::Reverse(known.value.len()));
        }
    }

    pub(crate) fn values(&self) -> Vec<String> {
        self.0.lock().iter().map(|known| known.value.clone()).collect()
    }

    pub(crate) fn are_in(&self, text: &str) -> bool {
        self.0.lock().iter().any(|known| text.contains(&known.value))
    }

    pub(crate) fn mask(&self, text: &mut String) {
        keys_in(text).into_iter().for_each(|key| self.add("KEY", key, true));
        for Masked { value, mask, .. } in self.0.lock().iter() {
            for spelling in [value.clone(), escaped(value)] {
                if text.contains(&spelling) {
                    *text = text.replace(&spelling, mask);
                }
            }
        }
    }

    pub(crate) fn can_restore(&self) -> bool {
        self.0.lock().iter().any(|known| known.is_restored)
    }

    fn restore(&self, text: &mut String, is_json: bool) {
        if text.contains(MASK_START) {
            for Masked { value, mask, .. } in self.0.lock().iter().filter(|known| known.is_restored) {
                *text = text.replace(mask, &if is_json { escaped(value) } else { value.clone() });
            }
        }
    }

    pub(crate) fn mask_json(&self, json: &mut Value) {
        each_text(json, &|text| self.mask(text));
    }

    pub(crate) fn restore_json(&self, json: &mut Value) {
        each_text(json, &|text| self.restore(text, false));
    }

    pub(crate) fn masked_request(&self, request: &Request) -> Request {
        let mut request = request.clone();
        self.mask(&mut request.opening);
        for message in &mut request.messages {
            let calls = message.tool_calls.iter_mut().map(|call| &mut call.arguments);
            calls.chain([&mut message.content, &mut message.reasoning]).for_each(|text| self.mask(text));
        }
        request
    }

    /// So that a model can edit a file that holds a secret, and leave that as it is.
    pub(crate) fn restore_replies(&self, replies: &mut [Reply]) {
        for reply in replies {
            self.restore(&mut reply.text, false);
            reply.tool_calls.iter_mut().for_each(|call| self.restore(&mut call.arguments, true));
        }
    }
}

/// As it stands in a JSON string.
fn escaped(value: &str) -> String {
    let quoted = Value::from(value).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// A test's name is a key there, and may hold its parameters.
fn each_text(json: &mut Value, change: &dyn Fn(&mut String)) {
    match json {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Value::Object(fields) => {
            let changed = |(mut name, mut field): (String, Value)| {
                if name.contains('[') {
                    change(&mut name);
                }
                each_text(&mut field, change);
                (name, field)
            };
            *fields = std::mem::take(fields).into_iter().map(changed).collect();
        }
        _ => {}
    }
}
