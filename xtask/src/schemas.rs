//! The JSON Schemas of the files that people and their agents write, from the types that read them.

use loopgate_evidence::{design::Design, review::Findings, verdict::Verdict};
use loopgate_reservation::todo::{NewAgent, NewTodo};
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, RestrictFormats};
use schemars::{JsonSchema, Schema};
use serde_json::Value;

/// The name and the text of each schema's file.
pub(crate) fn all() -> Vec<(&'static str, String)> {
    vec![
        ("queue.schema.json", of::<loopgate_runner::QueueConfig>("Queue config")),
        ("loop-spec.schema.json", of::<loopgate_check::Spec>("Loop spec")),
        ("checkpoint.schema.json", of::<loopgate_planning::Checkpoint>("Worker's checkpoint")),
        ("todo.schema.json", of::<NewTodo>("New todo")),
        ("todo-agent.schema.json", of::<NewAgent>("New agent for todos")),
        ("project-intake.schema.json", of::<loopgate_project::IntakeRecord>("Project intake")),
        ("project.schema.json", of::<loopgate_project::Config>("Project config")),
        ("project-backlog.schema.json", of::<loopgate_project::BacklogFile>("Project backlog")),
        ("project-ledger.schema.json", of::<loopgate_project::Ledger>("Acceptance ledger")),
        ("tp-plan.schema.json", of::<loopgate_evaluate::PlanFile>("tp plan")),
        ("tp-design.schema.json", of::<Design>("tp design contract")),
        ("tp-verdict.schema.json", of::<Verdict>("tp verdict")),
        ("tp-review.schema.json", of::<Findings>("tp review")),
        ("ospec-settings.schema.json", of::<loopgate_change::Settings>("ospec settings")),
        ("ospec-change.schema.json", of::<loopgate_change::ChangeState>("ospec change state")),
        ("ospec-task-graph.schema.json", of::<loopgate_papers::GraphFile>("ospec task graph")),
        ("ospec-report.schema.json", of::<loopgate_harness::Report>("ospec worker's report")),
        ("ospec-decision.schema.json", of::<loopgate_harness::Ruling>("ospec review decision")),
        ("ospec-batch.schema.json", of::<loopgate_goal::Batch>("ospec batch")),
    ]
}

/// Draft 7 is the one that most editors know. Inlining keeps our types' names out of the files.
fn of<T: JsonSchema>(title: &str) -> String {
    let mut settings = SchemaSettings::draft07()
        .with_transform(RestrictFormats::default())
        .with_transform(RecursiveTransform(drop_noise));
    settings.inline_subschemas = true;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.insert("title".to_owned(), title.into());
    serde_json::to_string_pretty(&schema).expect("a schema is JSON") + "\n"
}

