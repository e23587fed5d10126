//! The second half of a pass: grants executors to registered applications.

use std::collections::BTreeMap;

use spark_standalone_api::{ExecutorResources, Resources};

use crate::allocation::{Allocation, AllocationRole, Decision, PodAllocation};
use crate::core_assignment::{CoreDemand, assign_cores, assign_cores_filtered};
use crate::ids::{JobId, NodeName};
use crate::placement::GroupTopology;
use crate::pool::{CapacityKind, Node, Pool, RequirementsId};
use crate::queue::{Entry, PendingQueue, SchedulingKey};
use crate::request::{ExecutorRequest, JobRequest, OrderKey, PodRequest};
use crate::reservation::Reservations;

/// The part of an executor request that has not been granted. Each grant is subtracted, so granting can be resumed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ExecutorDemand {
    pub topology: GroupTopology,
    pub max_cores: i64,
    has_executors: bool,
    pub profiles: Vec<ProfileDemand>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ProfileDemand {
    id: u32,
    pub requirements: RequirementsId,
    /// The cores of the smallest executor.
    pub min_cores: i64,
    pub elastic_cpu_millis: Option<i64>,
    pub max_executors: i64,
}

impl ProfileDemand {
    /// Whether a core cap or an executor limit applies. `max_cores` is that of the [`ExecutorDemand`].
    pub fn is_bounded(&self, max_cores: i64) -> bool {
        max_cores.min(self.max_executors) < i64::from(u32::MAX)
    }

    fn is_satisfied(&self, max_cores: i64) -> bool {
        self.max_executors <= 0 || max_cores < self.min_cores
    }
}

#[derive(Debug)]
pub(crate) struct ExecutorQueue {
    pending: PendingQueue<ExecutorDemand>,
    /// The node of each job's prestarted executor, from its activation until the next core assignment.
    prestarted_nodes: BTreeMap<JobId, NodeName>,
    spread_out: bool,
}

impl ExecutorQueue {
    pub fn new(spread_out: bool) -> Self {
        Self { pending: PendingQueue::default(), prestarted_nodes: BTreeMap::new(), spread_out }
    }

    pub fn pending(&self) -> &PendingQueue<ExecutorDemand> {
        &self.pending
    }

    pub fn insert(
        &mut self,
        job: JobId,
        request: &JobRequest<'_>,
        executors: &ExecutorRequest<'_>,
        has_hold: bool,
        pool: &mut Pool,
    ) {
        let ExecutorRequest { order, max_cores, has_executors, constraints, .. } = *executors;
        let profiles = executors.profiles.iter().map(|profile| ProfileDemand {
            id: profile.id,
            requirements: pool.index_requirements(PodRequest { size: &profile.resources.pod, constraints }),
            min_cores: profile.resources.pod.cores,
            elastic_cpu_millis: profile.resources.elastic_cpu_millis,
            max_executors: profile.max_executors,
        });
        let demand =
            ExecutorDemand { topology: request.into(), max_cores, has_executors, profiles: profiles.collect() };
        self.enqueue(job, order, SchedulingKey { has_hold, ..SchedulingKey::new(request) }, demand);
    }

    pub fn remove(&mut self, job: JobId) {
        self.pending.remove(job);
    }

    pub fn set_has_hold(&mut self, job: JobId, has_hold: bool) {
        self.pending.update_key(job, |key| key.has_hold = has_hold);
    }

    pub fn set_prestarted_node(&mut self, job: JobId, node: Option<NodeName>) {
        match node {
            Some(node) => self.prestarted_nodes.insert(job, node),
            None => self.prestarted_nodes.remove(&job),
        };
    }

