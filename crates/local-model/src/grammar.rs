//! A JSON schema as a grammar for llama.cpp, whose own converter comes only with a library that is slow to build.
//!
//! What it does not know of a schema it leaves free, since the caller checks the reply in any case.

use itertools::Itertools;
use serde_json::Value;

pub(crate) const ROOT: &str = "root";

/// Spaces and digits are bounded, or a weak model could write them without end.
const JSON: &str = r#"
space ::= | " " | "\n"{1,2} [ \t]{0,20}
string ::= "\"" ([^"\\\x00-\x1F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,15})
number ::= integer ("." [0-9]{1,16})? ([eE] [-+]? [0-9]{1,3})?
boolean ::= "true" | "false"
null ::= "null"
field ::= string ":" space value
object ::= "{" space (field ("," space field)* space)? "}"
array ::= "[" space (value ("," space value)* space)? "]"
value ::= string | number | boolean | null | object | array
"#;
/// llama.cpp refuses a grammar that counts much further.
const MOST_ITEMS: u64 = 100;

pub(crate) fn grammar(schema: &Value) -> String {
    let mut rules = Rules::default();
    let root = rules.of(schema);
    let own: String =
        rules.0.iter().enumerate().map(|(at, rule)| format!("rule-{at} ::= {rule}\n")).collect();
    format!("{ROOT} ::= {root}\n{own}{JSON}")
}

#[derive(Default)]
struct Rules(Vec<String>);

impl Rules {
    /// The name of the rule for this schema.
    fn of(&mut self, schema: &Value) -> String {
        let list = |key: &str| schema[key].as_array().filter(|all| !all.is_empty());
        let rule = if let Some(only) = schema.get("const") {
            literal(only)
        } else if let Some(values) = list("enum") {
            values.iter().map(literal).join(" | ")
        } else if let Some(choices) = list("anyOf").or(list("oneOf")) {
            choices.iter().map(|choice| self.of(choice)).join(" | ")
        } else {
            match schema["type"].as_str() {
                Some("object") if schema["properties"].is_object() => self.object(schema),
                Some("array") => self.array(schema),
                Some(plain @ ("string" | "integer" | "number" | "boolean" | "null" | "object")) => {
                    plain.into()
                }
                _ => "value".into(),
            }
        };
        self.0.push(rule);
        format!("rule-{}", self.0.len() - 1)
    }

    /// The required fields come first, each group in the schema's order.
    fn object(&mut self, schema: &Value) -> String {
        let (mut required, mut optional) = (Vec::new(), Vec::new());
        for (name, own) in schema["properties"].as_object().into_iter().flatten() {
            let is_required =
                schema["required"].as_array().is_some_and(|all| all.iter().any(|one| one == name));
            let field = format!(r#"{} ":" space {}"#, literal(&name.as_str().into()), self.of(own));
            if is_required { required.push(field) } else { optional.push(field) }
        }
        let any_of = |fields: &[String]| -> String {
            fields.iter().map(|field| format!(r#" ("," space {field})?"#)).collect()
        };
        let fields = if required.is_empty() {
            let starts =
                optional.iter().enumerate().map(|(at, first)| first.clone() + &any_of(&optional[at + 1..]));
            format!("({})", starts.map(|start| start + " | ").collect::<String>())
        } else {
            required.join(r#" "," space "#) + &any_of(&optional)
        };
        format!(r#""{{" space {fields} space "}}""#)
    }

    fn array(&mut self, schema: &Value) -> String {
        let (item, least) =
            (self.of(&schema["items"]), schema["minItems"].as_u64().unwrap_or(0).min(MOST_ITEMS));
        let most = schema["maxItems"].as_u64().filter(|most| (least.max(1)..=MOST_ITEMS).contains(most));
        let further = format!(
            "{},{}",
            least.saturating_sub(1),
            most.map_or(String::new(), |most| (most - 1).to_string())
        );
        let may_be_empty = if least == 0 { "?" } else { "" };
        format!(r#""[" space ({item} ("," space {item}){{{further}}} space){may_be_empty} "]""#)
    }
}

/// JSON's text has no control characters, so a grammar quotes it as JSON would.
fn literal(value: &Value) -> String {
    Value::from(value.to_string()).to_string()
}
