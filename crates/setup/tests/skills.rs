//! A skill's files through installs, upgrades, edits and an undo.

use std::fs;

use camino::Utf8Path;
use loopgate_agent::Host;
use loopgate_setup::{Kit, Site};
use proptest::prelude::*;

const RELEASES: [&[(&str, &str)]; 3] = [
    &[("SKILL.md", "one\n")],
    &[("SKILL.md", "two\n"), ("references/more.md", "more\n")],
    &[("SKILL.md", "three\n")],
];

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn only_an_edit_outlives_upgrades_and_an_undo(
        steps in prop::collection::vec((0..3usize, prop::bool::weighted(0.2)), 1..4),
    ) {
        let home = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(home.path()).unwrap();
        let site = Site::user(Host::Codex, root, &|_| None).unwrap();
        let kit = |release: usize| Kit { name: "demo", files: RELEASES[release], hooks: &[] };
        let file = site.skill(&kit(0)).join("SKILL.md");

        let mut is_edited = false;
        for (release, edits) in steps {
            site.install(&kit(release)).unwrap();
            let expected = if is_edited { "mine" } else { RELEASES[release][0].1 };
            prop_assert_eq!(fs::read_to_string(&file).unwrap(), expected);
            prop_assert_eq!(file.with_file_name("references/more.md").exists(), release == 1);
            if edits {
                fs::write(&file, "mine").unwrap();
                is_edited = true;
            }
        }
        site.undo(&kit(0)).unwrap();
        prop_assert_eq!(file.exists(), is_edited);
        prop_assert_eq!(fs::read_dir(root).unwrap().count(), usize::from(is_edited));
    }
}
