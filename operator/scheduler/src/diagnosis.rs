//! Determines why a request is pending.

use spark_standalone_api::Resources;

use crate::pending::{ClosestNode, Deficit, PendingKind, PendingReason, PendingStatus};
use crate::placement::{GroupFilters, GroupTopology, PodGroup};
use crate::pool::{CapacityKind, PodRequirements, Pool};
use crate::queue::{Position, SchedulingKey};
use crate::reservation::Reservations;

/// A pending request, and the state that it is compared with.
#[derive(Clone, Copy)]
pub(crate) struct Diagnosis<'a> {
    pub key: &'a SchedulingKey,
    /// `None` for an executor request.
    pub position: Option<Position>,
    pub pool: &'a Pool,
    pub reservations: &'a Reservations,
    /// The value of `maxDrivers`, if that many drivers exist.
    pub reached_driver_limit: Option<u32>,
}

impl Diagnosis<'_> {
    /// Assumes that the request cannot be granted.
    pub fn find_kind(self, topology: &GroupTopology) -> PendingKind {
        self.find_exceeded_limit().unwrap_or_else(|| {
            let pods = self.key.get_pods(self.pool);
            self.find_node_shortage(pods.with_filters(GroupFilters::new(topology, pods, self.pool).as_ref()))
        })
    }

    /// The limit that blocks the request regardless of the nodes' free capacity: `maxDrivers` or a quota.
    pub fn find_exceeded_limit(self) -> Option<PendingKind> {
        if self.reached_driver_limit.is_some() && self.key.driver.is_some() {
            return Some(PendingKind::MaxDrivers);
        }
        let (pool, namespace) = (self.pool, &self.key.namespace);
        let (quota, pods) = (pool.get_quota(namespace)?, self.key.get_pods(pool));
        let total = pods.total_size();
        if !total.fits_quota(&quota.limit) {
            Some(PendingKind::ExceedsQuota)
        } else if total.fits_quota(&pool.get_unused_quota(namespace)) {
            let unreserved = self.reservations.get_unreserved_quota(namespace, self.position, pool);
            (!total.fits_quota(&unreserved)).then_some(PendingKind::QuotaReserved)
        } else if pods.fits(CapacityKind::Allocatable, pool) {
            Some(PendingKind::InsufficientQuota)
        } else {
            Some(PendingKind::ExceedsNodeCapacity)
        }
    }

    /// Why no node was found for `pods`, which carry the request's filters.
    pub fn find_node_shortage(self, pods: PodGroup<'_>) -> PendingKind {
        let pool = self.pool;
        if !pods.with_filters(None).fits(CapacityKind::Allocatable, pool) {
            if pods.iter().any(|pod| count_unready_nodes(pod, pool) > 0) {
                PendingKind::NodesNotReady
            } else if pods.iter().any(|pod| is_blocked_by_volumes(pod, pool)) {
                PendingKind::VolumeTopology
            } else {
                PendingKind::ExceedsNodeCapacity
            }
        } else if let Some(violation) = pods.filters.and_then(|filters| filters.find_violation(pods)) {
            PendingKind::InterPodRule(violation.rule)
        } else if self.reservations.has_nodes() && pods.fits(CapacityKind::Free, pool) {
            PendingKind::NodesReserved
        } else {
            PendingKind::InsufficientResources
        }
    }

    /// Adds the figures to `kind`. It is `Some` if `kind` is the result of [`Self::find_kind`] in the current state.
    pub fn build_status(self, kind: PendingKind, topology: &GroupTopology) -> Option<PendingStatus> {
        let (pool, namespace) = (self.pool, self.key.namespace.clone());
        let pods = self.key.get_pods(pool);
        let reason = match kind {
            PendingKind::InsufficientResources => {
                PendingReason::InsufficientResources { closest: find_closest_node(pods, CapacityKind::Free, pool)? }
            }
            PendingKind::NodesReserved => PendingReason::NodesReserved,
            PendingKind::ExceedsNodeCapacity if pool.list_attributes(false).next().is_none() => {
                PendingReason::NoReadyWorker
            }
            PendingKind::ExceedsNodeCapacity => match find_closest_node(pods, CapacityKind::Allocatable, pool) {
                Some(closest) => PendingReason::ExceedsNodeCapacity { closest },
                None => PendingReason::NoMatchingNode,
            },
            PendingKind::InsufficientQuota => {
                let deficits = list_quota_deficits(&pods.total_size(), &pool.get_unused_quota(&namespace));
                PendingReason::InsufficientQuota { namespace, deficits }
            }
            PendingKind::QuotaReserved => PendingReason::QuotaReserved { namespace },
            PendingKind::ExceedsQuota => {
                let deficits = list_quota_deficits(&pods.total_size(), &pool.get_quota(&namespace)?.limit);
                PendingReason::ExceedsQuota { namespace, deficits }
            }
            PendingKind::MaxDrivers => PendingReason::MaxDrivers { limit: self.reached_driver_limit? },
            PendingKind::InterPodRule(_) => {
                PendingReason::InterPodRule(GroupFilters::new(topology, pods, pool)?.find_violation(pods)?)
            }
            PendingKind::VolumeTopology => PendingReason::VolumeTopology,
            PendingKind::NodesNotReady => PendingReason::NodesNotReady {
                node_count: pods.iter().map(|pod| count_unready_nodes(pod, pool)).max()?,
            },
        };
        let [driver, executor] = [pods.driver, pods.executor].map(|pod| Some(pod?.size.clone()));
        Some(PendingStatus { driver, executor, reason })
    }
}

