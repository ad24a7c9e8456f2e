//! The routes of the service. `tests/web/openapi.test.js` holds the answers to this document.

use serde_json::Value;

use crate::common::Sandbox;
use crate::common::server::Server;
use crate::pinned::keeps;

/// A line for each thing that the document says, but for its prose.
fn facts(value: &Value, place: &str, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            for (name, value) in fields {
                if !(value.is_string() && ["description", "summary"].contains(&name.as_str())) {
                    facts(value, &format!("{place} {name}"), found);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                let name = item["name"].as_str().map_or(String::new(), |name| format!(" {name}"));
                facts(item, &format!("{place}{name}"), found);
            }
        }
        _ => found.push(format!("{}: {value}", place.trim_start())),
    }
}

#[test]
fn routes() {
    let (sandbox, mut found) = (Sandbox::with(&[]), Vec::new());
    let document = Server::start(&sandbox.path(""), "").get("openapi.json");
    for part in ["paths", "components"] {
        facts(&document[part], "", &mut found);
    }
    keeps("routes", found);
}
