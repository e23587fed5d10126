//! Routes events to the scheduler and the jobs, and runs reconciliation, scheduling and action emission in that order.

mod drivers;
mod objects;
mod overview;
mod periodic;
mod pods;
mod recovery;
mod requests;

use std::collections::BTreeSet;

use objects::ObjectIndex;
use pods::PodIndex;
use recovery::Recovery;
use requests::PendingRequests;
pub use requests::{AttemptPod, ClientQuery};
use spark_standalone_api::Millis;
use spark_standalone_api::stored::Checkpoint;
use spark_standalone_scheduler::{JobId, NodeName, NodeView, Scheduler};

use crate::action::Action;
use crate::context::Context;
use crate::event::Event;
use crate::job::{Job, Jobs};
use crate::priority_queue::IndexedPriorityQueue;
use crate::scheduling;
use crate::settings::Settings;
use crate::spec::JobSpec;

/// All pending jobs together refresh their status at most once in this time.
const REFRESH_SPACING: Millis = 20;
const MIN_REFRESH_INTERVAL: Millis = 1_000;

#[derive(Debug)]
pub struct Controller {
    cx: Context,
    jobs: Jobs,
    recovery: Recovery,
    objects: ObjectIndex,
    pods: PodIndex,
    requests: PendingRequests,
    /// Whether another leader has written a checkpoint, which makes this controller's state obsolete.
    is_superseded: bool,

    /// The jobs to reconcile at the next poll.
    dirty: BTreeSet<JobId>,
    has_capacity_changed: bool,
    /// Each job's next timer.
    deadlines: IndexedPriorityQueue,
    /// The pending jobs by the time of their last refresh. They refresh their reason in round-robin order.
    refresh_queue: IndexedPriorityQueue,
    last_refresh_time: Millis,
    /// The jobs that have a `fencing_node`. Its health matters to them even if they have no allocation there.
    fencing_jobs: BTreeSet<JobId>,
    /// The finished jobs that count towards `retainedJobs`, by finish time.
    retained_jobs: IndexedPriorityQueue,
    /// The jobs whose Secret has yet to be checked in the current round.
    unchecked_secrets: Vec<JobId>,
}

impl Controller {
    /// Begins recovery: the caller starts the watches of all objects except pods, and then follows the actions.
    ///
    /// `leader_epoch` must differ from that of every other leader. It also seeds the shuffling of Workers.
    pub fn new(settings: Settings, leader_epoch: i64, now: Millis) -> Self {
        Self {
            cx: Context::new(settings, leader_epoch, now),
            jobs: Jobs::new(),
            recovery: Recovery::default(),
            objects: ObjectIndex::default(),
            pods: PodIndex::default(),
            requests: PendingRequests::default(),
            is_superseded: false,
            dirty: BTreeSet::new(),
            has_capacity_changed: false,
            deadlines: IndexedPriorityQueue::default(),
            refresh_queue: IndexedPriorityQueue::default(),
            last_refresh_time: now,
            fencing_jobs: BTreeSet::new(),
            retained_jobs: IndexedPriorityQueue::default(),
            unchecked_secrets: Vec::new(),
        }
    }