/// Removes what describes the type and not the file.
///
/// A blank default only means that the member may be left out: the real one is filled in later.
fn drop_noise(schema: &mut Schema) {
    let is_telling = |value: &Value| match value {
        Value::Null | Value::Object(_) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Bool(_) | Value::Number(_) => true,
    };
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|keyword, value| match keyword.as_str() {
            "default" => is_telling(value),
            "writeOnly" => false,
            _ => true,
        });
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use loopgate_core::json;
    use serde_json::json;

    use super::*;
    use crate::files;

    /// Tests run in the package's folder.
    fn read(path: &str) -> String {
        files::read(&Path::new("..").join(path)).unwrap()
    }

    fn file(path: &str) -> Value {
        serde_json::from_str(&read(path)).unwrap()
    }

    /// One of the `[files]` of a conformance case.
    fn in_case(case: &str, name: &str) -> Value {
        let text = read(&format!("fixtures/conformance/{case}.toml"));
        let case: toml::Table = toml::from_str(&text).unwrap();
        serde_json::from_str(case["files"][name].as_str().unwrap()).unwrap()
    }

    /// Valid files, each with a pointer to a member that cannot be `true`.
    fn samples(schema: &str) -> Vec<(Value, &'static str)> {
        let engine = |case: &str, name: &str| in_case(&format!("loop-engineering/{case}"), name);
        let queue = |case: &str| engine(case, "configs/loops/queues/q.json");
        let project = |name: &str| engine("project-ledger-and-drift", name);
        match schema.trim_end_matches(".schema.json") {
            "queue" => vec![
                (queue("plan-configured-critics"), "/acceptanceCritics/0/id"),
                (queue("scheduler-factors-and-jitter"), "/scheduler/minInterval"),
                (
                    json!({
                        "agent": "claude", "checks": "npm test", "scope": ["src"],
                        "timeoutMs": 60000, "budget": {"usd": 5}, "worktree": {"enabled": true},
                    }),
                    "/agent",
                ),
            ],
            "loop-spec" => vec![
                (engine("spec-check-kinds", "configs/loops/mix.json"), "/checks/0/cmd"),
                (file("crates/runner/templates/workspace-health.json"), "/maxRuntimeMs"),
            ],
            "checkpoint" => vec![(
                json!({
                    "status": "ready_for_acceptance", "summary": "Wrote the report.",
                    "verification": ["read it back"], "blockers": [], "risks": [],
                    "diagnosis": {"decision": "change_strategy", "next_strategy": "Read on."},
                }),
                "/status",
            )],
            "todo" => vec![(
                json!({
                    "id": "ship:1", "title": "Ship it", "priority": 5, "risk": "high",
                    "acceptance_contract": {"checks": ["reviewed"]},
                    "evidence_requirements": ["file"],
                }),
                "/priority",
            )],
            "todo-agent" => vec![(
                json!({"id": "ada", "authority_grants": ["local"], "quota_grants": {"gpu": 10}}),
                "/quota_grants/gpu",
            )],
            "project-intake" => vec![(
                json!({"version": 1, "project": project("configs/loops/projects/tea.json")}),
                "/project/queues/0/kind",
            )],
            "project" => vec![(project("configs/loops/projects/tea.json"), "/backlogSource")],
            "project-backlog" => vec![(project("plan/backlog.json"), "/items/0")],
            "project-ledger" => {
                vec![(json!({"status": "accepted", "unmet": [], "blockers": []}), "/unmet")]
            }
            "tp-plan" => vec![(file("crates/evaluate/src/briefs/plan.json"), "/tasks/0/scope")],
            "tp-design" => vec![(file("crates/evidence/tests/rules/design.json"), "/risks/0/risk")],
            "tp-verdict" => vec![(
                json!({
                    "schema": "taskplane.evaluator-output/v1", "task": "t1", "verdict": "pass",
                    "criteria": [{"criterion": "listed", "status": "met", "evidence": "grep"}],
                    "lenses": [{"lens": "qa", "verdict": "pass", "blockers": 0}],
                    "graph": {"contracts_checked": ["contract:words"]}, "failures": [],
                }),
                "/lenses/0/blockers",
            )],
            "tp-review" => vec![(
                json!({
                    "meta": {
                        "lens_coverage": {
                            "qa": "deep",
                            "i18n": {"verdict": "n/a", "negative_evidence": "no text"},
                        },
                        "impact": {"touched": ["core"]}, "tests": "all pass",
                        "gate": {"verdict": "recommend-pass"},
                    },
                    "findings": [{"title": "slow", "severity": "minor", "line": 12}],
                }),
                "/meta/lens_coverage/qa",
            )],
            "ospec-settings" => vec![(
                file("crates/change/templates/skillrc.json"),
                "/workflow/optional_steps/adr/when",
            )],
            "ospec-change" => vec![(
                in_case("ospec/configure", "changes/active/g/state.json"),
                "/workflow_profile_id",
            )],
            "ospec-task-graph" => {
                vec![(in_case("ospec/workspace-ownership", "graph.json"), "/tasks")]
            }
            "ospec-report" => vec![(
                json!({
                    "status": "DONE", "summary": "Added it", "changedPaths": ["a.ts"],
                    "evidence": [{"kind": "test", "ref": "npm test"}], "concerns": [],
                }),
                "/evidence/0/kind",
            )],
            "ospec-decision" => vec![(
                json!({
                    "decision": "NEEDS_CHANGES", "summary": "Close",
                    "findings": [
                        {"id": "a", "severity": "high", "message": "m", "evidence": "e", "line": 3},
                    ],
                }),
                "/findings/0/line",
            )],
            "ospec-batch" => vec![(
                json!({"results": [{"actionItemId": "a", "executorId": "w1", "exitCode": null}]}),
                "/results/0/exitCode",
            )],
            other => panic!("{other} has no sample"),
        }
    }

    fn naming_its_schema(mut sample: Value) -> Value {
        sample["$schema"] = "a.schema.json".into();
        sample
    }

    #[test]
    fn samples_are_valid_until_a_member_has_the_wrong_type() {
        for (name, text) in all() {
            let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
            let place = format!("file:///{name}");
            compiler.add_resource(&place, serde_json::from_str(&text).unwrap()).unwrap();
            let index = compiler.compile(&place, &mut schemas).unwrap();
            let fault = |file: &Value| {
                schemas.validate(file, index).err().map(|error| format!("{error:#}"))
            };
            for (mut sample, pointer) in samples(name) {
                assert_eq!(fault(&sample), None, "{name}");
                assert_eq!(fault(&naming_its_schema(sample.clone())), None, "{name}");
                *sample.pointer_mut(pointer).unwrap() = true.into();
                assert!(fault(&sample).is_some(), "{name} takes `true` at {pointer}");
            }
        }
    }

    #[test]
    fn files_that_take_no_unknown_member_may_name_their_schema() {
        let bytes = |name: &str| json::render(&naming_its_schema(samples(name).remove(0).0));
        loopgate_harness::Ruling::parse(&bytes("ospec-decision")).unwrap();
        assert!(loopgate_goal::Batch::parse(&bytes("ospec-batch")).is_ok());
        let report = loopgate_harness::Report::parse(&bytes("ospec-report")).unwrap();
        assert!(!json::line(&report).contains("$schema"));
    }
}
