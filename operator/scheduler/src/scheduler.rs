//! The crate's entry point, which connects the pool and the two queues.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use spark_standalone_api::{Millis, Resources};

use crate::admission::{Admission, AdmissionQueue};
use crate::allocation::{Allocation, AllocationRole, Decision, PodAllocation};
use crate::autoscaling::{Projection, UnschedulablePod};
use crate::capacity::{NodeLoss, NodeView, Quota};
use crate::cluster::ClusterEvent;
use crate::diagnosis::Diagnosis;
use crate::executors::ExecutorQueue;
use crate::ids::{JobId, NodeName};
use crate::pending::{PendingKind, PendingStatus};
use crate::placement::GroupTopology;
use crate::pool::{Node, Pool, RequirementsId};
use crate::request::{JobRequest, PodRequest};
use crate::settings::PlacementSettings;

#[derive(Debug)]
pub struct Scheduler {
    pool: Pool,
    admissions: AdmissionQueue,
    executors: ExecutorQueue,
    /// The capacity that is allocated for each job's first executor until the job requests executors.
    holds: BTreeMap<JobId, Allocation>,
    /// The inputs of the last pass. Another pass over the same inputs would change nothing.
    last_pass_inputs: Option<([u64; 3], usize)>,
}

/// The result of [`Scheduler::evaluate`].
#[derive(Clone, Debug, PartialEq)]
pub enum Evaluation {
    /// What would be allocated: the driver and its hold, or at least one executor.
    Fits(Vec<PodAllocation>),
    Pending(PendingKind),
}

/// What a job is pending for, without the figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PendingSummary {
    pub kind: PendingKind,
    pods: [Option<RequirementsId>; 2],
}

impl PendingSummary {
    /// Whether both summaries concern pods of the same sizes and constraints.
    pub fn has_same_pods(&self, other: &Self) -> bool {
        self.pods == other.pods
    }
}

/// Nodes and quotas.
impl Scheduler {
    /// `seed` determines the order in which drivers try nodes under `spreadOutDrivers`.
    pub fn new(settings: &PlacementSettings, seed: u64) -> Self {
        Self {
            pool: Pool::new(settings.worker_selection_policy),
            admissions: AdmissionQueue::new(settings, seed),
            executors: ExecutorQueue::new(settings.spread_out_apps),
            holds: BTreeMap::new(),
            last_pass_inputs: None,
        }
    }

    pub fn set_node(&mut self, name: &NodeName, view: NodeView, now: Millis) {
        self.pool.set_node(name, view, now);
    }

    /// `None` removes the quota of `namespace`.
    pub fn set_quota(&mut self, namespace: Arc<str>, quota: Option<Quota>) {
        self.pool.set_quota(namespace, quota);
    }

    /// Returns whether the requirements of any pod changed, in which case holds may have become unusable.
    pub fn apply_cluster_event(&mut self, event: ClusterEvent) -> bool {
        self.pool.apply_cluster_event(event)
    }

    pub fn record_heartbeat(&mut self, name: &str, now: Millis) {
        self.pool.record_heartbeat(name, now);
    }

    /// Marks the nodes that have been unreachable for `timeout` as lost, and returns each of them once.
    pub fn expire_nodes(&mut self, timeout: Millis, now: Millis) -> Vec<NodeName> {
        self.pool.expire_nodes(timeout, now)
    }

    /// The earliest time at which [`Self::expire_nodes`] returns a node.
    pub fn next_node_timeout(&self, timeout: Millis) -> Option<Millis> {
        self.pool.next_node_timeout(timeout)
    }

    /// An unknown node counts as deleted.
    pub fn get_node_loss(&self, name: &str) -> Option<NodeLoss> {
        self.pool.get_node(name).map_or(Some(NodeLoss::Deleted), Node::loss)
    }

    pub fn is_schedulable(&self, name: &str) -> bool {
        self.pool.get_schedulable_node(name).is_some()
    }

    /// In ascending order of name.
    pub fn list_nodes(&self) -> impl Iterator<Item = &Node> {
        self.pool.get_nodes(self.pool.list_indices_by_name())
    }

    /// The nodes that have an allocation for a driver or an executor. A hold has no pod, and does not count.
    pub fn list_nodes_in_use(&self) -> BTreeSet<NodeName> {
        let is_in_use = |node: &&Node| node.allocations.iter().any(|it| it.role != AllocationRole::Hold);
        self.list_nodes().filter(is_in_use).map(|node| node.name.clone()).collect()
    }
}

/// Allocations and holds.
impl Scheduler {
    /// Accounts for a pod that already exists, whether or not it fits.
    pub fn allocate(&mut self, info: PodAllocation) -> Allocation {
        self.pool.allocate(info)
    }

