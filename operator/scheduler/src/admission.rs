//! The first half of a pass: admits each driver together with a hold for its first executor.

use std::collections::BTreeSet;

use spark_standalone_api::Millis;

use crate::allocation::{Allocation, AllocationRole, PodAllocation};
use crate::diagnosis::Diagnosis;
use crate::ids::JobId;
use crate::pending::PendingKind;
use crate::placement::{GroupFilters, GroupTopology, Placement, PodGroup, ShuffledNodes};
use crate::pool::{CapacityKind, Node, NodeIndex, PodRequirements, Pool};
use crate::queue::{Entry, PendingQueue, Position, SchedulingKey};
use crate::request::{AdmissionRequest, JobRequest};
use crate::reservation::Reservations;
use crate::settings::PlacementSettings;

/// The allocations that satisfy one admission request.
pub(crate) struct Admission {
    pub job: JobId,
    pub driver: Option<Allocation>,
    pub hold: Option<Allocation>,
}

#[derive(Debug)]
pub(crate) struct AdmissionQueue {
    pending: PendingQueue<GroupTopology>,
    reservations: Reservations,
    jobs_with_driver: BTreeSet<JobId>,
    max_drivers: Option<u32>,
    /// Present under `spreadOutDrivers`. Otherwise drivers try the nodes in the order of their names.
    shuffled_nodes: Option<ShuffledNodes>,
}

impl AdmissionQueue {
    pub fn new(settings: &PlacementSettings, seed: u64) -> Self {
        Self {
            pending: PendingQueue::default(),
            reservations: Reservations::default(),
            jobs_with_driver: BTreeSet::new(),
            max_drivers: settings.max_drivers,
            shuffled_nodes: settings.spread_out_drivers.then(|| ShuffledNodes::new(seed)),
        }
    }

    pub fn pending(&self) -> &PendingQueue<GroupTopology> {
        &self.pending
    }

    pub fn reservations(&self) -> &Reservations {
        &self.reservations
    }

    /// How many more drivers `maxDrivers` allows.
    pub fn remaining_driver_count(&self) -> usize {
        self.max_drivers.map_or(usize::MAX, |limit| (limit as usize).saturating_sub(self.jobs_with_driver.len()))
    }

    pub fn set_has_driver(&mut self, job: JobId, has_driver: bool) {
        if has_driver {
            self.jobs_with_driver.insert(job);
        } else {
            self.jobs_with_driver.remove(&job);
        }
    }

    pub fn insert(
        &mut self,
        job: JobId,
        request: &JobRequest<'_>,
        admission: AdmissionRequest<'_>,
        pool: &mut Pool,
        now: Millis,
    ) {
        let key = SchedulingKey {
            driver: admission.driver.map(|pod| pool.index_requirements(pod)),
            executors: admission.executor.into_iter().map(|pod| pool.index_requirements(pod)).collect(),
            is_starved: admission.overdue_at <= now,
            has_reservation: self.reservations.node_owner() == Some(job),
            ..SchedulingKey::new(request)
        };
        self.pending.insert(job, admission.order, key, GroupTopology::from(request));
    }

    pub fn remove(&mut self, job: JobId) {
        self.pending.remove(job);
    }

