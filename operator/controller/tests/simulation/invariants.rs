//! The invariants. Each is checked at every change that could violate it.

use std::collections::BTreeMap;

use spark_standalone_api::Resources;
use spark_standalone_api::stored::{Checkpoint, Reason};
use spark_standalone_controller::{Action, DriverMessage, Event, FencingDecision, Phase, ResolvedRun, Role};
use spark_standalone_scheduler::{JobId, NodeName};

use crate::fixtures::HEAP_MB;
use crate::world::{Host, Process, ProcessState, StoredJob, StoredPod, World};

/// No simulated node has more cores.
const MAX_NODE_CORES: i64 = 4;

impl StoredJob {
    /// Whether the stored checkpoint has this pod as its live driver.
    fn has_live_driver(&self, sequence: u32, pod_uid: &str) -> bool {
        let checkpoint = self.checkpoint().filter(|it| self.exists && it.driver_pod_sequence == sequence);
        checkpoint.and_then(Checkpoint::live_attempt).is_some_and(|it| it.pod_uid.as_deref() == Some(pod_uid))
    }

    /// Whether the job has finished or can never be placed, and its status says so.
    fn is_in_final_state(&self) -> bool {
        let Some(status) = &self.status else { return false };
        let checkpoint = &status.checkpoint;
        let is_too_large =
            |run: &ResolvedRun| run.spec.executor.as_ref().is_some_and(|it| it.pod.cores > MAX_NODE_CORES);
        let reports_too_large =
            ["no Worker is large enough", "whole quota"].iter().any(|it| status.message.text.contains(it));
        let never_fits = reports_too_large
            && self.spec.queue_deadline_seconds.is_none()
            && self.spec.run.as_deref().ok().is_none_or(is_too_large);
        let has_finished = checkpoint.outcome.is_some() && self.spec.time_to_live_seconds.is_none();
        let is_current =
            status.generation == self.spec.generation && checkpoint.observed_kill_request == self.spec.kill_request;
        is_current && !checkpoint.may_have_driver() && (has_finished || never_fits)
    }

    fn keeps_pod_for_log(&self, pod: &StoredPod) -> bool {
        let names_pod = |checkpoint: &Checkpoint| match pod.key.role {
            Role::Driver(sequence) => checkpoint.last_attempts.iter().any(|it| it.driver_pod_sequence == sequence),
            Role::Executor(id) => checkpoint.failed_executor == Some(id),
        };
        self.exists && matches!(pod.view.phase, Phase::Ended(_)) && self.checkpoint().is_some_and(names_pod)
    }
}

impl World {
    /// Compares the allocated cores of each node after a poll with those before it, and with the pods that exist.
    pub fn check_allocations(&self, before: &BTreeMap<NodeName, i64>, after: &BTreeMap<NodeName, i64>) {
        let Some(leader) = &self.leader else { return };
        for node in &self.nodes {
            let [cores_before, cores_after] = [before, after].map(|it| it.get(&node.name).copied().unwrap_or(0));
            assert!(cores_after <= node.cores.max(cores_before), "{} is overcommitted", node.name);
            let pods = self.pods.iter().map(|pod| &pod.view).filter(|pod| pod.node == node.name);
            let managed_pods = pods.filter(|pod| leader.reported_pods.get(&pod.uid) == Some(&true));
            let live_pods = managed_pods.filter(|pod| !matches!(pod.phase, Phase::Ended(_)));
            let used_cores: i64 = live_pods.map(|pod| pod.size.cores).sum();
            assert!(used_cores <= cores_after, "a pod on {} has no allocation", node.name);
        }
        let quota_cores = leader.reported_quota.as_ref().map_or(i64::MAX, |quota| quota.available.cores);
        assert!(after.values().sum::<i64>() <= quota_cores.max(before.values().sum()), "the quota is exceeded");
    }

