use std::collections::{BTreeMap, BTreeSet};

use loopgate_depgraph::{Boundary, Edge, Policy};
use proptest::{collection::vec, option, prelude::*, sample::select};

use crate::Project;

const PATHS: &[&str] =
    &["a/x.py", "b/y.py", "c/y.py", "a/x.ts", "b/y.ts", "b/package.json", "c/n.md", "b/m.go"];
const TEXTS: &[&str] = &[
    "import x",
    "import y",
    "import '../b/y'",
    "import 'pack'",
    r#"{"name": "pack"}"#,
    "# c/n.md b/y.py",
];
const NODES: &[&str] = &["a", "b", "c", "d", "contract:k", "svc:s", "req:R-1", "req:R-2"];

fn policy() -> impl Strategy<Value = Policy> {
    (1..5u32, select(Boundary::ALL), 0..4u32, 0..3u32).prop_map(
        |(local_depth, boundary_mode, contract_depth, requirement_depth)| Policy {
            local_depth,
            boundary_mode,
            contract_depth,
            requirement_depth,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    #[test]
    fn an_incremental_scan_equals_a_full_one(
        edits in vec((select(PATHS), option::weighted(0.8, select(TEXTS))), 1..14),
    ) {
        let (project, mut files) = (Project::with([]), BTreeMap::new());
        for (path, text) in edits {
            if let Some(text) = text {
                project.write(path, text);
                files.insert(path, text);
            } else if files.remove(path).is_some() {
                std::fs::remove_file(project.plane.root().join(path))?;
            }
            project.save(project.scan());
            let (stored, full) = (project.load(), Project::with(files.clone()).scan());
            prop_assert_eq!(stored.fingerprint(), full.fingerprint());
            prop_assert!(stored.module_ids().eq(full.module_ids()));
        }
    }

    #[test]
    fn a_wider_policy_reaches_no_less(
        pairs in vec((select(NODES), select(NODES)), 0..20),
        narrow in policy(),
        other in policy(),
    ) {
        let project = Project::with([]);
        project.record(pairs.into_iter().map(|(from, to)| Edge::new(from, to, "uses")));
        let graph = project.load();
        let reached = |policy| -> BTreeSet<_> {
            let impact = graph.impact_of_modules(&["a".to_owned()].into(), &policy);
            impact.impacted.into_values().flatten().map(|step| step.module).collect()
        };
        prop_assert!(reached(narrow).is_subset(&reached(narrow.widest(other))));
    }
}

#[test]
fn an_edge_recorded_during_a_scan_survives_it() {
    let project = Project::with([("a/x.py", "")]);
    project.save(project.scan());
    let scanned = project.scan();
    project.record([Edge::new("b", "a", "runtime")]);
    assert!(project.save(scanned).has_edge("b", "a", "runtime"));
    assert!(project.load().has_edge("b", "a", "runtime"));
}