    pub fn release(&mut self, allocation: Option<Allocation>) {
        if let Some(allocation) = allocation {
            self.pool.release(allocation);
        }
    }

    /// The allocations on node `name`, holds included.
    pub fn list_allocations(&self, name: &str) -> impl Iterator<Item = &Arc<PodAllocation>> {
        self.pool.get_node(name).into_iter().flat_map(|node| &node.allocations)
    }

    pub fn get_hold(&self, job: JobId) -> Option<&PodAllocation> {
        self.holds.get(&job).map(|hold| &**hold)
    }

    pub fn list_hold_owners(&self) -> impl Iterator<Item = JobId> {
        self.holds.keys().copied()
    }

    /// Converts the job's hold into the allocation of an executor, which the caller then owns.
    pub fn take_hold(&mut self, job: JobId) -> Option<Allocation> {
        self.remove_hold(job).map(|hold| self.pool.change_role(hold, AllocationRole::Executor))
    }

    /// Releases the job's hold, unless it has the size of `executor` and is on a node that `executor` matches.
    pub fn retain_hold(&mut self, job: JobId, executor: Option<PodRequest<'_>>) {
        let Some(hold) = self.holds.get(&job) else { return };
        let id = executor.map(|pod| self.pool.index_requirements(pod));
        let target = id.and_then(|id| self.pool.get_requirements(id)).zip(self.pool.get_schedulable_node(&hold.node));
        if !target.is_some_and(|(pod, node)| pod.size == hold.size && pod.matching_nodes().contains(node.index)) {
            let hold = self.remove_hold(job);
            self.release(hold);
        }
    }

    fn remove_hold(&mut self, job: JobId) -> Option<Allocation> {
        self.holds.remove(&job).inspect(|_| self.executors.set_has_hold(job, false))
    }
}

/// Requests and decisions.
impl Scheduler {
    /// Replaces the request of `job`. `None` withdraws it. Neither releases an allocation or a hold.
    pub fn set_request(&mut self, job: JobId, request: Option<JobRequest<'_>>, now: Millis) {
        self.admissions.set_has_driver(job, request.as_ref().is_some_and(|request| request.has_driver));
        let Some(request) = request else {
            self.admissions.remove(job);
            self.executors.remove(job);
            return;
        };
        self.pool.index_selectors(request.driver_topology);
        self.pool.index_selectors(request.executor_topology);
        let has_hold = self.holds.contains_key(&job);
        match request.admission.filter(|admission| admission.driver.is_some() || !has_hold) {
            Some(admission) => self.admissions.insert(job, &request, admission, &mut self.pool, now),
            None => self.admissions.remove(job),
        }
        match &request.executors {
            Some(executors) => self.executors.insert(job, &request, executors, has_hold, &mut self.pool),
            None => self.executors.remove(job),
        }
    }

    /// Makes the job's next core assignment continue as if its first grant had been on `node`. `None` cancels that.
    pub fn set_prestarted_node(&mut self, job: JobId, node: Option<NodeName>) {
        self.executors.set_prestarted_node(job, node);
    }

    /// Allocates everything that fits. Each grant is subtracted from its request, so it is not granted again.
    pub fn schedule(&mut self, now: Millis) -> Vec<Decision> {
        let (admissions, executors) = (self.admissions.pending(), self.executors.pending());
        let revisions = [self.pool.revision(), admissions.revision(), executors.revision()];
        let inputs = Some((revisions, self.admissions.remaining_driver_count()));
        let is_unchanged = std::mem::replace(&mut self.last_pass_inputs, inputs) == inputs;
        if is_unchanged && !self.admissions.reservations().has_expired(now) {
            return Vec::new();
        }
        let in_use_count = admissions.requirements_count() + executors.requirements_count();
        self.pool.evict_requirements(admissions.list_requirements().chain(executors.list_requirements()), in_use_count);

        let mut decisions = Vec::new();
        for Admission { job, driver, hold } in self.admissions.admit_all(&mut self.pool, now) {
            if let Some(hold) = hold {
                let replaced = self.holds.insert(job, hold);
                self.release(replaced);
                self.executors.set_has_hold(job, true);
            }
            decisions.push(Decision::Admitted { job, driver });
        }
        decisions.extend(self.executors.grant_all(&mut self.holds, self.admissions.reservations(), &mut self.pool));
        decisions
    }