    pub fn check_action(&mut self, action: &Action) {
        match action {
            Action::CreateDriver { job_id, sequence, .. } => {
                let is_saved = self.get_job(*job_id).checkpoint().is_some_and(|it| it.driver_pod_sequence >= *sequence);
                assert!(is_saved, "a driver pod was created before its attempt was saved");
            }
            Action::CreateExecutor(executor) => {
                let is_new = self.get_job_mut(executor.job_id).history.executor_ids.insert(executor.executor_id);
                assert!(is_new, "executor ID {} was reused", executor.executor_id);
            }
            Action::ActivateExecutor { key, pod, application_id } => {
                let is_saved = self.get_job(key.job).history.saved_applications.contains(application_id);
                assert!(is_saved, "an executor was activated before its application was saved");
                let heap_mb = self.find_pod(&pod.uid).map(|index| self.pods[index].run.spec.prestart_heap_mb);
                assert!(heap_mb.is_none_or(|heap_mb| heap_mb == Some(HEAP_MB)), "an executor has the wrong heap");
            }
            Action::StopPod(key, pod) | Action::DeletePod(key, pod) => {
                let job = self.get_job(key.job);
                let is_live = matches!(key.role, Role::Driver(sequence) if job.has_live_driver(sequence, &pod.uid));
                assert!(!is_live, "a driver pod was removed before its termination was saved");
            }
            Action::DeleteJob(job_id) => {
                assert!(self.get_job(*job_id).spec.time_to_live_seconds.is_some(), "a job without a TTL was deleted");
            }
            Action::SendToDriver(job_id, application_id, DriverMessage::Registered) => {
                let is_saved = self.get_job(*job_id).history.saved_applications.contains(application_id);
                assert!(is_saved, "a registration was acknowledged before it was saved");
            }
            Action::SendToDriver(job_id, application_id, DriverMessage::Removed(_)) => {
                let job = self.get_job(*job_id);
                let checkpoint = job.checkpoint().filter(|it| job.exists && !(job.is_client() && it.outcome.is_some()));
                let saved_id = checkpoint.and_then(|checkpoint| Some(checkpoint.application.as_ref()?.id));
                assert!(saved_id != Some(*application_id), "a driver was told of its removal before that was saved");
            }
            _ => {}
        }
    }

    pub fn check_fencing_decision(&self, index: usize, decision: FencingDecision) {
        let Process { job_id: Some(job_id), sequence, ref uid, .. } = self.processes[index] else { return };
        let job = self.get_job(job_id);
        let is_live = job.has_live_driver(sequence, uid);
        match decision {
            FencingDecision::Run => assert!(is_live || !job.exists, "a driver may run that the checkpoint lacks"),
            FencingDecision::Stop => assert!(!is_live, "a driver was stopped before its termination was saved"),
            FencingDecision::Terminating => {}
        }
    }

    pub fn check_start(&mut self, index: usize) {
        let Process { job_id: Some(job_id), driver_id, is_supervised, .. } = self.processes[index] else { return };
        for other in self.processes.iter().filter(|it| it.job_id == Some(job_id) && it.state == ProcessState::Running) {
            // For an unsupervised driver, the deletion of its pod is the only evidence that the controller waits for.
            assert!(!other.is_supervised && self.find_pod(&other.uid).is_none(), "two attempts are alive");
        }
        let history = &mut self.get_job_mut(job_id).history;
        assert!(!history.killed_runs.contains(&driver_id), "a killed run started again");
        let earlier_count = history.starts.iter().filter(|started| **started == driver_id).count();
        assert!(is_supervised || earlier_count <= history.permitted_restart_count, "an unsupervised driver ran twice");
        history.starts.push(driver_id);
    }

    /// Once a client has looked up `context_label`, no other SparkContext at its address has an unfinished job.
    pub fn check_superseded_clients(&self, context_label: &str) {
        let Some(leader) = &self.leader else { return };
        for job_id in self.list_job_ids() {
            let other_label = self.get_job(job_id).spec.client_context.as_deref().unwrap_or_default();
            let has_same_address = other_label.split('.').next() == context_label.split('.').next();
            let checkpoint = leader.controller.get_checkpoint(job_id);
            let is_registered = checkpoint.is_some_and(|it| it.outcome.is_none() && it.application.is_some());
            assert!(!(has_same_address && is_registered), "a client at a reused address was not superseded");
        }
    }

