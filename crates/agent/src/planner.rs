//! Asking a model to cut a task into smaller ones.

use divvy_llm_client::{Model, ModelError};
use divvy_task_model::{Plan, Task};
use serde_json::{Map, Value, json};

use crate::brief::narrowed;
use crate::repetition::Repetition;
use crate::reply::find_json;
use crate::{Brief, Sampling, window_of};

const MAX_TASKS: usize = 6;
const TRIES: u64 = 2;
const ENDLESS_BYTES: usize = 1 << 10;
const FIELDS: &[&str] = &["title", "interface", "constraints", "inputs", "outputs", "checks", "large"];

/// A valid plan of one to six tasks, or why the model gave none.
pub async fn propose_plan(
    model: &dyn Model,
    brief: &Brief,
    sampling: Sampling,
) -> Result<Result<Plan, String>, ModelError> {
    let (mut window, mut tries, mut fault) = (window_of(model.info().await), 0, String::new());
    while tries < TRIES {
        let retry = if fault.is_empty() { "" } else { "\n\nAn earlier plan was refused: " };
        let question = format!("{}{retry}{fault}\n\nWrite the plan.", brief.render(window / 3).0);
        let sampling = Sampling { seed: sampling.seed.map(|seed| seed.wrapping_add(tries)), ..sampling };
        let mut request = sampling.question(include_str!("prompts/plan.txt"), question);
        (request.schema, request.opening) = (Some(schema()), r#"{"tasks": [{"id":"#.to_owned());
        if request.estimated_tokens() >= window {
            return Ok(Err("the task does not fit the model's window".into()));
        }
        match model.complete(&request, &mut Repetition::over(ENDLESS_BYTES)).await {
            Err(ModelError::Overflow { window: told }) => {
                window = narrowed(window, told, request.estimated_tokens() * 2)
            }
            reply => match read_plan(&reply?.text, &brief.task.instructions) {
                Ok(plan) => return Ok(Ok(plan)),
                Err(why) => (tries, fault) = (tries + 1, why),
            },
        }
    }
    Ok(Err(fault))
}

fn schema() -> Value {
    let text = json!({"type": "string"});
    let texts = json!({"type": "array", "items": text, "maxItems": MAX_TASKS});
    let task = json!({
        "type": "object",
        "properties": {
            "id": text, "outputs": texts, "instructions": text, "interface": text, "depends_on": texts,
            "checks": texts, "inputs": texts, "constraints": texts, "large": {"type": "boolean"},
        },
        "required": ["id", "outputs", "instructions", "interface", "depends_on", "checks"],
        "additionalProperties": false,
    });
    let tasks = json!({"type": "array", "items": task, "minItems": 1, "maxItems": MAX_TASKS});
    json!({"type": "object", "properties": {"tasks": tasks, "checks": texts}, "required": ["tasks", "checks"], "additionalProperties": false})
}

fn read_plan(reply: &str, goal: &str) -> Result<Plan, String> {
    let json = find_json(reply).ok_or("the reply holds no whole JSON object")?;
    let listed = json.get("tasks").or(json.get("subtasks")).and_then(Value::as_array);
    let listed = listed
        .filter(|tasks| (1..=MAX_TASKS).contains(&tasks.len()))
        .ok_or("\"tasks\" must list one to six tasks")?;
    let mut plan: Plan = serde_json::from_value(json!({"goal": goal, "checks": json["checks"]}))
        .map_err(|error| error.to_string())?;
    plan.tasks = listed.iter().map(read_task).collect::<Result<_, _>>()?;
    let integrator = listed.iter().rposition(|task| task["integrates"] == true).unwrap_or(listed.len() - 1);
    plan.tasks[integrator].integrates = true;
    plan.validated().map_err(|error| error.to_string())
}

/// Fields that a model adds of its own are passed over, and ids may be numbers.
fn read_task(json: &Value) -> Result<Task, String> {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let known = FIELDS.iter().filter_map(|field| {
        Some((field.to_string(), json.get(field).filter(|value| !value.is_null())?.clone()))
    });
    let mut fields: Map<String, Value> = known.collect();
    fields.insert("id".into(), json.get("id").map(word).ok_or("a task has no \"id\"")?.into());
    fields.insert("instructions".into(), json.get("instructions").unwrap_or(&json["description"]).clone());
    let mut task: Task =
        serde_json::from_value(fields.into()).map_err(|error| format!("a task is malformed: {error}"))?;
    task.depends_on = json["depends_on"].as_array().into_iter().flatten().map(word).collect();
    Ok(task)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_is_read_leniently_and_validated_strictly() {
        let plan = r#"Sure: {"tasks": [{"id": 1, "instructions": "a", "outputs": "./a.py", "why": 0}, {"id": 2, "description": "b"}]}"#;
        let tasks = read_plan(plan, "goal").unwrap().tasks;
        assert_eq!(
            (&*tasks[0].outputs[0], tasks[1].integrates, &*tasks[1].depends_on[0]),
            ("a.py", true, "1")
        );
        for (task, fault) in [
            (r#""depends_on": ["a"]"#, "cycle"),
            (r#""depends_on": ["b"]"#, "no task's id"),
            (r#""outputs": ["../x"]"#, "outside"),
        ] {
            let plan = format!(r#"{{"tasks": [{{"id": "a", "instructions": "a", {task}}}]}}"#);
            assert!(read_plan(&plan, "goal").unwrap_err().contains(fault), "{fault}");
        }
    }
}
