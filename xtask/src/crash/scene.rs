//! One call of a program with all that it found, caught while a conformance case is played.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::time::SystemTime;
use std::{env, io};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use loopgate_core::Millis;
use loopgate_plane::{Home, Plane, RUNTIME_FOLDER};
use loopgate_process::Command;
use loopgate_store::Store;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::tree::Tree;
use crate::child::{self, Output, Variables};
use crate::sandbox::quote;
use crate::{commands, files};

/// The hidden task that calls [`stand_in()`].
pub(crate) const STAND_IN: &str = "stand-in";

const LIMIT: Millis = Millis::minutes(2);
const CASE_LIMIT: Millis = Millis::minutes(30);

#[derive(Serialize, Deserialize)]
pub(super) struct Scene {
    pub(super) command: String,
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
    pub(super) folder: String,
    variables: BTreeMap<String, String>,
    input: Vec<u8>,
    /// The folder that holds the work folder, the home and the temporary folder.
    pub(super) top: Utf8PathBuf,
    pub(super) before: Tree,
    /// The paths that the call touched.
    pub(super) touched: BTreeSet<String>,
    /// What the top folder holds, unless a program has run since that was known.
    #[serde(skip)]
    present: RefCell<Option<Tree>>,
}

/// Every command, and whether its calls are wanted as scenes.
pub(super) type Wanted = BTreeMap<String, bool>;

/// The folder in which one case is played, and its scenes are then repeated.
pub(super) struct Theatre(TempDir);

impl Theatre {
    pub(super) fn new() -> Result<Self> {
        // No real sync is needed, and memory makes a cut several times cheaper.
        let mut builder = tempfile::Builder::new();
        let builder = builder.prefix("loopgate-crash-");
        let in_memory = rustix::fs::statvfs("/dev/shm")
            .is_ok_and(|it| !it.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC));
        let folder = in_memory.then(|| builder.tempdir_in("/dev/shm").ok()).flatten();
        Ok(Self(folder.map_or_else(|| builder.tempdir(), Ok)?))
    }

    /// Plays a case with a stand-in before each of the programs `names` in the folder `programs`.
    pub(super) fn play(
        &self,
        case: &Path,
        programs: &Path,
        names: &[String],
        wanted: &Wanted,
    ) -> Result<Vec<Scene>> {
        let root = files::absolute(self.0.path())?;
        for name in names {
            let (xtask, real) = (format!("/proc/{}/exe", process::id()), programs.join(name));
            let line = format!("{xtask} {STAND_IN} {} {} --", quote(&root)?, quote(real)?);
            files::write_wrapper(&root.join("bin").join(name), &line)?;
        }
        fs::create_dir(root.join("scenes"))?;
        fs::write(root.join("wanted"), postcard::to_stdvec(wanted)?)?;
        let mut variables = child::inherited_variables();
        variables.insert("TMPDIR".into(), root.clone().into());
        let player = Command::new("/proc/self/exe", &root).args(["conformance", "--bin", "bin"]);
        // Whether the case passes is another task's question. Its calls are real either way.
        child::supervised(player.args([files::absolute(case)?]), &variables, CASE_LIMIT)?;
        let read = |file: &PathBuf| postcard::from_bytes(&fs::read(file).ok()?).ok();
        Ok(files::under(&root.join("scenes"))?.iter().filter_map(read).collect())
    }
}

