//! Finds nodes for a driver and its first executor together. Nothing here changes the pool.

mod filters;
mod shuffle;

pub(crate) use filters::{GroupFilters, GroupTopology};
pub(crate) use shuffle::ShuffledNodes;
use spark_standalone_api::Resources;

use crate::ids::NodeName;
use crate::pool::{CapacityKind, Node, PodRequirements, Pool};

/// The pods that must fit together.
#[derive(Clone, Copy)]
pub(crate) struct PodGroup<'a> {
    /// `None` if the driver is already placed.
    pub driver: Option<&'a PodRequirements>,
    /// `None` if the job is admitted without an executor.
    pub executor: Option<&'a PodRequirements>,
    /// `None` if no inter-pod rule applies, or to ignore the rules.
    pub filters: Option<&'a GroupFilters<'a>>,
}

/// The node of each pod of a [`PodGroup`].
#[derive(Debug)]
pub(crate) struct Placement {
    pub driver: Option<NodeName>,
    pub executor: Option<NodeName>,
}

/// The nodes of the driver and of the executor.
type NodePair<'a> = [Option<&'a Node>; 2];

impl From<NodePair<'_>> for Placement {
    fn from(nodes: NodePair<'_>) -> Self {
        let [driver, executor] = nodes.map(|node| Some(node?.name.clone()));
        Self { driver, executor }
    }
}

impl<'a> PodGroup<'a> {
    pub fn iter(self) -> impl Iterator<Item = &'a PodRequirements> {
        self.driver.into_iter().chain(self.executor)
    }

    pub fn with_filters(self, filters: Option<&'a GroupFilters<'a>>) -> Self {
        Self { filters, ..self }
    }

    pub fn total_size(self) -> Resources {
        self.iter().fold(Resources::default(), |sum, pod| sum.plus(&pod.size))
    }

    /// Whether each pod alone has a feasible node. This takes constant time, and is necessary for [`Self::fits`].
    pub fn has_feasible_nodes(self, kind: CapacityKind) -> bool {
        self.iter().all(|pod| !pod.feasible_nodes(kind).is_empty())
    }

    pub fn fits(self, kind: CapacityKind, pool: &Pool) -> bool {
        self.fits_on_allowed(kind, pool, |_| true)
    }

    pub fn fits_on_allowed(self, kind: CapacityKind, pool: &Pool, is_allowed: impl Fn(&Node) -> bool) -> bool {
        let list_nodes = |pod: Option<_>| {
            pod.into_iter().flat_map(|pod| pool.list_feasible_nodes(pod, kind)).filter(|node| is_allowed(node))
        };
        self.has_feasible_nodes(kind)
            && self.find_pair(list_nodes(self.driver), list_nodes(self.executor), kind).is_some()
    }

    /// Whether the pods would fit on `nodes` if those had no allocations.
    pub fn fits_after_drain(self, nodes: &[&Node]) -> bool {
        self.find_pair(nodes.iter().copied(), nodes.iter().copied(), CapacityKind::Available).is_some()
    }

    /// Finds free capacity. The driver tries `driver_nodes` in order, and the executor follows the selection policy.
    pub fn find_placement(
        self,
        driver_nodes: impl Iterator<Item = &'a Node>,
        kind: CapacityKind,
        pool: &'a Pool,
        is_allowed: impl Fn(&Node) -> bool,
    ) -> Option<Placement> {
        let is_allowed = |node: &&Node| is_allowed(node);
        let executor_nodes = self.executor.into_iter().flat_map(|pod| pool.list_ranked_nodes(pod, kind));
        self.find_pair(driver_nodes.filter(is_allowed), executor_nodes.filter(is_allowed), kind).map(Placement::from)
    }

    /// Among the nodes on which the pods would fit without allocations, finds those with the smallest shortfall now.
    pub fn find_reservation_nodes(self, pool: &Pool, is_allowed: impl Fn(&Node) -> bool) -> Option<Placement> {
        let list_closest = |pod: &PodRequirements| {
            let feasible = pod.feasible_nodes(CapacityKind::Available);
            let nodes = pool.get_nodes(pool.list_indices_by_name().filter(|index| feasible.contains(*index)));
            let nodes = nodes.filter(|node| is_allowed(node));
            if self.filters.is_none() {
                return pod.find_two_closest(nodes, CapacityKind::Free, |_| 0).collect();
            }
            let mut nodes: Vec<_> = nodes.collect();
            nodes.sort_by_cached_key(|node| pod.size.compute_shortfall(&node.free));
            nodes
        };
        let [driver_nodes, executor_nodes] =
            [self.driver, self.executor].map(|pod| pod.map(list_closest).into_iter().flatten());
        self.find_pair(driver_nodes, executor_nodes, CapacityKind::Available).map(Placement::from)
    }

    /// Takes the first of `driver_nodes` that leaves capacity for the executor on one of `executor_nodes`.
    fn find_pair<'n>(
        self,
        driver_nodes: impl Iterator<Item = &'n Node>,
        executor_nodes: impl Iterator<Item = &'n Node>,
        kind: CapacityKind,
    ) -> Option<NodePair<'n>> {
        let is_feasible = |pod: Option<&PodRequirements>, node: &Node| {
            pod.is_some_and(|pod| pod.feasible_nodes(kind).contains(node.index))
        };
        let mut driver_nodes = driver_nodes.filter(|node| is_feasible(self.driver, node));
        let mut executor_nodes = executor_nodes.filter(|node| is_feasible(self.executor, node));
        if let Some(filters) = self.filters {
            return filters.find_pair(driver_nodes, executor_nodes, |node| self.fits_on_one_node(node, kind));
        }
        let executor = if self.executor.is_some() { Some(executor_nodes.next()?) } else { None };
        let driver = if self.driver.is_some() { Some(driver_nodes.next()?) } else { None };
        let has_conflict = driver
            .zip(executor)
            .is_some_and(|(driver, executor)| driver.index == executor.index && !self.fits_on_one_node(driver, kind));
        if !has_conflict {
            return Some([driver, executor]);
        }
        let with_other_executor = executor_nodes.next().map(|other| [driver, Some(other)]);
        with_other_executor.or_else(|| Some([Some(driver_nodes.next()?), executor]))
    }

    fn fits_on_one_node(self, node: &Node, kind: CapacityKind) -> bool {
        let total = self.total_size();
        self.iter().all(|pod| pod.get_usable_resources(node, kind).is_some_and(|usable| total.fits_in(&usable)))
    }
}
