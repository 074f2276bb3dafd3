//! Laying one JSON object over another.

use serde_json::Value;

/// As a JSON merge patch: objects merge, and null removes.
pub(crate) fn merge(target: &mut Value, patch: &Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (field, value) in patch {
                match value {
                    Value::Null => _ = target.shift_remove(field),
                    value => merge(target.entry(field).or_insert(Value::Null), value),
                }
            }
        }
        (target, patch) => *target = patch.clone(),
    }
}