/// Counts the unready Workers that match `pod`, ignoring taints. Returns 0 if any ready Worker matches.
fn count_unready_nodes(pod: &PodRequirements, pool: &Pool) -> usize {
    let unready = pool.list_unready_workers().take_while(|_| pod.matching_nodes().is_empty());
    unready.filter(|(node, it)| pod.constraints.matches_node(node, it) && pod.has_volumes_on(node, it)).count()
}

/// Whether some nodes satisfy the constraints of `pod`, but none of them can mount its volumes.
fn is_blocked_by_volumes(pod: &PodRequirements, pool: &Pool) -> bool {
    !pod.volume_terms.is_empty()
        && pod.matching_nodes().is_empty()
        && pool.list_attributes(false).any(|(node, attributes)| pod.constraints.accepts_node(node, attributes))
}

/// `None` if one of `pods` has no matching node.
fn find_closest_node(pods: PodGroup<'_>, kind: CapacityKind, pool: &Pool) -> Option<ClosestNode> {
    let candidates = pods.iter().map(|pod| Some((&pod.size, pool.find_closest_resources(pod, kind)?)));
    let candidates = candidates.collect::<Option<Vec<_>>>()?;
    let (size, resources) = candidates.into_iter().max_by_key(|(size, resources)| size.compute_shortfall(resources))?;
    // If each pod fits alone, the deficit is that of their sum.
    let requested = if size.fits_in(resources) { &pods.total_size() } else { size };
    Some(ClosestNode { resources: resources.clone(), deficits: list_node_deficits(requested, resources) })
}

fn list_node_deficits(requested: &Resources, available: &Resources) -> Vec<Deficit> {
    let cpu = find_cpu_deficit(requested, available).filter(|_| requested.cores <= available.cores);
    let extended = requested.extended.iter().filter(|(name, amount)| **amount > available.get_extended(name));
    let extended = extended
        .map(|(name, _)| Deficit::Extended { name: name.clone(), available: available.get_extended(name).max(0) });
    cpu.into_iter().chain(find_pod_deficit(requested, available)).chain(extended).collect()
}

fn list_quota_deficits(requested: &Resources, available: &Resources) -> Vec<Deficit> {
    let memory = (requested.memory_mb > available.memory_mb)
        .then(|| Deficit::Memory { available_mb: available.memory_mb.max(0) });
    [find_cpu_deficit(requested, available), find_pod_deficit(requested, available), memory]
        .into_iter()
        .flatten()
        .collect()
}

fn find_cpu_deficit(requested: &Resources, available: &Resources) -> Option<Deficit> {
    (requested.cpu_millis > available.cpu_millis)
        .then(|| Deficit::Cpu { requested_millis: requested.cpu_millis, available_millis: available.cpu_millis.max(0) })
}

fn find_pod_deficit(requested: &Resources, available: &Resources) -> Option<Deficit> {
    (requested.pods > available.pods).then(|| Deficit::Pods { available: available.pods.max(0) })
}