    pub fn check_saved_checkpoint(&mut self, job_id: JobId, old: Checkpoint) {
        let is_job_process = |process: &Process| process.job_id == Some(job_id);
        let has_registered_client = self
            .processes
            .iter()
            .filter(|it| is_job_process(it))
            .any(|process| process.application_id.is_some() && process.state == ProcessState::Running);
        let job = &mut self.jobs[job_id.0 as usize];
        // A client that exits during an outage is lost, because nothing records how it ended.
        let must_survive_outages = self.has_only_outages && (!job.is_client() || has_registered_client);
        let StoredJob { status: Some(status), history, .. } = job else { return };
        let new = &status.checkpoint;
        history.saved_applications.extend(new.application.as_ref().map(|application| application.id));
        assert!(
            new.driver_pod_sequence >= old.driver_pod_sequence
                && new.finished_attempt_count >= old.finished_attempt_count,
            "a counter in the checkpoint decreased"
        );
        let is_kill_new = new.observed_kill_request != old.observed_kill_request;
        if is_kill_new && new.run_id == old.run_id && new.spec_hash == old.spec_hash {
            assert!(new.outcome.is_some(), "a kill request did not end the run");
        }
        let reason = new.outcome.as_ref().map(|outcome| outcome.reason);
        history.killed_runs.extend((reason == Some(Reason::Killed)).then_some(new.driver_id));
        assert!(
            !must_survive_outages || reason.is_none_or(|it| it == Reason::Completed),
            "an outage alone ended a job"
        );
        if let Some(outcome) = old.outcome.filter(|it| Some(it.reason) != reason || old.driver_id != new.driver_id) {
            let is_edited = new.spec_hash != old.spec_hash || is_kill_new;
            let may_rerun = is_edited && !matches!(outcome.reason, Reason::Completed | Reason::Killed);
            assert!(may_rerun || new.run_id != old.run_id, "a run left its final state");
        }
        let indexes = (0..self.processes.len()).filter(|index| is_job_process(&self.processes[*index]));
        indexes.for_each(|index| self.check_application(index));
    }

    /// While a driver and its attempt are live, the stored checkpoint has everything that was acknowledged to it.
    pub fn check_application(&self, index: usize) {
        let process = &self.processes[index];
        let Process { job_id: Some(job_id), application_id: Some(id), state: ProcessState::Running, .. } = *process
        else {
            return;
        };
        let job = self.get_job(job_id);
        let is_live = match process.host {
            Host::Pod(_) => job.has_live_driver(process.sequence, &process.uid),
            Host::Client { .. } => {
                job.exists
                    && job.checkpoint().is_some_and(|it| it.driver_id == process.driver_id && it.outcome.is_none())
            }
        };
        if is_live {
            let application = job.checkpoint().and_then(|it| it.application.as_ref()).filter(|it| it.id == id);
            let target = application.expect("an acknowledged registration was lost").profiles[0].target;
            assert!(process.targets.contains(&target), "an acknowledged executor target was lost");
        }
    }

    /// Describes what keeps the cluster from being idle, if anything does.
    pub fn find_activity(&self) -> Option<&'static str> {
        let Some(leader) = self.get_serving_leader() else { return Some("there is no leader") };
        let is_watch_active = leader.watches.iter().any(|it| !it.queue.is_empty() || it.next_list_at.is_some());
        if self.jobs.iter().any(|job| job.exists && !job.is_in_final_state()) {
            Some("a job that fits has not finished")
        } else if self.pods.iter().any(|pod| !self.get_job(pod.key.job).keeps_pod_for_log(pod)) {
            Some("a pod is orphaned")
        } else if leader.controller.scheduler().list_nodes().any(|node| node.allocated != Resources::default()) {
            Some("capacity is still allocated")
        } else {
            (is_watch_active || !leader.inbox.is_empty() || !self.api_requests.is_empty())
                .then_some("the leader is busy")
        }
    }

    /// Without input, an idle controller emits nothing but a last refresh of each status.
    pub fn check_idle_controller(&mut self) {
        let Some(leader) = &mut self.leader else { return };
        let mut write_count = 0;
        for _ in 0..10 {
            let Some(now) = leader.controller.next_deadline() else { return };
            for action in leader.controller.poll(now) {
                let Action::SaveStatus { job_id, .. } = action else {
                    panic!("the idle controller emitted {action:?}")
                };
                leader.controller.handle_event(Event::StatusSaved(job_id), now);
                write_count += 1;
            }
        }
        assert!(write_count <= 2 * self.jobs.len(), "the idle controller keeps writing");
    }
}
