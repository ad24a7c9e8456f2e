//! A step's events in words.

use serde_json::Value;

/// As in `moved (to (3,2), dir right); collected (at (3,2))`.
pub(crate) fn describe(events: &[Value]) -> String {
    Vec::from_iter(events.iter().map(event)).join("; ")
}

fn event(event: &Value) -> String {
    let Some(fields) = event.as_object() else { return value("", event) };
    let field = |(name, it): (&String, &Value)| match it {
        Value::Null | Value::Bool(false) => None,
        _ if name == "event" => None,
        Value::Bool(true) => Some(name.replace('_', " ")),
        _ if name == "message" => Some(value(name, it)),
        _ => Some(format!("{} {}", name.replace('_', " "), value(name, it))),
    };
    let name = fields.get("event").map(|it| value("", it)).unwrap_or_default();
    match Vec::from_iter(fields.iter().filter_map(field)).join(", ") {
        details if details.is_empty() => name,
        details => format!("{name} ({details})"),
    }
}

/// A cell is a list of two numbers in JSON. A field with any other list has a plural name.
fn value(name: &str, it: &Value) -> String {
    match it {
        Value::String(text) => text.replace('_', " "),
        Value::Array(items) => match &items[..] {
            [] => "none".into(),
            [Value::Number(x), Value::Number(y)] if !name.ends_with('s') => format!("({x},{y})"),
            _ => Vec::from_iter(items.iter().map(|item| value("", item))).join(" "),
        },
        other => other.to_string(),
    }
}
