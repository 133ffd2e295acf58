//! Properties of the rules, and a plan under crashes.

use std::collections::BTreeMap;

use loopgate_core::json::{self, Unknown};
use loopgate_core::{Name, RelPath};
use loopgate_runner::Workspace;
use loopgate_store::{Store, files::MemoryDisk};
use proptest::prelude::*;

use crate::authority::drift;
use crate::intake::draft;
use crate::layout::Layout;
use crate::spec::{Item, Spec};
use crate::{ProjectType, Projects, Request, TypeChoice, page};

fn request(brief: &str, kind: ProjectType, check: &str) -> Request {
    Request {
        name: Name::literal("p"),
        brief: brief.to_owned(),
        kind: TypeChoice::Given(kind),
        queue: None,
        goal: None,
        checks: vec![check.to_owned()],
    }
}

fn items(statuses: &BTreeMap<String, String>) -> Vec<Item> {
    let item = |(id, status): (&String, &String)| Item {
        id: id.as_str().into(),
        status: Some(status.as_str().into()),
        ..Item::default()
    };
    statuses.iter().map(item).collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn every_draft_can_be_planned_and_no_brief_adds_a_line_to_its_page(
        brief in "x[ -~\n\ré中]{0,40}",
        kind in prop::sample::select(ProjectType::ALL),
    ) {
        let spec = draft(request(&brief, kind, "true"), |_| None).unwrap();
        let read: Spec = json::parse(&json::render(&spec)).unwrap();
        prop_assert_eq!(read.problem(&spec.project), None);
        prop_assert_eq!(json::line(&read), json::line(&spec));

        let plain = draft(request("x", kind, "true"), |_| None).unwrap();
        prop_assert_eq!(page::render(&spec).lines().count(), page::render(&plain).lines().count());
    }

    #[test]
    fn a_keyword_counts_only_as_a_word(
        kind in prop::sample::select(&ProjectType::ALL[..8]),
        pick in any::<prop::sample::Index>(),
        gap in "[ ,.中-]",
    ) {
        let keywords: Vec<_> = kind.template().keywords.split_whitespace().collect();
        let keyword = pick.get(&keywords).to_uppercase();
        prop_assert_eq!(ProjectType::suggested_by(&format!("x{gap}{keyword}{gap}x")), Some(kind));
        prop_assert_eq!(ProjectType::suggested_by(&format!("x{keyword} {keyword}x")), None);
    }

    #[test]
    fn drift_has_one_entry_for_each_id_that_differs(
        ours in prop::collection::btree_map("[a-e]", "[xy]", 0..5),
        theirs in prop::collection::btree_map("[a-e]", "[xy]", 0..5),
    ) {
        let differs = |id: &String| ours.get(id) != theirs.get(id);
        let expected = ('a'..='e').map(String::from).filter(differs).count();
        prop_assert_eq!(drift(&items(&ours), &items(&theirs)).len(), expected);
    }
}

#[test]
fn a_brief_past_the_limit_is_refused() {
    let brief = "x".repeat((1 << 20) + 1);
    let refusal = draft(request(&brief, ProjectType::Code, "true"), |_| None).unwrap_err();
    assert!(refusal.to_string().contains("1 MiB"));
}

#[test]
fn a_second_plan_lands_whole_or_not_at_all_at_every_crash_point() {
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::open(folder.path().to_str().unwrap().into(), None).unwrap();
    let workspace = workspace.with_store(Store::on_disk(MemoryDisk::default()));
    let name = Name::literal("p");
    let layout = Layout::new(&name);
    let queue: RelPath = "configs/loops/queues/p-dev.json".parse().unwrap();
    for writes in 0.. {
        let disk = MemoryDisk::default();
        let projects = Projects { workspace: &workspace, files: Store::on_disk(disk.clone()) };
        projects.intake(request("first", ProjectType::Code, "first")).unwrap();
        projects.plan(&name, false).unwrap();
        projects.intake(request("second", ProjectType::Code, "second")).unwrap();

        disk.fail_after(writes);
        let is_acknowledged = projects.plan(&name, true).is_ok();
        let mut dice = (writes..).map(|roll| (roll * 37) as u8);
        disk.cut_power(|| dice.next().unwrap());

        let view = projects.view().unwrap();
        let is_new = [&layout.config, &layout.backlog(), &queue].map(|file| {
            json::line(&view.get::<Unknown>(file).unwrap().unwrap()).contains("second")
        });
        assert!(is_new == [true; 3] || is_new == [false; 3] && !is_acknowledged, "at {writes}");
        projects.plan(&name, true).unwrap();
        if is_acknowledged {
            assert!(writes > 0);
            break;
        }
    }
}
