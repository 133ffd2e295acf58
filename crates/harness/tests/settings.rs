//! Sessions, adapters and allowlists.

use loopgate_core::{Timestamp, json};
use loopgate_harness::{
    AllowedCommand, Allowlist, Approval, Config, Configure, Facts, Support, Target,
};
use loopgate_papers::TaskGraph;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn minute(count: i64) -> Timestamp {
    Timestamp::from_millis(count * 60_000)
}

fn able(target: Target) -> Configure {
    let native_subagents = Some(Support::Supported);
    let facts = Facts { interactive: Some(true), native_subagents, native_goal: None };
    Configure { target: Some(target), facts, ..Configure::default() }
}

fn configured(change: Configure) -> Config {
    let mut config = Config::new(minute(1));
    config.apply(change, minute(1)).expect("the change is valid");
    config
}

fn allowing(paths: &[String], commands: &[String]) -> Allowlist {
    let allow_commands = commands.iter().cloned().map(AllowedCommand::Line).collect();
    configured(Configure { allow_paths: paths.to_vec(), allow_commands, ..Configure::default() })
        .allowlist
}

fn graph(paths: &[String], commands: &[String]) -> TaskGraph {
    let (paths, commands) = (json::line(&paths), json::line(&commands));
    let text = format!(
        r#"{{"tasks": [{{"id": "task-1", "status": "PENDING", "parallelizable": true,
        "target_files": {paths}, "verification_commands": {commands}, "expected_result": "ok"}}]}}"#
    );
    TaskGraph::parse(text.as_bytes()).expect("the graph is valid")
}

#[test]
fn only_the_same_current_facts_keep_a_session() {
    let variables = able(Target::Codex).facts;
    for (change, at, session, is_blocked) in [
        (able(Target::Codex), 30, 1, false),
        (able(Target::Codex), 31, 31, false),
        (able(Target::Claude), 2, 2, false),
        (able(Target::Shell), 2, 2, true),
        (Configure { target: Some(Target::Codex), ..Configure::default() }, 2, 2, true),
        (Configure { target: Some(Target::Codex), variables, ..Configure::default() }, 2, 1, false),
        (Configure { variables, ..Configure::default() }, 31, 1, true),
    ] {
        let mut config = configured(able(Target::Codex));
        config.apply(change.clone(), minute(at)).unwrap();
        let found = (config.session(), config.adapter(minute(at + 20), None).blocked);
        assert_eq!(found, (Some(minute(session)), is_blocked), "{change:?}");
    }
}

#[test]
fn metadata_counts_in_its_own_session_only() {
    let metadata = |at| {
        let text = format!(
            r#"{{"target": "codex", "controllerSessionReportedAt": "{}",
            "parallelism": {{"supportsParallel": true, "capacity": 5}}}}"#,
            minute(at)
        );
        Configure {
            native_harness_metadata: text.parse().ok(),
            review_every: Some(0),
            ..Configure::default()
        }
    };
    let mut config = configured(able(Target::Codex));
    assert!(config.apply(metadata(2), minute(2)).is_err());
    assert_eq!(config, configured(able(Target::Codex)));
    config.apply(metadata(1), minute(2)).unwrap();
    assert_eq!(config.adapter(minute(2), None).capacity(), Some(5));
    config.apply(able(Target::Codex), minute(40)).unwrap();
    assert_eq!(config.adapter(minute(40), None).capacity(), None);
}

#[test]
fn a_sparse_file_takes_defaults_and_keeps_what_is_unknown() {
    let text = "\u{feff}{\"executionModel\": \"cli-driven\", \"level\": \"L2\", \"allowlist\": null,\r\n\
                \"efficiency\": {\"maxParallel\": null, \"own\": 1}, \"stopConditions\": {\"testCommands\": [\" \", 4, \"make\"]}}";
    let config: Config = json::parse(text.as_bytes()).unwrap();
    assert_eq!((&*config.version, config.efficiency.max_parallel), ("3.0", 3));
    assert_eq!(config.stop_conditions.test_commands, ["make"]);
    let written = json::line(&config);
    for member in [r#""level":"L2""#, r#""own":1"#, r#""executionModel":"controller""#] {
        assert!(written.contains(member), "{written}");
    }
}

#[test]
fn commands_match_whole() {
    let policy = r#"{"command": "go", "argsPrefix": ["test", "./..."], "cwd": "./api/"}"#;
    let mut allowlist = allowing(&[], &["npm  test".into()]);
    allowlist.commands.push(AllowedCommand::Policy(policy.parse().unwrap()));
    for line in [" npm \t test", "cd . && npm test", "cd api && go test ./..."] {
        assert_eq!(allowlist.refusal_of_command(line), None);
    }
    for line in ["npm", "npm test -w", "go test ./...", "cd web && npm test"] {
        assert!(allowlist.refusal_of_command(line).is_some(), "{line}");
    }
}

#[test]
fn some_commands_are_refused_even_when_listed() {
    let lines = "a; b,a | b,a > b,a &,a `b`,a $(b),a\nb,a && b,cd a && cd b && c,cd .. && a,cd /x && a,\
                 a /x,a --out=/x,a -I/x,a ../x,a ..\\x,a --prefix x,a --cwd=x,a -C x,a 'b";
    for line in lines.split(',') {
        assert!(allowing(&[], &[line.into()]).refusal_of_command(line).is_some(), "{line}");
    }
}

#[test]
fn a_typed_folder_covers_what_is_below_it() {
    let allowlist = allowing(&[".\\src/".into()], &[]);
    let covered = ["src", "src/a/b.ts", "src2/a.ts", "src/../a.ts"].map(|it| allowlist.covers(it));
    assert_eq!(covered, [true, true, false, false]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_derived_allowlist_admits_its_graph_and_no_more(
        paths in prop::collection::vec("[abA]{1,2}(/[ab]){0,2}", 1..6),
        commands in prop::collection::vec("(cd [ab] && )?[xy] {1,2}[ab]", 1..4),
    ) {
        let (graph, tests) = (graph(&paths, &commands), ["make".to_owned()]);
        let mut config = Config::new(minute(1));
        let derived = config.allowlist.derive(&graph, "graph".into(), &tests);
        let mut seen = Approval {
            current_hash: derived.current_hash.clone(),
            candidate_hash: derived.candidate_hash.clone(),
            ..Approval::default()
        };
        prop_assert!(config.allowlist.apply(&derived, &seen, minute(1)).is_err());
        seen.approves_expansion = true;
        prop_assert_eq!(config.allowlist.apply(&derived, &seen, minute(1)), Ok(()));
        prop_assert!(config.allowlist.apply(&derived, &seen, minute(1)).is_err(), "its hash is stale");
        prop_assert!(config.allowlist.refusals(&graph, &tests).is_empty());
        prop_assert!(config.allowlist.derive(&graph, "graph".into(), &tests).matches_current);

        let allow_commands = vec![AllowedCommand::Line("z".into())];
        config.apply(Configure { allow_commands, ..Configure::default() }, minute(1)).unwrap();
        let below = format!("{}/new", paths[0]);
        prop_assert!(!config.allowlist.covers(&below));
        prop_assert_eq!(json::parse::<Config>(&json::render(&config)).unwrap(), config);
    }

    #[test]
    fn order_and_repeats_change_no_hash(texts in prop::collection::vec("[a-cB ./;]{1,5}", 1..6)) {
        let shuffled: Vec<_> = texts.iter().rev().chain(&texts).cloned().collect();
        prop_assert_eq!(allowing(&texts, &texts).hash(), allowing(&shuffled, &shuffled).hash());
    }
}
