//! Tasks' worktrees in real repositories.
#![allow(clippy::unwrap_used)]

mod cleaning;
mod merging;
mod registering;

use std::process::Command;

use camino::Utf8PathBuf;
use loopgate_core::Name;
use loopgate_merge::{Receipt, Registration, Result, create, merge, register};
use loopgate_plane::{Home, Plane};

const HELPERS: &str = r#"
w=.tp-work/t1
hook() { mkdir -p .git/hooks; printf '#!/bin/sh\n%s\n' "$2" > .git/hooks/$1; chmod +x .git/hooks/$1; }
diverge() { echo main >> b; git commit -qm main b; }
"#;

struct Project {
    _folder: tempfile::TempDir,
    root: Utf8PathBuf,
}

fn task() -> Name {
    Name::literal("t1")
}

impl Project {
    /// A project whose task has committed an edit, a deletion and a new file.
    fn built() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root =
            Utf8PathBuf::try_from(folder.path().canonicalize().unwrap().join("app")).unwrap();
        std::fs::create_dir(&root).unwrap();
        let project = Self { _folder: folder, root };
        project.sh("git init -qb main; git config user.name t; git config user.email t@t
            for f in a b c gone; do echo $f > $f; done; printf 'target/\n.env\n' > .gitignore
            git add .; git commit -qm base");
        let plane = project.plane();
        create(&plane, &task()).unwrap();
        let registration = register(&plane, &task()).unwrap();
        let mut transaction = plane.begin().unwrap();
        registration.save(&mut transaction);
        transaction.commit().unwrap();
        project.sh("cd $w; echo task >> a; rm gone; mkdir d; echo new > d/new; git add -A; git commit -qm t1");
        project
    }

    fn plane(&self) -> Plane {
        Plane::at(&self.root, Home::InWorkspace).unwrap()
    }

    fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("{HELPERS}{script}")]).current_dir(&self.root);
        let output = shell.env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    fn registration(&self) -> Option<Registration> {
        Registration::load(&self.plane().view().unwrap(), &task()).unwrap()
    }

    fn merge(&self) -> Result<Receipt> {
        let tip = self.sh("git rev-parse tp/t1").parse().unwrap();
        merge(&self.plane(), &self.registration().unwrap(), tip)
    }

    /// All that a person could notice in either checkout.
    fn state(&self) -> String {
        self.sh("for d in . $w; do (cd $d; git rev-parse HEAD; git --no-optional-locks status
            git ls-files -s; find * | sort; find * -type f | sort | xargs cat); done")
    }
}