    /// `now` must never decrease, here or in any other method.
    pub fn handle_event(&mut self, event: Event, now: Millis) {
        self.cx.now = now;
        let Some(event) = self.defer_until_listed(event) else { return };
        match event {
            Event::NodeUpdated(name, view) => self.update_node(&name, view),
            Event::NodeHeartbeat(name) => self.cx.scheduler.record_heartbeat(&name, now),
            Event::QuotaUpdated(namespace, quota) => {
                self.cx.scheduler.set_quota(namespace, quota);
                self.has_capacity_changed = true;
            }
            Event::Cluster(event) => {
                // A hold may be on a node that the job's volume excludes now that it is bound.
                if self.cx.scheduler.apply_cluster_event(event) {
                    self.dirty.extend(self.cx.scheduler.list_hold_owners());
                }
                self.has_capacity_changed = true;
            }

            Event::JobUpdated(object) => self.on_job_updated(*object),
            Event::JobUndecodable { job_id, uid } => self.on_job_undecodable(job_id, &uid),
            Event::CompanionUpdated(companion) => self.on_companion_updated(companion),
            Event::ObjectDeleted(uid) => self.on_object_deleted(&uid),
            Event::JobsListed => self.on_jobs_listed(),
            Event::StatusSaved(job_id) => self.update_job(job_id, |job, _| job.confirm_status_saved()),
            Event::StatusConflict => self.is_superseded = true,
            Event::SecretUnavailable(job_id, error) => self.on_secret_unavailable(job_id, error),

            Event::PodUpdated(key, view) => self.on_pod_updated(key, view),
            Event::PodDeleted(uid) => self.on_pod_deleted(&uid),
            Event::PodUndecodable(job_id) => self.on_pod_undecodable(job_id),
            Event::PodsListed => self.on_pods_listed(),
            Event::PodCreated(key, view) => self.on_pod_created(key, *view),
            Event::PodCreateFailed(key, error) => {
                self.update_job(key.job, |job, _| job.record_pod_create_failure(key.role, error));
            }
            Event::PodNotFound(uid) => self.on_pod_not_found(&uid),
            Event::LogFetched { pod_uid, log } => {
                self.update_pod(&pod_uid, |job, role, cx| job.record_pod_log(role, &pod_uid, log.as_deref(), cx));
            }
            Event::WarningFetched { pod_uid, warning } => {
                self.update_pod(&pod_uid, |job, role, _| job.record_pod_warning(role, &pod_uid, warning));
            }

            Event::DriverStopped { job_id, sequence, pod_uid } => {
                self.update_job(job_id, |job, _| job.set_exit_reported(sequence, &pod_uid, true));
            }
            Event::ArchiveMissed { job_id, sequence, pod_uid, miss } => {
                self.on_archive_missed(&AttemptPod { job_id, sequence, pod_uid }, miss);
            }
            Event::Application(job_id, application_id, event) => {
                if self.get_checkpoint(job_id).and_then(|it| Some(it.application.as_ref()?.id)) == Some(application_id)
                {
                    self.update_job(job_id, |job, _| job.handle_application_event(event, now));
                }
            }
        }
    }

    /// Decides what follows from the input so far and from the time, and returns all pending actions.
    pub fn poll(&mut self, now: Millis) -> Vec<Action> {
        self.cx.now = now;
        if !self.is_recovering() && !self.is_superseded {
            self.reconcile();
            if self.reply_to_requests() {
                // Permitting a driver to start changes a checkpoint, and so does superseding a client.
                self.reconcile();
            }
            self.acknowledge_durable_requests();
        }
        self.take_actions()
    }

    /// Returns the actions that the input so far has caused directly, such as reads, without reconciling any job.
    pub fn take_actions(&mut self) -> Vec<Action> {
        let actions = std::mem::take(&mut self.cx.actions);
        if self.is_superseded { vec![Action::Rebuild] } else { actions }
    }

    /// When to poll again if no input comes first.
    pub fn next_deadline(&self) -> Option<Millis> {
        let job_deadlines = self.deadlines.iter().next().into_iter().chain(self.get_next_refresh());
        let deadline = job_deadlines
            .map(|(time, _)| time)
            .chain(self.cx.scheduler.next_node_timeout(self.cx.get_node_timeout()))
            .min();
        deadline.filter(|_| !self.is_recovering() && !self.is_superseded)
    }

    pub fn settings(&self) -> &Settings {
        &self.cx.settings
    }

    pub fn scheduler(&self) -> &Scheduler {
        &self.cx.scheduler
    }

    /// Returns `None` for a job that is unknown, deleted, or still deferred by recovery.
    pub fn get_spec(&self, job_id: JobId) -> Option<&JobSpec> {
        self.jobs.get(&job_id)?.spec()
    }

    /// The job's checkpoint as decided so far, which may not be durable yet.
    pub fn get_checkpoint(&self, job_id: JobId) -> Option<&Checkpoint> {
        Some(self.get_job(job_id)?.checkpoint())
    }

    /// Returns the job unless it is deleted.
    fn get_job(&self, job_id: JobId) -> Option<&Job> {
        self.jobs.get(&job_id).map(Box::as_ref).filter(|job| job.spec().is_some())
    }

    /// Applies `update` to the job, deleted or not, and marks it dirty. Returns the default if there is no such job.
    fn update_job<T: Default>(&mut self, job_id: JobId, update: impl FnOnce(&mut Job, &mut Context) -> T) -> T {
        self.jobs.get_mut(&job_id).map_or_default(|job| {
            self.dirty.insert(job_id);
            update(job, &mut self.cx)
        })
    }

