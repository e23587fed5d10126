//! The inter-pod rules of a driver and its first executor, which may refer to each other.

use spark_standalone_api::stored::PodRole;

use std::sync::Arc;

use super::{NodePair, PodGroup};
use crate::pending::RuleViolation;
use crate::pool::{CapacityKind, Node, PodRequirements, Pool, TopologyFilter, Violation};
use crate::request::JobRequest;
use crate::topology::PodTopology;

/// The labels and inter-pod rules of a job's pods.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GroupTopology {
    pub driver: Arc<PodTopology>,
    pub executor: Arc<PodTopology>,
}

impl From<&JobRequest<'_>> for GroupTopology {
    fn from(request: &JobRequest<'_>) -> Self {
        Self { driver: request.driver_topology.clone(), executor: request.executor_topology.clone() }
    }
}

/// The filter of each pod of a [`PodGroup`].
pub(crate) struct GroupFilters<'a> {
    pub driver: Option<TopologyFilter>,
    pub executor: Option<TopologyFilter>,
    pool: &'a Pool,
}

impl<'a> GroupFilters<'a> {
    /// `None` if no inter-pod rule applies to any of `pods`.
    pub fn new(topology: &GroupTopology, pods: PodGroup<'_>, pool: &'a Pool) -> Option<Self> {
        let driver = pods.driver.map(|pod| (&topology.driver, pod));
        let executor = pods.executor.map(|pod| (&topology.executor, pod));
        let [driver_filter, executor_filter] =
            [driver, executor].map(|pod| pod.and_then(|(topology, pod)| pool.build_filter(topology, pod)));
        let build_empty_filter = |(topology, pod)| TopologyFilter::new(topology, pod);
        (driver_filter.is_some() || executor_filter.is_some()).then(|| Self {
            driver: driver_filter.or_else(|| driver.map(build_empty_filter)),
            executor: executor_filter.or_else(|| executor.map(build_empty_filter)),
            pool,
        })
    }

    /// Takes the first allowed node for the driver that leaves an allowed node for the executor.
    pub(super) fn find_pair<'n>(
        &self,
        mut driver_nodes: impl Iterator<Item = &'n Node>,
        mut executor_nodes: impl Iterator<Item = &'n Node>,
        fits_both: impl Fn(&Node) -> bool,
    ) -> Option<NodePair<'n>> {
        match (&self.driver, &self.executor) {
            (None, None) => Some([None, None]),
            (Some(driver), None) => Some([Some(driver_nodes.find(|node| driver.allows_node(node))?), None]),
            (None, Some(executor)) => Some([None, Some(executor_nodes.find(|node| executor.allows_node(node))?)]),
            (Some(driver), Some(executor)) => {
                let executor_nodes: Vec<_> = executor_nodes.filter(|node| executor.could_allow_node(node)).collect();
                let mut candidates = driver_nodes.filter(|node| !executor_nodes.is_empty() && driver.allows_node(node));
                candidates.find_map(|driver_node| {
                    let mut executor = executor.clone();
                    executor.add_pod(&driver.pod, driver_node, self.pool);
                    let executor_node = executor_nodes.iter().find(|node| {
                        executor.allows_node(node) && (node.index != driver_node.index || fits_both(node))
                    })?;
                    Some([Some(driver_node), Some(*executor_node)])
                })
            }
        }
    }

    /// The rule that keeps `pods` pending. `None` if only capacity is insufficient.
    pub fn find_violation(&self, pods: PodGroup<'_>) -> Option<RuleViolation> {
        let fits = |filters, kind| PodGroup { filters, ..pods }.fits(kind, self.pool);
        let kind = if !fits(Some(self), CapacityKind::Allocatable) {
            CapacityKind::Allocatable
        } else if fits(None, CapacityKind::Free) && !fits(Some(self), CapacityKind::Free) {
            CapacityKind::Free
        } else {
            return None;
        };
        let list_nodes = |pod: Option<&PodRequirements>| {
            self.pool.get_nodes(pod.map_or(Vec::new(), |pod| pod.feasible_nodes(kind).iter().collect()))
        };
        let find_first = |filter: Option<&TopologyFilter>, role, pod| {
            let Violation { rule, topology_key } = list_nodes(pod).find_map(|node| filter?.find_violation(node))?;
            let is_satisfiable = kind == CapacityKind::Free;
            Some(RuleViolation { rule, role, topology_key: topology_key.to_owned(), is_satisfiable })
        };
        let mut executor = self.executor.clone();
        if let Some(driver) = &self.driver {
            let Some(node) = list_nodes(pods.driver).find(|node| driver.allows_node(node)) else {
                return find_first(Some(driver), PodRole::Driver, pods.driver);
            };
            executor.iter_mut().for_each(|executor| executor.add_pod(&driver.pod, node, self.pool));
        }
        // If the executor has no violation, the driver's rules allow only the node that the executor needs.
        find_first(executor.as_ref(), PodRole::Executor, pods.executor)
            .or_else(|| find_first(self.driver.as_ref(), PodRole::Driver, pods.driver))
    }
}