/// Runs `real` as the case has asked, and saves the scene in `root`.
pub(crate) fn stand_in(root: &Utf8Path, real: &Utf8Path, arguments: Vec<String>) -> Result<()> {
    // What the program itself starts is part of its scene, so that finds the real programs.
    let (programs, program) = real.parent().zip(real.file_name()).context("no program")?;
    let mut variables: BTreeMap<_, _> = env::vars().collect();
    let path = env::var("PATH").map(|it| it.replace(root.join("bin").as_str(), programs.as_str()));
    variables.extend(path.map(|path| ("PATH".into(), path)));
    let mut call = process::Command::new(real);
    call.args(&arguments).envs(&variables);

    let wanted: Wanted = postcard::from_bytes(&fs::read(root.join("wanted"))?)?;
    let command = commands::called(&Vec::from_iter(wanted.keys()), program, &arguments);
    let folder = Utf8PathBuf::try_from(env::current_dir()?)?;
    let top = folder.ancestors().find(|up| up.parent() == Some(root)).map(Utf8Path::to_owned);
    let (Some(top), Some(true)) = (top, wanted.get(&command)) else {
        return Err(call.exec().into());
    };

    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    fs::create_dir_all(top.join("tmp"))?;
    let (before, began) = (Tree::read(top.as_ref()), SystemTime::UNIX_EPOCH.elapsed()?.as_nanos());
    let mut running = call.stdin(Stdio::piped()).spawn()?;
    // It need not read its input.
    let _ = running.stdin.take().map(|mut pipe| pipe.write_all(&input));
    let status = running.wait()?;
    if let (Ok(before), Ok(after)) = (before, Tree::read(top.as_ref())) {
        let touched = before.touched(&after).into_iter().map(str::to_owned).collect();
        let (program, folder, present) = (program.into(), folder.into(), RefCell::default());
        variables.insert("TMPDIR".into(), top.join("tmp").into());
        let scene = Scene {
            command,
            program,
            arguments,
            folder,
            variables,
            input,
            top,
            before,
            touched,
            present,
        };
        fs::write(root.join(format!("scenes/{began}")), postcard::to_stdvec(&scene)?)?;
    }
    process::exit(status.code().unwrap_or(1))
}

impl Scene {
    /// Makes the call again, on whatever is in the top folder now, after the words of `prefix`.
    pub(super) fn run(&self, prefix: &[String]) -> Result<Output> {
        let mut words = prefix.iter().chain([&self.program]).chain(&self.arguments);
        let command = Command::new(words.next().unwrap_or(&self.program), &self.folder);
        self.supervise(command.args(words).input(self.input.clone()))
    }

    /// Runs a shell line in the same place. Its parameters are the call's arguments.
    pub(super) fn shell(&self, line: &str) -> Result<Output> {
        let shell = Command::new("sh", &self.folder).args(["-ec", line, &self.program]);
        self.supervise(shell.args(&self.arguments))
    }

    fn supervise(&self, command: Command) -> Result<Output> {
        let variables: Variables =
            self.variables.iter().map(|(k, v)| (k.into(), v.into())).collect();
        self.present.take();
        child::supervised(command, &variables, LIMIT)
    }

    pub(super) fn read(&self) -> Result<Tree> {
        fs::create_dir_all(&self.top)?;
        let tree = Tree::read(self.top.as_ref())?;
        self.present.replace(Some(tree.clone()));
        Ok(tree)
    }

    pub(super) fn restore(&self, tree: &Tree) -> Result<()> {
        let present = self.present.take().map_or_else(|| self.read(), Ok)?;
        tree.restore(self.top.as_ref(), &present)?;
        self.present.replace(Some(tree.clone()));
        Ok(())
    }

    /// Finishes the open commits in `tree`, which is in the top folder, as the next writer would.
    pub(super) fn settle(&self, tree: &Tree) -> Result<Tree> {
        if tree.open_commits().next().is_none() {
            return Ok(tree.clone());
        }
        self.present.take();
        for scope in tree.open_commits().map(|scope| self.top.join(scope)) {
            if let Some(workspace) = scope.parent().filter(|_| scope.ends_with(RUNTIME_FOLDER)) {
                let setting = |name: &str| self.variables.get(name).cloned();
                let home = Home::choose(setting, setting("HOME").map(Into::into));
                let plane = Plane::at(workspace, home.context("no home")?)?;
                plane.begin_in_workspace(loopgate_store::LOCK_PATIENCE)?;
            } else {
                let starts = ["/runtime/loops/", "/.ospec/"].map(|it| scope.as_str().rfind(it));
                let start = starts.into_iter().max().flatten();
                let (root, inside) = scope.as_str().split_at(start.context("unknown scope")?);
                Store::in_folder(root).begin(&inside[1..].parse()?)?;
            }
        }
        self.read()
    }
}
