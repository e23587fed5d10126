//! What a job requests from the scheduler: its driver, a hold for its first executor, and further executors.

use spark_standalone_api::Millis;
use spark_standalone_api::stored::Profile;
use spark_standalone_scheduler::{
    AdmissionRequest, ExecutorRequest, JobRequest, OrderKey, PodRequest, ProfileRequest, seconds_to_millis,
};

use super::Job;
use super::timers::Timer;
use crate::context::Context;
use crate::settings::Settings;

/// What one resource profile may still be granted.
pub(super) struct ExecutorDemand<'a> {
    pub profile: &'a Profile,
    /// The remainder of the core cap, which all profiles share.
    cores: i64,
    executor_count: i64,
}

impl Job {
    /// Returns `None` if the job is deleted or has no run.
    pub fn build_request(&self, cx: &Context) -> Option<JobRequest<'_>> {
        let (spec, run) = (self.spec()?, self.run_spec()?);
        Some(JobRequest {
            namespace: &spec.namespace,
            avoided_nodes: self.backoff.avoided_nodes().cloned().collect(),
            driver_topology: &run.driver_topology,
            executor_topology: &run.executor_topology,
            has_driver: self.has_driver(),
            admission: self.build_admission_request(cx),
            executors: self.build_executor_request(&cx.settings),
        })
    }

    /// The time from which later jobs may no longer overtake this one.
    pub(super) fn get_overdue_time(&self, settings: &Settings) -> Millis {
        let waiting_since = self.first_executor.starved_since().unwrap_or(self.checkpoint.not_before);
        waiting_since.saturating_add(seconds_to_millis(settings.overtake_seconds))
    }

    /// The profiles that may be granted more executors, in ascending order of ID.
    pub(super) fn list_executor_demands(&self, settings: &Settings) -> impl Iterator<Item = ExecutorDemand<'_>> {
        let can_start = self.run.is_some() && self.connection.is_connected() && !self.backoff.is_paused();
        let profiles = self.checkpoint.application.iter().filter(move |_| can_start).flat_map(|it| &it.profiles);
        let granted_cores: i64 = self.pods.active_executors().map(|(_, pod)| pod.size().cores).sum();
        let cores = self.get_core_cap(settings) - granted_cores;
        profiles.filter_map(move |profile| {
            let limit = self.executor_limits().get_executor_limit(profile);
            let granted_count = self.pods.active_executors().filter(|(_, pod)| pod.profile_id() == profile.id).count();
            let executor_count = limit - granted_count as i64;
            let can_grow = executor_count > 0 && cores >= profile.resources.pod.cores;
            can_grow.then_some(ExecutorDemand { profile, cores, executor_count })
        })
    }

    pub(super) fn get_core_cap(&self, settings: &Settings) -> i64 {
        let registered = self.checkpoint.application.as_ref().and_then(|application| application.max_cores);
        self.executor_limits().get_core_limit(registered, settings.default_cores)
    }

    /// Capacity is held for a driver pod that has just started, and again for an overdue application without executors.
    pub(super) fn needs_hold(&self, cx: &Context) -> bool {
        let is_starved = self.first_executor.starved_since().is_some() && self.is_expired(Timer::Overdue, cx);
        let is_new = !self.is_client() && !self.first_executor.was_granted() && !self.is_expired(Timer::Hold, cx);
        self.is_served() && (is_new || is_starved) && self.build_first_executor_request(&cx.settings).is_some()
    }

    pub(super) fn reconcile_hold(&mut self, cx: &mut Context) {
        if self.has_executors() {
            self.first_executor.record_grant();
        } else {
            let is_starved = self.list_executor_demands(&cx.settings).next().is_some();
            self.first_executor.set_starved(is_starved, cx.now);
        }
        if cx.scheduler.get_hold(self.id).is_some() {
            let executor = self.build_first_executor_request(&cx.settings).filter(|_| self.needs_hold(cx));
            cx.scheduler.retain_hold(self.id, executor);
        }
    }

    fn build_admission_request(&self, cx: &Context) -> Option<AdmissionRequest<'_>> {
        let run = self.run_spec().filter(|_| !self.backoff.is_paused())?;
        let lacks_driver = self.checkpoint.attempt.is_none() && !self.is_client() && !self.checkpoint.suspended;
        let is_queued = lacks_driver && self.is_expired(Timer::RelaunchBackoff, cx);
        let lacks_hold = || self.pods.prestarted_executor().is_none() && self.needs_hold(cx);
        (is_queued || lacks_hold()).then(|| AdmissionRequest {
            order: OrderKey(self.checkpoint.driver_id.0),
            overdue_at: self.get_overdue_time(&cx.settings),
            driver: is_queued.then_some(PodRequest { size: &run.driver, constraints: &run.driver_constraints }),
            executor: self.build_first_executor_request(&cx.settings),
        })
    }

    fn build_executor_request(&self, settings: &Settings) -> Option<ExecutorRequest<'_>> {
        let mut demands = self.list_executor_demands(settings).peekable();
        let to_request = |ExecutorDemand { profile, executor_count, .. }| ProfileRequest {
            id: profile.id,
            resources: &profile.resources,
            max_executors: executor_count,
        };
        Some(ExecutorRequest {
            order: OrderKey(self.checkpoint.last_application?.0),
            max_cores: demands.peek()?.cores,
            has_executors: self.has_executors(),
            constraints: &self.run_spec()?.executor_constraints,
            profiles: demands.map(to_request).collect(),
        })
    }

    /// Returns `None` if the driver uses another master, or the job is to have no executors.
    fn build_first_executor_request(&self, settings: &Settings) -> Option<PodRequest<'_>> {
        let requested = self.list_executor_demands(settings).next().map(|demand| demand.profile);
        let run = self.run_spec().filter(|_| requested.is_some() || self.executor_limits().instances != Some(0))?;
        let registered = requested.or(self.checkpoint.profile(0)).map(|profile| &profile.resources);
        let resources = registered.or(run.executor.as_ref())?;
        Some(PodRequest { size: &resources.pod, constraints: &run.executor_constraints })
    }
}
