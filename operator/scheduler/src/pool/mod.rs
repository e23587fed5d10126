//! The nodes and quotas, and the allocations on them.

mod catalog;
mod filter;
mod node;
mod node_set;
mod pod_index;
mod requirements;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use catalog::Catalog;
pub(crate) use filter::{TopologyFilter, Violation};
pub(crate) use node::CapacityKind;
pub use node::Node;
pub(crate) use node_set::NodeIndex;
use pod_index::PodIndex;
use requirements::RequirementsIndex;
pub(crate) use requirements::{PodRequirements, RequirementsId};
use slab::Slab;
use spark_standalone_api::{Millis, Resources};

use crate::allocation::{Allocation, AllocationRole, PodAllocation};
use crate::capacity::{Health, NodeView, Quota};
use crate::cluster::ClusterEvent;
use crate::constraints::NodeAttributes;
use crate::ids::NodeName;
use crate::request::PodRequest;
use crate::settings::WorkerSelectionPolicy as Policy;
use crate::topology::PodTopology;

#[derive(Debug)]
pub(crate) struct Pool {
    policy: Policy,
    nodes: Slab<Node>,
    indices: HashMap<NodeName, NodeIndex>,
    /// The entries of `indices` in the order of their names.
    indices_by_name: BTreeMap<NodeName, NodeIndex>,
    /// The schedulable nodes that have a free core, by their sort key under `policy`.
    ranking: BTreeMap<(i64, NodeName), NodeIndex>,
    requirements: RequirementsIndex,
    /// The unreachable nodes that [`Self::expire_nodes`] has not returned yet.
    unreachable_nodes: BTreeSet<NodeName>,
    quotas: BTreeMap<Arc<str>, Quota>,
    usage_by_namespace: BTreeMap<Arc<str>, Resources>,
    catalog: Catalog,
    pods: PodIndex,
    unschedulable_nodes: BTreeMap<NodeName, NodeAttributes>,
    /// The `unschedulable_nodes` that have a Worker, and that Kubernetes reports as not ready.
    unready_workers: BTreeSet<NodeName>,
    revision: u64,
}

