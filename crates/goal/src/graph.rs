//! A goal's task graph: read once in a command, and written back after each edit.

use std::rc::Rc;

use loopgate_change::{Error, Result, refuse};
use loopgate_core::Digest;
use loopgate_papers::{Mark, Task, TaskGraph};

use crate::goal::cached;
use crate::{Goal, files};

/// The index that holds a [`HashedPlan`]. Hashing a plan takes as long as reading its graph.
const PLANNING_HASH: &str = "planning-hash-1";

/// The digest of all of a graph's bytes, and the hash of the plan in them.
type HashedPlan = (Digest, String);

/// A graph, and the digest of its file.
pub(crate) struct GraphOnFile(Rc<TaskGraph>, Digest);

impl Goal {
    /// The task graph, if its file exists.
    pub fn graph(&self) -> Result<Option<Rc<TaskGraph>>> {
        let read = || self.desk.bytes(files::GRAPH)?.map(|it| self.parse_graph(&it)).transpose();
        Ok(cached(&self.graph, read)?.as_ref().map(|it| it.0.clone()))
    }

    fn parse_graph(&self, bytes: &[u8]) -> Result<GraphOnFile> {
        let mut graph = TaskGraph::parse(bytes)
            .map_err(|cause| Error::refused(format!("cannot use {}: {cause}", files::GRAPH)))?;
        let digest = Digest::of(bytes);
        if let Some((_, hash)) = self.hashed_plan()?.filter(|(of, _)| *of == digest) {
            graph.recall_planning_hash(hash);
        }
        Ok(GraphOnFile(graph.into(), digest))
    }

    fn hashed_plan(&self) -> Result<Option<HashedPlan>> {
        Ok(self.desk.transaction.index(PLANNING_HASH, &[])?)
    }

    pub(crate) fn keep_planning_hash(&mut self) -> Result<()> {
        let Some(Some(GraphOnFile(graph, digest))) = self.graph.get() else { return Ok(()) };
        let known = graph.known_planning_hash().map(|hash| (*digest, hash.to_owned()));
        let kept = self.hashed_plan()?;
        if let Some(known) = known.filter(|known| Some(known) != kept.as_ref()) {
            self.desk.transaction.put_index(PLANNING_HASH, Vec::new(), &known);
        }
        Ok(())
    }

    /// How far each task has come, if the graph can be read. It is not parsed only for this.
    pub(crate) fn marks(&self) -> Option<Vec<Mark>> {
        let skim = || Mark::skim(&self.desk.bytes(files::GRAPH).ok()??);
        let parsed = || Some(self.graph().ok()??.tasks().iter().map(Mark::from).collect());
        self.graph.get().is_none().then(skim).flatten().or_else(parsed)
    }

    pub(crate) fn tasks(&self) -> Result<Rc<TaskGraph>> {
        let missing = || {
            Error::refused(format!(
                "there is no task graph; write {}",
                self.desk.absolute(files::GRAPH)
            ))
        };
        self.graph()?.ok_or_else(missing)
    }

    /// The task `id`, and its place in the graph.
    pub(crate) fn task(&self, id: &str) -> Result<(usize, Task)> {
        let graph = self.tasks()?;
        let Some(at) = graph.position(id) else {
            refuse!("the graph has no task {id:?}; see `{}`", self.command("execute status"));
        };
        Ok((at, graph.tasks()[at].clone()))
    }

    pub(crate) fn edit_graph(&mut self, edit: impl FnOnce(&mut TaskGraph)) -> Result<()> {
        let shared = self.tasks()?;
        self.graph.take();
        let mut graph = Rc::unwrap_or_clone(shared);
        edit(&mut graph);
        let bytes = graph.render();
        let digest = Digest::of(&bytes);
        self.desk.write_bytes(files::GRAPH, bytes)?;
        self.graph = Some(GraphOnFile(graph.into(), digest)).into();
        Ok(())
    }
}