    /// Computes what `job` would get if `released` were released and no other job took the capacity first.
    ///
    /// It evaluates the job's executor request, or else its admission request, and returns `None` if it has neither.
    /// Quotas, `maxDrivers`, inter-pod rules and the reservations of the last pass apply as they do in a pass.
    /// `released` has pointers from [`Self::list_allocations`] or [`Allocation::info`]. Stale ones are ignored.
    ///
    /// The scheduler's state is the same afterwards. The cost does not depend on the number of pending requests.
    pub fn evaluate(&mut self, job: JobId, released: &[Arc<PodAllocation>]) -> Option<Evaluation> {
        let Self { pool, admissions, executors, holds, .. } = self;
        let roll_back = |allocations: Vec<Allocation>, pool: &mut Pool| {
            let planned = allocations.iter().map(|allocation| PodAllocation::clone(allocation)).collect();
            allocations.into_iter().for_each(|allocation| pool.release(allocation));
            Evaluation::Fits(planned)
        };
        if let Some(entry) = executors.pending().get(job) {
            let released = released.iter().chain(holds.get(&job).map(Allocation::info));
            return Some(pool.dry_run(released, entry.key.list_requirements().collect(), |pool| {
                let granted = executors.try_grant(job, entry, admissions.reservations(), pool);
                if granted.is_empty() {
                    return Evaluation::Pending(
                        admissions.diagnose(&entry.key, None, pool).find_kind(&entry.details.topology),
                    );
                }
                roll_back(granted.into_iter().map(|(_, allocation)| allocation).collect(), pool)
            }));
        }
        let entry = admissions.pending().get(job)?;
        Some(pool.dry_run(released.iter(), entry.key.list_requirements().collect(), |pool| {
            match admissions.try_admit(job, entry, pool) {
                Ok(Admission { driver, hold, .. }) => roll_back(driver.into_iter().chain(hold).collect(), pool),
                Err(kind) => Evaluation::Pending(kind),
            }
        }))
    }
}

/// Pending requests, as of the last pass.
impl Scheduler {
    /// The number of admission requests plus the number of executor requests.
    pub fn pending_count(&self) -> usize {
        self.admissions.pending().len() + self.executors.pending().len()
    }

    /// The jobs that have an admission request, in the order in which they are served.
    pub fn list_admission_queue(&self) -> impl Iterator<Item = JobId> {
        self.admissions.pending().list_jobs()
    }

    /// `None` if the job has no request, or only an unbounded executor request and at least one executor.
    pub fn get_pending_summary(&self, job: JobId) -> Option<PendingSummary> {
        let (diagnosis, topology) = self.diagnose_job(job)?;
        let pods = [diagnosis.key.driver, diagnosis.key.executors.first().copied()];
        Some(PendingSummary { kind: diagnosis.find_kind(topology), pods })
    }

    pub fn get_pending_kind(&self, job: JobId) -> Option<PendingKind> {
        self.get_pending_summary(job).map(|summary| summary.kind)
    }

    /// Includes the figures, which may take a scan of the matching nodes.
    pub fn get_pending_status(&self, job: JobId) -> Option<PendingStatus> {
        let (diagnosis, topology) = self.diagnose_job(job)?;
        diagnosis.build_status(diagnosis.find_kind(topology), topology)
    }

    /// Up to `pod_limit` pods that would run on additional Workers, in queue order.
    ///
    /// A queued job counts with its driver and its first executor, and with its other executors once it has registered.
    /// `fits_new_node` returns whether a new Worker might have the capacity for a pod of the given size.
    pub fn list_unschedulable_pods(
        &self,
        pod_limit: usize,
        fits_new_node: impl Fn(&Resources) -> bool,
    ) -> Vec<UnschedulablePod> {
        let (admissions, executors) = (self.admissions.pending(), self.executors.pending());
        let mut projection =
            Projection::new(&self.pool, pod_limit, self.admissions.remaining_driver_count(), fits_new_node);
        let needs_node = |job| self.get_pending_kind(job).is_some_and(|kind| !kind.is_limit());
        for job in admissions.list_jobs() {
            if projection.is_full() {
                break;
            }
            if let Some(entry) = admissions.get(job).filter(|_| executors.get(job).is_none() && needs_node(job)) {
                projection.add_admission(&entry.key, &entry.details);
            }
        }
        for entry in executors.list_jobs().filter(|job| needs_node(*job)).filter_map(|job| executors.get(job)) {
            if projection.is_full() {
                break;
            }
            projection.add_executors(entry);
        }
        projection.into_pods()
    }

    fn diagnose_job(&self, job: JobId) -> Option<(Diagnosis<'_>, &GroupTopology)> {
        if let Some(entry) = self.executors.pending().get(job) {
            // An unbounded request is never satisfied, so it counts as pending only until the first executor.
            let is_pending =
                entry.key.is_starved || entry.details.profiles.first()?.is_bounded(entry.details.max_cores);
            return is_pending
                .then(|| (self.admissions.diagnose(&entry.key, None, &self.pool), &entry.details.topology));
        }
        let entry = self.admissions.pending().get(job)?;
        Some((self.admissions.diagnose(&entry.key, Some((entry.order, job)), &self.pool), &entry.details))
    }
}