    fn reconcile(&mut self) {
        let now = self.cx.now;
        for node in self.cx.scheduler.expire_nodes(self.cx.get_node_timeout(), now) {
            self.mark_node_jobs_dirty(&node);
        }
        self.dirty.extend(self.deadlines.iter().take_while(|(time, _)| *time <= now).map(|(_, job_id)| job_id));
        let refreshed_job = self.get_next_refresh().filter(|(time, _)| *time <= now).map(|(_, job_id)| job_id);
        if let Some(job_id) = refreshed_job {
            self.last_refresh_time = now;
            self.refresh_queue.set(job_id, Some(now));
            self.dirty.insert(job_id);
        }

        let mut dirty = std::mem::take(&mut self.dirty);
        for job_id in &dirty {
            if let Some(job) = self.jobs.get_mut(job_id) {
                job.reconcile(&mut self.cx);
                scheduling::submit_request(job, &mut self.cx);
            }
        }
        if std::mem::take(&mut self.has_capacity_changed) || !dirty.is_empty() {
            dirty.extend(scheduling::run_pass(&mut self.jobs, &mut self.cx));
        }
        let pending_count = self.cx.scheduler.pending_count() as Millis;
        self.cx.refresh_interval = (pending_count * REFRESH_SPACING).max(MIN_REFRESH_INTERVAL);
        for job_id in dirty {
            self.emit_job_actions(job_id, refreshed_job == Some(job_id));
            self.requests.wake(job_id);
        }
        self.delete_excess_finished_jobs();
    }

    /// Emits the job's actions, and updates its entries in the indexes.
    fn emit_job_actions(&mut self, job_id: JobId, is_refresh_due: bool) {
        let Some(job) = self.jobs.get_mut(&job_id) else { return };
        scheduling::submit_request(job, &mut self.cx);
        scheduling::refresh_pending(job, is_refresh_due, &self.cx);
        job.emit_actions(&mut self.cx);

        if job.pending().is_some() != self.refresh_queue.contains(job_id) {
            self.refresh_queue.set(job_id, job.pending().map(|_| self.cx.now));
        }
        if job.fencing_node().is_some() && !job.can_be_dropped() {
            self.fencing_jobs.insert(job_id);
        } else {
            self.fencing_jobs.remove(&job_id);
        }
        let has_bounded_retention = job.spec().is_some_and(|spec| spec.has_bounded_retention);
        self.retained_jobs.set(job_id, has_bounded_retention.then(|| job.get_finish_time()).flatten());
        if job.can_be_dropped() {
            self.deadlines.set(job_id, None);
            self.jobs.remove(&job_id);
        } else {
            self.deadlines.set(job_id, job.get_next_deadline(&self.cx));
        }
    }

    fn get_next_refresh(&self) -> Option<(Millis, JobId)> {
        let (last_time, job_id) = self.refresh_queue.iter().next()?;
        Some(((last_time + self.cx.refresh_interval).max(self.last_refresh_time + REFRESH_SPACING), job_id))
    }

    fn delete_excess_finished_jobs(&mut self) {
        let excess_count = self.retained_jobs.iter().len().saturating_sub(self.cx.settings.retained_jobs);
        for (_, job_id) in Vec::from_iter(self.retained_jobs.iter().take(excess_count)) {
            self.retained_jobs.set(job_id, None);
            if let Some(job) = self.jobs.get_mut(&job_id) {
                job.request_deletion(&mut self.cx);
            }
        }
    }

    fn update_node(&mut self, name: &NodeName, view: NodeView) {
        let get_state = |scheduler: &Scheduler| (scheduler.is_schedulable(name), scheduler.get_node_loss(name));
        let previous_state = get_state(&self.cx.scheduler);
        self.cx.scheduler.set_node(name, view, self.cx.now);
        self.has_capacity_changed = true;
        // During recovery every job is dirty anyway.
        if !self.is_recovering() && get_state(&self.cx.scheduler) != previous_state {
            self.mark_node_jobs_dirty(name);
        }
    }

    fn mark_node_jobs_dirty(&mut self, node: &str) {
        let is_fencing_here = |id: &&JobId| self.jobs.get(id).is_some_and(|job| job.fencing_node() == Some(node));
        self.dirty.extend(self.fencing_jobs.iter().filter(is_fencing_here));
        self.dirty.extend(self.cx.scheduler.list_allocations(node).map(|allocation| allocation.owner));
    }
}
