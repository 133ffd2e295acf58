//! The walk from a change to what depends on it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use loopgate_core::words;
use serde::Serialize;

use crate::edge::{Edge, NodeKind};
use crate::{Boundary, Graph, LinkKind, Meta, Policy};

/// What a change reaches.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Impact {
    /// The nodes that changed.
    pub touched: Vec<String>,
    /// The nodes that depend on them, by distance from 1.
    pub impacted: BTreeMap<u32, Vec<Reached>>,
    /// How many those are.
    pub total_impacted: usize,
    /// The touched nodes that the graph lacks.
    pub unknown: Vec<String>,
    /// The greatest distance that was looked at.
    pub depth_limit: u32,
    /// Whether any limit of the policy cut the walk short.
    pub truncated: bool,
    /// Whether there are dependents past `depth_limit`.
    pub depth_truncated: bool,
    /// The limits.
    pub policy: Policy,
    /// The edges that the policy did not let the walk follow.
    pub policy_blocked: Vec<Blocked>,
    /// The contracts, resources, services and outside packages that were touched or reached.
    pub boundary_nodes: Vec<String>,
    /// The graph that was walked.
    pub graph: Meta,
    /// The requirements, as nodes, that are linked to a touched module.
    pub affected_requirements: Vec<String>,
    /// The other requirements that depend directly on those.
    pub dependent_requirements: Vec<String>,
}

/// A node that depends on a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reached {
    /// The node.
    pub module: String,
    /// The node, one step nearer to the change, on which it depends.
    pub via: String,
    /// The kind of that edge.
    pub kind: String,
}

/// An edge that was not followed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Blocked {
    /// Where it would have led.
    #[serde(flatten)]
    pub step: Reached,
    /// Why not.
    pub reason: BlockReason,
}

words! {
    /// The limit that stopped a walk.
    pub enum BlockReason {
        /// [`Policy::boundary_mode`].
        Boundary = "boundary-policy",
        /// [`Policy::contract_depth`].
        ContractDepth = "contract-depth",
        /// [`Policy::requirement_depth`].
        RequirementDepth = "requirement-depth",
    }
}

impl Impact {
    /// The nodes at distance 1 that are not requirements, sorted. An evaluator judges each.
    pub fn direct_dependents(&self) -> Vec<String> {
        let nodes = self.impacted.get(&1).into_iter().flatten().map(|step| step.module.as_str());
        sorted(nodes.filter(|node| !is_requirement(node)))
    }
}

/// How much of a policy's allowances one way has used.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Crossed {
    boundaries: u32,
    requirements: u32,
}

impl Crossed {
    fn follow(mut self, edge: &Edge, policy: &Policy) -> Result<Self, BlockReason> {
        let ends = [NodeKind::of(&edge.from), NodeKind::of(&edge.to)];
        if ends.into_iter().any(NodeKind::is_boundary) {
            let is_open = match policy.boundary_mode {
                Boundary::Stop => false,
                Boundary::ContractOnly => ends.into_iter().any(NodeKind::is_contract),
                Boundary::Expand => true,
            };
            if !is_open {
                return Err(BlockReason::Boundary);
            }
            self.boundaries += 1;
        }
        self.requirements += u32::from(ends.contains(&NodeKind::Requirement));
        if self.boundaries > policy.contract_depth {
            return Err(BlockReason::ContractDepth);
        }
        if self.requirements > policy.requirement_depth {
            return Err(BlockReason::RequirementDepth);
        }
        Ok(self)
    }

    fn is_within(self, other: Self) -> bool {
        self.boundaries <= other.boundaries && self.requirements <= other.requirements
    }
}

impl Graph {
    /// What a change reaches. Each of `changed` is a node of the graph, or else a file.
    pub fn impact(&self, changed: &[String], policy: &Policy) -> Impact {
        let node = |item: &String| {
            let is_node = self.has_node(item) || NodeKind::of(item) != NodeKind::Module;
            if is_node { item.clone() } else { self.module_of(item) }
        };
        self.impact_of_modules(&changed.iter().map(node).collect(), policy)
    }

    /// What a change to these nodes reaches, whether or not they exist yet.
    pub fn impact_of_modules(&self, touched: &BTreeSet<String>, policy: &Policy) -> Impact {
        let policy = Policy { local_depth: policy.local_depth.max(1), ..*policy };
        let mut incoming = HashMap::<&str, Vec<&Edge>>::new();
        for edge in &self.edges {
            incoming.entry(&edge.to).or_default().push(edge);
        }
        let edges_to = |node: &str| incoming.get(node).map_or(&[][..], Vec::as_slice);

        let mut impact = Impact { policy, depth_limit: policy.local_depth, ..Impact::default() };
        let mut frontier: Vec<_> = touched.iter().map(|id| (&**id, Crossed::default())).collect();
        let mut ways: HashMap<_, _> = frontier.iter().map(|&(id, way)| (id, vec![way])).collect();
        let mut blocked = HashSet::new();
        for depth in 1..=policy.local_depth {
            if frontier.is_empty() {
                break;
            }
            for (node, way) in std::mem::take(&mut frontier) {
                for edge in edges_to(node) {
                    match way.follow(edge, &policy) {
                        Ok(way) => {
                            let known = ways.entry(&edge.from).or_default();
                            if known.is_empty() {
                                impact.impacted.entry(depth).or_default().push(step(edge));
                            }
                            // A later way that has crossed less may still lead further.
                            if !known.iter().any(|earlier| earlier.is_within(way)) {
                                known.push(way);
                                frontier.push((&edge.from, way));
                            }
                        }
                        Err(reason) if blocked.insert(edge.key()) => {
                            impact.policy_blocked.push(Blocked { step: step(edge), reason });
                        }
                        Err(_) => {}
                    }
                }
            }
        }
        let mut beyond = frontier.iter().flat_map(|(node, _)| edges_to(node));
        impact.depth_truncated = beyond.any(|edge| !ways.contains_key(edge.from.as_str()));
        impact.truncated = impact.depth_truncated || !impact.policy_blocked.is_empty();
        impact.total_impacted = ways.len() - touched.len();
        impact.boundary_nodes =
            sorted(ways.into_keys().filter(|id| NodeKind::of(id).is_boundary()));
        impact.touched = touched.iter().cloned().collect();
        impact.unknown = touched.iter().filter(|id| !self.has_node(id)).cloned().collect();
        impact.graph = self.meta.clone();

        let requirements = |nodes: &[String], is_link: fn(&str) -> bool| {
            let edges = nodes.iter().flat_map(|node| edges_to(node));
            let links = edges.filter(|edge| is_requirement(&edge.from) && is_link(&edge.kind));
            sorted(links.map(|edge| edge.from.as_str()))
        };
        let affected = requirements(&impact.touched, |kind| kind.parse::<LinkKind>().is_ok());
        impact.dependent_requirements = requirements(&affected, |kind| kind == "depends");
        impact.dependent_requirements.retain(|node| !affected.contains(node));
        impact.affected_requirements = affected;
        impact
    }
}

fn step(edge: &Edge) -> Reached {
    Reached { module: edge.from.clone(), via: edge.to.clone(), kind: edge.kind.clone() }
}

fn is_requirement(node: &str) -> bool {
    NodeKind::of(node) == NodeKind::Requirement
}

fn sorted<'a>(nodes: impl Iterator<Item = &'a str>) -> Vec<String> {
    BTreeSet::from_iter(nodes).into_iter().map(str::to_owned).collect()
}