    /// `position` is `None` if `key` is that of an executor request.
    pub fn diagnose<'a>(&'a self, key: &'a SchedulingKey, position: Option<Position>, pool: &'a Pool) -> Diagnosis<'a> {
        let reached_driver_limit = self.max_drivers.filter(|_| self.remaining_driver_count() == 0);
        Diagnosis { key, position, pool, reservations: &self.reservations, reached_driver_limit }
    }

    /// Admits and dequeues every request that fits, and reserves capacity for overdue requests that do not.
    pub fn admit_all(&mut self, pool: &mut Pool, now: Millis) -> Vec<Admission> {
        let previous_owner = self.reservations.node_owner();
        let admissions = self.run_pass(pool, now);
        admissions.iter().for_each(|admission| self.remove(admission.job));
        let owner = self.reservations.node_owner();
        if owner != previous_owner {
            for job in previous_owner.into_iter().chain(owner) {
                self.pending.update_key(job, |key| key.has_reservation = owner == Some(job));
            }
        }
        admissions
    }

    /// Allocates what [`Self::admit_all`] would for `job` if it admitted no other job first. The queue is unchanged.
    pub fn try_admit(
        &self,
        job: JobId,
        entry: &Entry<GroupTopology>,
        pool: &mut Pool,
    ) -> Result<Admission, PendingKind> {
        let (position, key, topology) = ((entry.order, job), &*entry.key, &entry.details);
        let diagnosis = self.diagnose(key, Some(position), pool);
        if let Some(limit) = diagnosis.find_exceeded_limit() {
            return Err(limit);
        }
        let pods = key.get_pods(pool);
        let filters = GroupFilters::new(topology, pods, pool);
        let pods = pods.with_filters(filters.as_ref());
        let mut shuffled_nodes = self.shuffled_nodes.clone();
        shuffled_nodes.iter_mut().for_each(|nodes| nodes.start_pass(pool.index_limit()));
        let is_allowed = |node: &Node| key.allows_node(node) && self.reservations.is_unreserved(node, Some(position));
        match find_placement(pods, shuffled_nodes.as_mut(), pool, is_allowed) {
            Some(placement) => Ok(allocate_placement(job, key, topology, placement, pool, is_allowed)),
            None => Err(diagnosis.find_node_shortage(pods)),
        }
    }

    fn run_pass(&mut self, pool: &mut Pool, now: Millis) -> Vec<Admission> {
        self.reservations.start_pass();
        self.shuffled_nodes.iter_mut().for_each(|nodes| nodes.start_pass(pool.index_limit()));
        let mut admissions = Vec::new();
        // Free capacity only decreases in this loop, so a group without feasible nodes matters only if it is overdue.
        let may_fit = |key: &SchedulingKey, pool: &Pool| key.get_pods(pool).has_feasible_nodes(CapacityKind::Free);
        let mut cursor = self.pending.open_cursor(|key| key.is_starved || may_fit(key, pool));
        while let Some((position @ (_, job), key)) = cursor.next() {
            let can_reserve = key.is_starved
                && (!self.reservations.has_nodes() || self.reservations.can_reserve_quota(&key.namespace, pool));
            let fits_quota = || {
                let quota = self.reservations.get_unreserved_quota(&key.namespace, Some(position), pool);
                key.get_pods(pool).total_size().fits_quota(&quota)
            };
            if !can_reserve && !(may_fit(key, pool) && fits_quota()) {
                continue;
            }
            let limit = self.diagnose(key, Some(position), pool).find_exceeded_limit();
            // A pass visits every overdue group, so the entry is looked up only if an inter-pod rule can apply.
            let may_have_rules = key.has_rules || pool.has_anti_affinity(&key.namespace);
            let entry = if may_have_rules { self.pending.get(job) } else { None };
            let pods = key.get_pods(pool);
            let filters = entry.and_then(|entry| GroupFilters::new(&entry.details, pods, pool));
            let pods = pods.with_filters(filters.as_ref());
            let is_allowed =
                |node: &Node| key.allows_node(node) && self.reservations.is_unreserved(node, Some(position));
            if limit.is_none()
                && let Some(placement) = find_placement(pods, self.shuffled_nodes.as_mut(), pool, is_allowed)
                && let Some(entry) = self.pending.get(job)
            {
                admissions.push(allocate_placement(job, key, &entry.details, placement, pool, is_allowed));
                self.jobs_with_driver.extend(key.driver.map(|_| job));
                cursor.keep_group();
                // A later overdue request of a skipped group may now lack quota, and must be able to reserve it.
                if self.reservations.can_reserve_quota(&key.namespace, pool) {
                    cursor.resume_groups(|other| other.is_starved && other.namespace == key.namespace);
                }
                continue;
            }
            if can_reserve {
                let kind = limit.unwrap_or_else(|| self.diagnose(key, Some(position), pool).find_node_shortage(pods));
                self.reservations.reserve_for_job(position, key, pods, kind, pool, now);
            }
            // Inter-pod rules are not part of the key, so a later request of the group may still fit.
            if filters.is_some() && limit.is_none() {
                cursor.keep_group();
            }
        }
        admissions
    }
}

fn find_placement(
    pods: PodGroup<'_>,
    mut shuffled_nodes: Option<&mut ShuffledNodes>,
    pool: &Pool,
    is_allowed: impl Fn(&Node) -> bool + Copy,
) -> Option<Placement> {
    use CapacityKind::{Free, Preferred};
    if !pods.fits_on_allowed(Free, pool, is_allowed) {
        return None;
    }
    // The kind of capacity for the driver and the kind for both pods, in descending order of preference.
    let kinds = [(Preferred, Preferred), (Preferred, Free), (Free, Free)];
    let start = if pods.iter().any(PodRequirements::has_fallback_nodes) { 0 } else { kinds.len() - 1 };
    kinds[start..].iter().find_map(|&(driver_kind, kind)| {
        let is_feasible =
            |index: &NodeIndex| pods.driver.is_some_and(|it| it.feasible_nodes(driver_kind).contains(*index));
        match &mut shuffled_nodes {
            Some(nodes) => {
                pods.find_placement(pool.get_nodes(nodes.iterate_once().filter(is_feasible)), kind, pool, is_allowed)
            }
            None => {
                let nodes = pool.get_nodes(pool.list_indices_by_name().filter(is_feasible));
                pods.find_placement(nodes, kind, pool, is_allowed)
            }
        }
    })
}

fn allocate_placement(
    job: JobId,
    key: &SchedulingKey,
    topology: &GroupTopology,
    placement: Placement,
    pool: &mut Pool,
    is_allowed: impl Fn(&Node) -> bool,
) -> Admission {
    let pods = key.get_pods(pool);
    let [driver_size, executor_size] = [pods.driver, pods.executor].map(|pod| Some(pod?.size.clone()));
    let build_info = |role, (node, size)| {
        let topology = if role == AllocationRole::Driver { &topology.driver } else { &topology.executor };
        PodAllocation { owner: job, role, namespace: key.namespace.clone(), node, size, topology: topology.clone() }
    };
    let driver = placement.driver.zip(driver_size).map(|pod| pool.allocate(build_info(AllocationRole::Driver, pod)));
    // A prestarted executor may use the hold, so choose the node that Spark would, now that the driver is allocated.
    let preferred_node = key.get_pods(pool).executor.and_then(|pod| {
        let filter = pool.build_filter(&topology.executor, pod);
        let kinds = [CapacityKind::Preferred, CapacityKind::Free];
        let mut nodes = kinds.into_iter().flat_map(|kind| pool.list_ranked_nodes(pod, kind));
        let node = nodes.find(|node| is_allowed(node) && filter.as_ref().is_none_or(|it| it.allows_node(node)))?;
        Some(node.name.clone())
    });
    let hold = preferred_node.or(placement.executor).zip(executor_size);
    Admission { job, driver, hold: hold.map(|pod| pool.allocate(build_info(AllocationRole::Hold, pod))) }
}