impl Pool {
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            nodes: Slab::new(),
            indices: HashMap::new(),
            indices_by_name: BTreeMap::new(),
            ranking: BTreeMap::new(),
            requirements: RequirementsIndex::default(),
            unreachable_nodes: BTreeSet::new(),
            quotas: BTreeMap::new(),
            usage_by_namespace: BTreeMap::new(),
            catalog: Catalog::default(),
            pods: PodIndex::default(),
            unschedulable_nodes: BTreeMap::new(),
            unready_workers: BTreeSet::new(),
            revision: 0,
        }
    }

    /// Increases with every change that can affect a placement.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn set_node(&mut self, name: &NodeName, view: NodeView, now: Millis) {
        if view.health == Health::Unreachable {
            self.unreachable_nodes.insert(name.clone());
        } else {
            self.unreachable_nodes.remove(name);
        }
        self.unschedulable_nodes.remove(name);
        self.unready_workers.remove(name);
        self.update_node(name, RequirementsIndex::on_capacity_changed, |node| {
            if node.health == Health::Deleted {
                node.last_heartbeat_time = now;
            }
            node.is_timed_out &= view.health == Health::Unreachable;
            node.capacity = view.capacity.filter(|_| view.health == Health::Reachable).map(Box::new);
            node.lowest_preemptible_priority = node.capacity.as_ref().and_then(|it| Some(it.preemptible.first()?.0));
            node.health = view.health;
        });
    }

    /// Returns whether the requirements of any indexed pod changed.
    pub fn apply_cluster_event(&mut self, event: ClusterEvent) -> bool {
        self.revision += 1;
        let mut is_catalog_changed = false;
        match event {
            ClusterEvent::ForeignPodAdded(node, pod) => self.pods.insert(&node, &pod),
            ClusterEvent::ForeignPodRemoved(node, pod) => self.pods.remove(&node, &pod),
            ClusterEvent::NodeUnschedulable { name, attributes, is_unready_worker } => {
                self.unready_workers.extend(is_unready_worker.then(|| name.clone()));
                self.unschedulable_nodes.insert(name, attributes);
            }
            ClusterEvent::ObjectApplied { uid, name, object } => {
                is_catalog_changed = self.catalog.insert(uid, name, object)
            }
            ClusterEvent::ObjectDeleted { uid } => is_catalog_changed = self.catalog.remove(&uid),
        }
        is_catalog_changed && self.requirements.apply_catalog(&self.catalog, &self.nodes)
    }

    pub fn record_heartbeat(&mut self, name: &str, now: Millis) {
        if let Some(node) = self.indices.get(name).and_then(|index| self.nodes.get_mut(*index)) {
            node.last_heartbeat_time = now;
        }
    }

    /// Marks and returns the unreachable nodes whose last heartbeat is at least `timeout` old.
    ///
    /// `timeout` counts from the heartbeat, not from when Kubernetes marked the node. That mark is still required,
    /// because missing heartbeats may also mean that the operator's own watch has stalled.
    pub fn expire_nodes(&mut self, timeout: Millis, now: Millis) -> Vec<NodeName> {
        let try_expire = |name: &NodeName| {
            self.indices.get(name).and_then(|index| self.nodes.get_mut(*index)).is_some_and(|node| {
                node.is_timed_out |= node.last_heartbeat_time + timeout <= now;
                node.is_timed_out
            })
        };
        self.unreachable_nodes.extract_if(.., try_expire).collect()
    }

    pub fn next_node_timeout(&self, timeout: Millis) -> Option<Millis> {
        let nodes = self.unreachable_nodes.iter().filter_map(|name| self.get_node(name));
        nodes.map(|node| node.last_heartbeat_time + timeout).min()
    }

    pub fn get_node(&self, name: &str) -> Option<&Node> {
        self.nodes.get(*self.indices.get(name)?)
    }

    pub fn get_schedulable_node(&self, name: &str) -> Option<&Node> {
        self.get_node(name).filter(|node| node.capacity.is_some())
    }

    pub fn get_nodes(&self, indices: impl IntoIterator<Item = NodeIndex>) -> impl Iterator<Item = &Node> {
        indices.into_iter().filter_map(|index| self.nodes.get(index))
    }

    pub fn list_indices_by_name(&self) -> impl Iterator<Item = NodeIndex> {
        self.indices_by_name.values().copied()
    }

    /// An exclusive upper bound on node indices. It never decreases.
    pub fn index_limit(&self) -> usize {
        self.nodes.capacity()
    }

    fn get_attributes(&self, name: &str) -> Option<&NodeAttributes> {
        self.get_node(name).and_then(Node::attributes).or_else(|| self.unschedulable_nodes.get(name))
    }

    pub fn list_attributes(&self, includes_unschedulable: bool) -> impl Iterator<Item = (&NodeName, &NodeAttributes)> {
        let schedulable = self.nodes.iter().filter_map(|(_, node)| Some((&node.name, node.attributes()?)));
        schedulable.chain(self.unschedulable_nodes.iter().take_while(move |_| includes_unschedulable))
    }

    pub fn list_unready_workers(&self) -> impl Iterator<Item = (&NodeName, &NodeAttributes)> {
        self.unready_workers.iter().filter_map(|name| self.unschedulable_nodes.get_key_value(name))
    }

    /// The nodes on which `pod` fits, in the order of their indices.
    pub fn list_feasible_nodes<'a>(
        &'a self,
        pod: &'a PodRequirements,
        kind: CapacityKind,
    ) -> impl Iterator<Item = &'a Node> {
        self.get_nodes(pod.feasible_nodes(kind).iter())
    }

    /// The nodes on which `pod` fits, in the order of the selection policy. `kind` is `Free` or `Preferred`.
    pub fn list_ranked_nodes<'a>(
        &'a self,
        pod: &'a PodRequirements,
        kind: CapacityKind,
    ) -> impl Iterator<Item = &'a Node> {
        let is_descending = matches!(self.policy, Policy::CoresFreeDesc | Policy::MemoryFreeDesc);
        let (mut ranking, feasible) = (self.ranking.values().copied(), pod.feasible_nodes(kind));
        let indices = std::iter::from_fn(move || if is_descending { ranking.next_back() } else { ranking.next() });
        self.get_nodes(indices.filter(|index| feasible.contains(*index)).take(feasible.len()))
    }

    /// The resources of the matching node that has the smallest shortfall for `pod`.
    pub fn find_closest_resources(&self, pod: &PodRequirements, kind: CapacityKind) -> Option<&Resources> {
        self.nodes.get(pod.find_closest_node(kind, &self.nodes)?)?.get_resources(kind)
    }

    /// Starts to maintain the feasible nodes for `pod`, unless an equal pod is indexed already.
    pub fn index_requirements(&mut self, pod: PodRequest<'_>) -> RequirementsId {
        self.requirements.insert(pod, &self.catalog, &self.nodes)
    }

    pub fn get_requirements(&self, id: RequirementsId) -> Option<&PodRequirements> {
        self.requirements.get(id)
    }

    /// See [`RequirementsIndex::evict_unused`].
    pub fn evict_requirements(&mut self, in_use: impl Iterator<Item = RequirementsId>, in_use_count: usize) {
        self.requirements.evict_unused(in_use, in_use_count);
    }

    /// Makes [`Self::build_filter`] cheap for the rules of `pod`.
    pub fn index_selectors(&mut self, pod: &PodTopology) {
        self.pods.index_selectors(pod);
    }

    /// Whether any pod has an anti-affinity term that may cover `namespace`.
    pub fn has_anti_affinity(&self, namespace: &Arc<str>) -> bool {
        self.pods.has_anti_affinity(namespace)
    }

    pub fn set_quota(&mut self, namespace: Arc<str>, quota: Option<Quota>) {
        self.revision += 1;
        match quota {
            Some(quota) => self.quotas.insert(namespace, quota),
            None => self.quotas.remove(&namespace),
        };
    }

    pub fn get_quota(&self, namespace: &str) -> Option<&Quota> {
        self.quotas.get(namespace)
    }

    pub fn get_unused_quota(&self, namespace: &str) -> Resources {
        match (self.quotas.get(namespace), self.usage_by_namespace.get(namespace)) {
            (None, _) => Resources::unlimited(),
            (Some(quota), None) => quota.available.clone(),
            (Some(quota), Some(usage)) => quota.available.minus(usage),
        }
    }

    pub fn allocate(&mut self, info: PodAllocation) -> Allocation {
        let info = Arc::new(info);
        self.add_usage(&info, 1, |allocations| allocations.push(info.clone()));
        Allocation(info)
    }

    /// Makes `count` equal allocations with one update of the node's indexes.
    pub fn allocate_many(&mut self, info: &PodAllocation, count: i64) -> Vec<Allocation> {
        let created: Vec<_> = (0..count).map(|_| Allocation(Arc::new(info.clone()))).collect();
        self.add_usage(info, count, |allocations| allocations.extend(created.iter().map(|it| it.info().clone())));
        created
    }

    pub fn release(&mut self, Allocation(info): Allocation) {
        self.add_usage(&info, -1, |allocations| {
            if let Some(index) = allocations.iter().position(|other| Arc::ptr_eq(other, &info)) {
                allocations.swap_remove(index);
            }
        });
    }

    pub fn change_role(&mut self, Allocation(old): Allocation, role: AllocationRole) -> Allocation {
        let new = Arc::new(PodAllocation { role, ..PodAllocation::clone(&old) });
        let node = self.indices.get(&old.node).and_then(|index| self.nodes.get_mut(*index));
        if let Some(entry) = node.and_then(|node| node.allocations.iter_mut().find(|it| Arc::ptr_eq(it, &old))) {
            *entry = new.clone();
        }
        Allocation(new)
    }

    /// Calls `evaluate` on the pool as it would be without `released`, and then restores the pool.
    ///
    /// `evaluate` must release what it allocates, and may read only the requirements in `scope`. The others are not
    /// updated, so the cost does not depend on their number. Duplicates and stale entries in `released` are ignored.
    pub fn dry_run<'a, T>(
        &mut self,
        released: impl Iterator<Item = &'a Arc<PodAllocation>>,
        scope: Vec<RequirementsId>,
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut seen = HashSet::new();
        let is_allocated = |info: &&Arc<PodAllocation>| {
            self.get_node(&info.node).is_some_and(|node| node.allocations.iter().any(|it| Arc::ptr_eq(it, info)))
        };
        let released: Vec<_> = released.filter(is_allocated).filter(|info| seen.insert(Arc::as_ptr(info))).collect();
        self.requirements.set_scope(Some(scope));
        // The allocations stay listed on their nodes, so that a deleted node is not removed from the pool.
        released.iter().for_each(|info| self.add_usage(info, -1, |_| {}));
        let result = evaluate(self);
        released.iter().for_each(|info| self.add_usage(info, 1, |_| {}));
        self.requirements.set_scope(None);
        result
    }

    /// Adds `count` times `info` to the node, the namespace and the pod index. All accounting goes through here.
    fn add_usage(&mut self, info: &PodAllocation, count: i64, update_list: impl FnOnce(&mut Vec<Arc<PodAllocation>>)) {
        if count == 0 {
            return;
        }
        (0..count).for_each(|_| self.pods.insert(&info.node, &info.topology));
        (count..0).for_each(|_| self.pods.remove(&info.node, &info.topology));
        self.update_node(&info.node, RequirementsIndex::on_usage_changed, |node| {
            node.allocated.add_multiple(&info.size, count);
            update_list(&mut node.allocations);
        });
        let usage = self.usage_by_namespace.entry(info.namespace.clone()).or_default();
        usage.add_multiple(&info.size, count);
        if *usage == Resources::default() {
            self.usage_by_namespace.remove(&info.namespace);
        }
    }

    /// Applies `update` to a node, and then recomputes its free capacity, its rank and the feasible node sets.
    fn update_node(
        &mut self,
        name: &NodeName,
        reindex: fn(&mut RequirementsIndex, &Node),
        update: impl FnOnce(&mut Node),
    ) {
        self.revision += 1;
        let index = *self.indices.entry(name.clone()).or_insert_with(|| {
            let index = self.nodes.insert(Node::new(name.clone(), self.nodes.vacant_key()));
            self.indices_by_name.insert(name.clone(), index);
            index
        });
        let Some(node) = self.nodes.get_mut(index) else { return };
        if let Some(key) = node.get_sort_key(self.policy) {
            self.ranking.remove(&key);
        }
        update(node);
        node.free = node.capacity.as_ref().map(|it| it.available.minus(&node.allocated)).unwrap_or_default();
        reindex(&mut self.requirements, node);
        self.ranking.extend(node.get_sort_key(self.policy).map(|key| (key, index)));
        if node.health == Health::Deleted && node.allocations.is_empty() {
            self.nodes.try_remove(index);
            self.indices.remove(name);
            self.indices_by_name.remove(name);
        }
    }
}