    /// Grants each application, in order, all the executors that fit. Releases the holds of those applications.
    pub fn grant_all(
        &mut self,
        holds: &mut BTreeMap<JobId, Allocation>,
        reservations: &Reservations,
        pool: &mut Pool,
    ) -> Vec<Decision> {
        let mut grants = Vec::new();
        let (mut cursor, entries) = self.pending.open_cursor_mut();
        while let Some(((_, job), key)) = cursor.next() {
            if (key.has_hold || may_grant(key, reservations, pool))
                && let Some(Entry { details: demand, .. }) = entries.get_mut(&job)
            {
                // The hold is released only now, so that no earlier application can take its capacity.
                holds.remove(&job).into_iter().for_each(|hold| pool.release(hold));
                let prestarted_node = self.prestarted_nodes.remove(&job);
                let grant = Grant { job, key, demand, prestarted_node, reservations, spread_out: self.spread_out };
                let executors = grant.allocate_executors(pool);
                if key.has_hold || !executors.is_empty() {
                    grants.push((job, executors));
                }
                cursor.keep_group();
                // If the executor went to another node, the capacity of the hold is now free for skipped groups.
                if key.has_hold {
                    cursor.resume_groups(|other| may_grant(other, reservations, pool));
                }
            }
        }
        for (job, _) in &grants {
            if let Some(Entry { order, key, details }) = self.pending.remove(*job) {
                self.enqueue(*job, order, SchedulingKey { has_hold: false, ..SchedulingKey::clone(&key) }, details);
            }
        }
        grants.into_iter().map(|(job, executors)| Decision::ExecutorsGranted { job, executors }).collect()
    }

    /// Allocates what [`Self::grant_all`] would for `job` if it served no other job first. The queue is unchanged.
    pub fn try_grant(
        &self,
        job: JobId,
        entry: &Entry<ExecutorDemand>,
        reservations: &Reservations,
        pool: &mut Pool,
    ) -> Vec<(u32, Allocation)> {
        let (demand, prestarted_node) = (&mut entry.details.clone(), self.prestarted_nodes.get(&job).cloned());
        let grant = Grant { job, key: &entry.key, demand, prestarted_node, reservations, spread_out: self.spread_out };
        grant.allocate_executors(pool)
    }

    /// Queues the unsatisfied profiles of `demand`, or removes the job if there are none.
    fn enqueue(&mut self, job: JobId, order: OrderKey, key: SchedulingKey, mut demand: ExecutorDemand) {
        demand.profiles.retain(|profile| !profile.is_satisfied(demand.max_cores));
        if demand.profiles.is_empty() {
            return self.remove(job);
        }
        let executors = demand.profiles.iter().map(|profile| profile.requirements).collect();
        self.pending.insert(job, order, SchedulingKey { executors, is_starved: !demand.has_executors, ..key }, demand);
    }
}

/// Whether a request with this `key` gets an executor, unless inter-pod rules or the limit on preemption prevent it.
fn may_grant(key: &SchedulingKey, reservations: &Reservations, pool: &Pool) -> bool {
    let is_allowed = |node: &Node| key.allows_node(node) && (key.is_starved || reservations.is_unreserved(node, None));
    let get_quota = || match key.is_starved {
        true => pool.get_unused_quota(&key.namespace),
        false => reservations.get_unreserved_quota(&key.namespace, None, pool),
    };
    key.executors.iter().filter_map(|id| pool.get_requirements(*id)).any(|pod| {
        // In a full pool most sets are empty, and creating an iterator would read each one's heap storage.
        !pod.feasible_nodes(CapacityKind::Free).is_empty()
            && pool.list_feasible_nodes(pod, CapacityKind::Free).any(is_allowed)
            && pod.size.fits_quota(&get_quota())
    })
}

#[derive(Clone, Copy, PartialEq)]
enum GrantScope {
    /// All the executors that fit on unreserved nodes and in unreserved quota.
    Unreserved,
    /// One executor of the smallest size, regardless of reservations.
    FirstExecutor,
}

/// The allocation of executors to one application.
struct Grant<'a> {
    job: JobId,
    key: &'a SchedulingKey,
    demand: &'a mut ExecutorDemand,
    prestarted_node: Option<NodeName>,
    reservations: &'a Reservations,
    spread_out: bool,
}

