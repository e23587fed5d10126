//! The feasible nodes for each distinct requested pod. They are updated incrementally, so a pass never scans the pool.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use slab::Slab;
use spark_standalone_api::Resources;

use super::catalog::{AdmittedPod, Catalog};
use super::node::{CapacityKind, Node};
use super::node_set::{NodeIndex, NodeSet};
use crate::constraints::{Constraints, NodeAttributes, Requirement};
use crate::request::PodRequest;

/// This many unused entries stay cached, because new jobs often request the same pods as finished ones.
pub(super) const UNUSED_ENTRY_LIMIT: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RequirementsId(usize);

#[derive(Debug)]
pub(crate) struct PodRequirements {
    /// `size` and `constraints` include what Kubernetes' admission adds.
    pub size: Resources,
    pub constraints: Constraints,
    /// For each volume, the node terms of which one must hold.
    pub volume_terms: Vec<Vec<Vec<Requirement>>>,
    /// The pod preempts foreign pods below this priority.
    preemption_priority: Option<i32>,
    matching_nodes: NodeSet,
    /// The matching nodes whose every taint the pod tolerates, `PreferNoSchedule` included.
    tolerated_nodes: NodeSet,
    /// Indexed by [`CapacityKind`], as is `closest_node_cache`.
    feasible_nodes: [NodeSet; 4],
    closest_node_cache: [OnceLock<Option<NodeIndex>>; 4],
}

impl PodRequirements {
    fn new(pod: AdmittedPod, nodes: &Slab<Node>) -> Self {
        let AdmittedPod { size, constraints, volume_terms, preemption_priority } = pod;
        let mut requirements = Self {
            size,
            constraints,
            volume_terms,
            preemption_priority,
            matching_nodes: NodeSet::default(),
            tolerated_nodes: NodeSet::default(),
            feasible_nodes: Default::default(),
            closest_node_cache: Default::default(),
        };
        nodes.iter().for_each(|(_, node)| requirements.on_capacity_changed(node));
        requirements
    }

    fn is_built_from(&self, pod: &AdmittedPod) -> bool {
        (&self.size, &self.constraints) == (&pod.size, &pod.constraints)
            && (&self.volume_terms, self.preemption_priority) == (&pod.volume_terms, pod.preemption_priority)
    }

    /// The schedulable nodes that satisfy the pod's constraints and volumes, regardless of their capacity.
    pub fn matching_nodes(&self) -> &NodeSet {
        &self.matching_nodes
    }

    /// The matching nodes whose capacity of this `kind` is sufficient for the pod.
    pub fn feasible_nodes(&self, kind: CapacityKind) -> &NodeSet {
        &self.feasible_nodes[kind as usize]
    }

    pub fn has_volumes_on(&self, node: &str, attributes: &NodeAttributes) -> bool {
        self.volume_terms.iter().all(|terms| attributes.satisfies_any(node, terms))
    }

    /// Whether some node is feasible only by preemption, or despite a `PreferNoSchedule` taint.
    pub fn has_fallback_nodes(&self) -> bool {
        self.feasible_nodes(CapacityKind::Free).len() > self.feasible_nodes(CapacityKind::Preferred).len()
    }

