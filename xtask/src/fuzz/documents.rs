//! Checklists, front matter and task graphs.

use anyhow::Result;
use loopgate_core::json;
use loopgate_papers::{Document, TaskGraph, checklist, hash, project_progress};
use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser};

use super::{Fuzzer, mutation::mutated};

const GRAPH: &str = r#"{"version":"1.0","feature":"g","tasks":[
{"id":"task-1","status":"DONE","review":{"decision":"APPROVED"},"target_files":["src/a.js"],
 "verification_commands":["true"],"expected_result":"ok"},
{"id":"task-2","status":"PENDING","depends_on":["task-1"],"target_files":["src"],
 "verification_commands":["true"],"expected_result":"ok"}]}"#;

/// No box that a Markdown viewer draws is missed, and ticking changes nothing but boxes.
pub(super) fn checklists(fuzzer: &Fuzzer) -> Result<()> {
    let samples = [
        "# Plan\n\n- [ ] task-1 One\n  * [x] task-2 Two\n\n```sh\n- [ ] code\n```\n\n+ [X] Three\n",
        "- Run\n  ~~~\n  make\n  ~~~\n- [ ] After\n\n1. First\n\n> Quoted\n",
    ];
    let tokens = [
        "\n- [ ] a\n",
        "\n1. [ ] b\n",
        "[ ] ",
        "- ",
        "1) ",
        "> ",
        "```",
        "\n```\n",
        "~~~",
        "    ",
        "`",
    ];
    let graph = TaskGraph::parse(GRAPH.as_bytes())?;
    fuzzer.check(mutated(&samples, &tokens), |text| {
        let items = checklist::items(&text);
        // The viewer's parser knows neither a byte-order mark nor a lone CR.
        let plain = text
            .strip_prefix('\u{feff}')
            .unwrap_or(&text)
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let events = Parser::new_ext(&plain, Options::ENABLE_TASKLISTS).into_offset_iter();
        let (mut line, mut counted) = (1, 0);
        for (event, range) in events {
            if let Event::TaskListMarker(is_ticked) = event {
                line += plain[counted..range.end].matches('\n').count();
                counted = range.end;
                let found = items.binary_search_by_key(&line, |item| item.line);
                let seen = found.ok().map(|at| items[at].is_ticked);
                prop_assert_eq!(seen, Some(is_ticked), "the box on line {}", line);
            }
        }
        let lines = |items: &[checklist::Item]| Vec::from_iter(items.iter().map(|it| it.line));
        prop_assert_eq!(lines(&checklist::items(&plain.replace('\n', "\r\n"))), lines(&items));
        let ticked = checklist::set(&text, |_| Some(true));
        let after = checklist::items(&ticked);
        prop_assert!(after.iter().all(|item| item.is_ticked) && lines(&after) == lines(&items));
        prop_assert_eq!(hash::planning_text(&ticked), hash::planning_text(&text));
        let projected = project_progress(&text, &graph).text;
        prop_assert_eq!(project_progress(&projected, &graph).text, projected);
        Ok(())
    })
}

/// What is read is written back byte for byte, and an edit of one key changes no other.
pub(super) fn front_matter(fuzzer: &Fuzzer) -> Result<()> {
    const KEYS: [&str; 4] = ["decision", "steps", "note", "new"];
    let samples = [
        "---\ndecision: PENDING # why\nsteps: [a, \"b\"]\nnote: |\n  two\n  lines\n---\n\nBody\n",
        "---\r\n# head\r\nsteps:\r\n  - a\r\nnote: 'it''s'\r\n\r\ndecision:\r\n---\r\n",
    ];
    let tokens = [
        ": ",
        "- ",
        "# ",
        "'",
        "\"",
        "[",
        "]",
        "{",
        "}",
        "&a ",
        "*a",
        "!t ",
        "|",
        ">+",
        "? ",
        "---",
        "...",
        "  ",
        "\nnew: 1\n",
        "\nnew: *a\n",
    ];
    let edit = (prop::sample::select(&KEYS), mutated(&["APPROVED", "a: b"], &tokens));
    fuzzer.check((mutated(&samples, &tokens), edit), |(text, (key, value))| {
        let Ok(before) = Document::parse(&text) else { return Ok(()) };
        prop_assert_eq!(before.to_string(), text);
        let mut edited = before.clone();
        edited.set(key, &value);
        let after = Document::parse(&edited.to_string())?;
        prop_assert_eq!(after.get(key), Some(value));
        for other in KEYS.into_iter().filter(|other| *other != key) {
            prop_assert_eq!(after.get(other), before.get(other), "{}", other);
            prop_assert_eq!(after.list(other), before.list(other), "{}", other);
        }
        Ok(())
    })
}

/// A graph that is written again has the same tasks, flaws and planning hash.
pub(super) fn task_graphs(fuzzer: &Fuzzer) -> Result<()> {
    let tokens = ["\"task-1\",", "\"x\":[],", "null,", "[", "]", "{},", "../", "1.10", ":", "-"];
    fuzzer.check(mutated(&[GRAPH], &tokens), |text| {
        let Ok(graph) = TaskGraph::parse(text.as_bytes()) else { return Ok(()) };
        let again = TaskGraph::parse(&json::render(&graph))?;
        prop_assert_eq!(again.tasks(), graph.tasks());
        prop_assert_eq!(again.flaws(), graph.flaws());
        prop_assert_eq!(again.planning_hash(), graph.planning_hash());
        Ok(())
    })
}