impl Grant<'_> {
    /// Returns each executor with its profile's ID, and subtracts it from the demand.
    fn allocate_executors(mut self, pool: &mut Pool) -> Vec<(u32, Allocation)> {
        let mut executors = Vec::new();
        for index in 0..self.demand.profiles.len() {
            // Without an executor, a running driver could never finish and free the capacity that a reservation needs.
            for scope in [GrantScope::Unreserved, GrantScope::FirstExecutor] {
                for kind in [CapacityKind::Preferred, CapacityKind::Free] {
                    if scope == GrantScope::Unreserved || !self.demand.has_executors {
                        self.allocate_profile(index, scope, kind, pool, &mut executors);
                    }
                }
            }
        }
        executors
    }

    fn allocate_profile(
        &mut self,
        index: usize,
        scope: GrantScope,
        kind: CapacityKind,
        pool: &mut Pool,
        executors: &mut Vec<(u32, Allocation)>,
    ) {
        let (profile, prestarted_node) = (self.demand.profiles[index], self.prestarted_node.take());
        let planned = self.plan_executors(profile, scope, kind, prestarted_node, pool);
        for (node, count, size) in planned.unwrap_or_default() {
            self.demand.max_cores -= count * size.cores;
            self.demand.profiles[index].max_executors -= count;
            self.demand.has_executors = true;
            let (namespace, topology) = (self.key.namespace.clone(), self.demand.topology.executor.clone());
            let info =
                PodAllocation { owner: self.job, role: AllocationRole::Executor, namespace, node, size, topology };
            executors.extend(pool.allocate_many(&info, count).into_iter().map(|allocation| (profile.id, allocation)));
        }
    }

    /// Runs Spark's core assignment for one profile. Returns each chosen node with its executors' count and size.
    ///
    /// `CapacityKind::Free` is used after `CapacityKind::Preferred`, so it is skipped if it adds no nodes.
    fn plan_executors(
        &self,
        profile: ProfileDemand,
        scope: GrantScope,
        kind: CapacityKind,
        prestarted_node: Option<NodeName>,
        pool: &Pool,
    ) -> Option<Vec<(NodeName, i64, Resources)>> {
        let (namespace, topology) = (&self.key.namespace, &self.demand.topology.executor);
        let pod = pool.get_requirements(profile.requirements)?;
        if profile.is_satisfied(self.demand.max_cores) || (kind == CapacityKind::Free && !pod.has_fallback_nodes()) {
            return None;
        }
        let executor = ExecutorResources { pod: pod.size.clone(), elastic_cpu_millis: profile.elastic_cpu_millis };
        let (max_cores, quota) = match scope {
            GrantScope::Unreserved => {
                (self.demand.max_cores, self.reservations.get_unreserved_quota(namespace, None, pool))
            }
            GrantScope::FirstExecutor => (pod.size.cores, pool.get_unused_quota(namespace)),
        };
        let filter = pool.build_filter(topology, pod);
        // Without a filter, each candidate gets at least one executor, so more candidates than executors are useless.
        let max_executors = profile.max_executors;
        let node_limit =
            (max_cores / pod.size.cores.max(1)).min(max_executors).min(pod.size.count_fitting_quota(&quota));
        let node_limit = usize::try_from(node_limit).ok().filter(|_| filter.is_none()).unwrap_or(usize::MAX);
        // An unbounded application would otherwise preempt every foreign pod of lower priority in the cluster.
        let may_preempt = profile.is_bounded(self.demand.max_cores) || scope == GrantScope::FirstExecutor;
        let usable_kind = if may_preempt { kind } else { CapacityKind::Preferred };

        // The prestarted executor counts as the first grant. Its node is last if `spread_out`, and first otherwise.
        let prestarted = prestarted_node.and_then(|name| pool.get_schedulable_node(&name));
        let prestarted = prestarted.filter(|node| pod.feasible_nodes(kind).contains(node.index));
        let others =
            pool.list_ranked_nodes(pod, kind).filter(|node| prestarted.is_none_or(|it| it.index != node.index));
        let (first, last) = if self.spread_out { (None, prestarted) } else { (prestarted, None) };
        let (nodes, free): (Vec<&Node>, _) = (first.into_iter().chain(others).chain(last))
            .filter(|node| self.key.allows_node(node))
            .filter(|node| scope == GrantScope::FirstExecutor || self.reservations.is_unreserved(node, None))
            .filter_map(|node| Some((node, pod.get_usable_resources(node, usable_kind)?.into_owned())))
            .filter(|(_, free)| pod.size.fits_in(free))
            .take(node_limit)
            .unzip();

        let demand = CoreDemand { executor: &executor, max_cores, max_executors, quota };
        let assigned_cores = match filter {
            None => assign_cores(free, demand, self.spread_out),
            Some(mut filter) => assign_cores_filtered(free, demand, self.spread_out, |index| {
                let is_allowed = filter.allows_node(nodes[index]);
                if is_allowed {
                    filter.add_pod(topology, nodes[index], pool);
                }
                is_allowed
            }),
        };
        let planned = nodes.iter().zip(assigned_cores).filter_map(|(node, cores)| {
            let (count, size) = executor.split_cores(cores);
            (count > 0).then(|| (node.name.clone(), count, size))
        });
        Some(planned.collect())
    }
}
