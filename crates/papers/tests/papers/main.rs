//! The rules of OSpec's papers, through the crate's public interface.

mod documents;
mod graphs;
mod hashes;
mod progress;

use loopgate_papers::TaskGraph;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

fn seeded() -> Config {
    Config {
        cases: 256,
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..Config::default()
    }
}

/// A valid task, but for `changes`.
fn task(id: &str, changes: &Value) -> Value {
    let mut task = json!({
        "id": id, "title": "Work", "status": "PENDING", "parallelizable": true,
        "target_files": [format!("{id}.txt")], "verification_commands": ["true"],
        "expected_result": "It passes", "worker_role": "implementer",
    });
    for (key, value) in changes.as_object().into_iter().flatten() {
        task[key] = value.clone();
    }
    task
}

fn graph(tasks: &[Value]) -> TaskGraph {
    let file =
        json!({"version": "1.0", "contract_version": "1.9.0", "feature": "f", "tasks": tasks});
    TaskGraph::parse(file.to_string().as_bytes()).expect("any object is a graph")
}