    /// The node's capacity of this `kind`, plus what the pod can preempt there.
    pub fn get_usable_resources<'a>(&self, node: &'a Node, kind: CapacityKind) -> Option<Cow<'a, Resources>> {
        let resources = node.get_resources(kind)?;
        let levels = node.capacity.as_ref()?.preemptible.iter();
        let can_preempt = matches!(kind, CapacityKind::Free | CapacityKind::Available);
        let priority = self.preemption_priority.filter(|_| can_preempt);
        let victims = priority.and_then(|priority| levels.take_while(|(level, _)| *level < priority).last());
        Some(victims.map_or(Cow::Borrowed(resources), |(_, freed)| Cow::Owned(resources.plus(freed))))
    }

    /// The matching node with the smallest shortfall, and among those the one with the most cores.
    pub(super) fn find_closest_node(&self, kind: CapacityKind, nodes: &Slab<Node>) -> Option<NodeIndex> {
        *self.closest_node_cache[kind as usize].get_or_init(|| {
            let matching = self.matching_nodes.iter().filter_map(|index| nodes.get(index));
            Some(self.find_two_closest(matching, kind, |resources| -resources.cores).next()?.index)
        })
    }

    /// The first two of `nodes` in ascending order of shortfall, then of `tie_breaker`, then of their position.
    pub fn find_two_closest<'a>(
        &self,
        nodes: impl Iterator<Item = &'a Node>,
        kind: CapacityKind,
        tie_breaker: impl Fn(&Resources) -> i64,
    ) -> impl Iterator<Item = &'a Node> {
        let mut best: Vec<((i64, i64), &Node)> = Vec::new();
        nodes.filter_map(|node| Some((node.get_resources(kind)?, node))).for_each(|(resources, node)| {
            // `compute_shortfall` divides per resource. Most nodes fail the cheaper comparison with the second best.
            let is_no_better = best.get(1).is_some_and(|((shortfall, tie), _)| {
                self.size
                    .has_shortfall_at_least(resources, shortfall.saturating_add((tie_breaker(resources) < *tie).into()))
            });
            if !is_no_better {
                let key = (self.size.compute_shortfall(resources), tie_breaker(resources));
                best.insert(best.partition_point(|other| other.0 <= key), (key, node));
                best.truncate(2);
            }
        });
        best.into_iter().map(|(_, node)| node)
    }

    fn on_capacity_changed(&mut self, node: &Node) {
        let matches =
            |it: &&NodeAttributes| self.constraints.accepts_node(&node.name, it) && self.has_volumes_on(&node.name, it);
        let attributes = node.attributes().filter(matches);
        self.matching_nodes.set(node.index, attributes.is_some());
        let is_tolerated = attributes.is_some_and(|it| it.taints.iter().all(|taint| self.constraints.tolerates(taint)));
        self.tolerated_nodes.set(node.index, is_tolerated);
        for kind in [CapacityKind::Available, CapacityKind::Allocatable] {
            self.set_feasible(node.index, kind, attributes.is_some() && self.fits_on(node, kind));
        }
        self.on_usage_changed(node);
    }

    fn on_usage_changed(&mut self, node: &Node) {
        let is_matching = self.matching_nodes.contains(node.index);
        let fits = is_matching && node.free.cores > 0 && self.size.fits_in(&node.free);
        self.set_feasible(node.index, CapacityKind::Preferred, fits && self.tolerated_nodes.contains(node.index));
        let priorities = node.lowest_preemptible_priority.zip(self.preemption_priority);
        let has_victims = priorities.is_some_and(|(lowest, own)| lowest < own);
        let is_feasible = fits || (is_matching && has_victims && self.fits_on(node, CapacityKind::Free));
        self.set_feasible(node.index, CapacityKind::Free, is_feasible);
    }

    fn fits_on(&self, node: &Node, kind: CapacityKind) -> bool {
        self.get_usable_resources(node, kind).is_some_and(|usable| usable.cores > 0 && self.size.fits_in(&usable))
    }

    fn set_feasible(&mut self, index: NodeIndex, kind: CapacityKind, is_feasible: bool) {
        self.feasible_nodes[kind as usize].set(index, is_feasible);
        self.closest_node_cache[kind as usize].take();
    }
}

#[derive(Debug, Default)]
pub(super) struct RequirementsIndex {
    entries: Slab<PodRequirements>,
    /// By the constraints and size before admission.
    ids: HashMap<Constraints, HashMap<Resources, RequirementsId>>,
    /// During a dry run, the only entries that follow changes of usage.
    scope: Option<Vec<RequirementsId>>,
}

impl RequirementsIndex {
    pub fn insert(&mut self, pod: PodRequest<'_>, catalog: &Catalog, nodes: &Slab<Node>) -> RequirementsId {
        if let Some(id) = self.ids.get(pod.constraints).and_then(|sizes| sizes.get(pod.size)) {
            return *id;
        }
        let entry = PodRequirements::new(catalog.admit_pod(pod.size, pod.constraints), nodes);
        let id = RequirementsId(self.entries.insert(entry));
        self.ids.entry(pod.constraints.clone()).or_default().insert(pod.size.clone(), id);
        id
    }

    pub fn get(&self, id: RequirementsId) -> Option<&PodRequirements> {
        self.entries.get(id.0)
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn set_scope(&mut self, scope: Option<Vec<RequirementsId>>) {
        self.scope = scope;
    }

    /// Removes the entries that are not `in_use`, once there are many. Until then, `in_use` is not iterated.
    pub fn evict_unused(&mut self, in_use: impl Iterator<Item = RequirementsId>, in_use_count: usize) {
        if self.entries.len() > 2 * in_use_count + UNUSED_ENTRY_LIMIT {
            let in_use: BTreeSet<RequirementsId> = in_use.collect();
            self.entries.retain(|index, _| in_use.contains(&RequirementsId(index)));
            self.ids.retain(|_, sizes| {
                sizes.retain(|_, id| in_use.contains(id));
                !sizes.is_empty()
            });
            self.entries.shrink_to_fit();
        }
    }

    pub fn on_capacity_changed(&mut self, node: &Node) {
        self.entries.iter_mut().for_each(|(_, entry)| entry.on_capacity_changed(node));
    }

    pub fn on_usage_changed(&mut self, node: &Node) {
        match &self.scope {
            None => self.entries.iter_mut().for_each(|(_, entry)| entry.on_usage_changed(node)),
            Some(scope) => {
                for id in scope {
                    self.entries.get_mut(id.0).into_iter().for_each(|entry| entry.on_usage_changed(node));
                }
            }
        }
    }

    /// Rebuilds the entries that a change of `catalog` affects, and returns whether there were any.
    pub fn apply_catalog(&mut self, catalog: &Catalog, nodes: &Slab<Node>) -> bool {
        let mut is_changed = false;
        for (constraints, sizes) in &self.ids {
            for (size, RequirementsId(index)) in sizes {
                let pod = catalog.admit_pod(size, constraints);
                if let Some(entry) = self.entries.get_mut(*index).filter(|entry| !entry.is_built_from(&pod)) {
                    *entry = PodRequirements::new(pod, nodes);
                    is_changed = true;
                }
            }
        }
        is_changed
    }
}
