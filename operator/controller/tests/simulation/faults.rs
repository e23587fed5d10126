//! The faults, and the edits by users, that are injected until `faults_end_at`.

use std::sync::Arc;

use spark_standalone_api::Millis;
use spark_standalone_diagnostics::Disruption;
use spark_standalone_scheduler::JobId;

use crate::fixtures::{build_client_run, build_quota, resolve_run};
use crate::world::{Host, ProcessState, WATCH_KINDS, World};

const MAX_JOB_COUNT: usize = 5;
/// The smallest quota in which every driver fits together with one executor.
const SUFFICIENT_QUOTA_CORES: i64 = 5;

impl World {
    pub fn inject_faults(&mut self) {
        if self.have_faults_ended() {
            return self.revert_permanent_faults();
        }
        if !self.draw_one_in(16) {
            return;
        }
        let can_add_job = self.jobs.len() < MAX_JOB_COUNT && self.is_api_up();
        match self.random.u8(..21) {
            0..=1 if can_add_job => self.submit_random_job(),
            2 if can_add_job => self.start_client(),
            3..=8 => self.inject_operator_fault(),
            _ if self.has_only_outages => {}
            9..=12 => self.inject_node_fault(),
            _ if !self.is_api_up() => {}
            13..=16 => self.inject_pod_fault(),
            _ => self.edit_job(),
        }
    }

    /// Some of the leader's requests were never sent. Others arrive much later, or just after the next leader's list.
    pub fn crash_leader(&mut self) {
        let next_election = self.draw_future_time(0..=10);
        self.stop_leader(next_election);
        self.api_requests.retain_mut(|request| {
            let late_arrival = request.arrives_at + self.random.i64(0..15_000);
            request.arrives_at = if self.random.bool() { next_election + 1_000 } else { late_arrival };
            self.random.u8(..4) > 0
        });
    }

    fn revert_permanent_faults(&mut self) {
        if self.quota.as_ref().is_some_and(|quota| quota.available.cores < SUFFICIENT_QUOTA_CORES) {
            self.set_quota(Some(build_quota(SUFFICIENT_QUOTA_CORES)));
        }
        for job_id in self.list_job_ids() {
            if std::mem::take(&mut self.get_job_mut(job_id).spec.suspend) {
                self.publish_job(job_id);
            }
        }
    }

    fn inject_operator_fault(&mut self) {
        let can_begin_outage = !self.has_only_outages || self.now >= self.api_down_until.max(self.operator_down_until);
        let fault = self.random.u8(..9);
        let (short_end, long_end) = (self.draw_future_time(1..=20), self.draw_future_time(5..=90));
        trace!(self, "operator fault {fault}");
        match fault {
            0..=1 => self.crash_leader(),
            2..=3 => self.pause_leader(short_end),
            4 if can_begin_outage => {
                self.crash_leader();
                self.operator_down_until = long_end;
            }
            5 if can_begin_outage => self.api_down_until = long_end,
            _ => {
                let kind = WATCH_KINDS[self.random.usize(..WATCH_KINDS.len())];
                self.break_watch(kind, short_end);
            }
        }
    }

    /// The leader's requests are sent when it resumes, even if another leader has been elected by then.
    fn pause_leader(&mut self, until: Millis) {
        let Some(leader) = &mut self.leader else { return };
        leader.paused_until = until;
        for request in self.api_requests.iter_mut().filter(|request| request.epoch == Some(leader.epoch)) {
            request.arrives_at = request.arrives_at.max(until);
        }
    }

    fn inject_node_fault(&mut self) {
        let (index, fault) = (self.random.usize(..self.nodes.len()), self.random.u8(..9));
        let (short_end, long_end) = (self.draw_future_time(1..=45), self.draw_future_time(30..=150));
        trace!(self, "node {index} fault {fault}");
        let node = &mut self.nodes[index];
        match fault {
            0..=1 => node.partitioned_until = long_end,
            2 => node.partitioned_until = short_end,
            3 => node.deleted_until = long_end,
            4 => (node.partitioned_until, node.deleted_until) = (long_end, long_end),
            5 => node.cordoned_until = long_end,
            6 => {
                node.powered_off_until = long_end;
                for process in self.processes.iter_mut().filter(|process| process.host == Host::Pod(index)) {
                    process.state = ProcessState::Exited { code: 255, log: "" };
                }
            }
            7 => {
                for process in &mut self.processes {
                    if let Host::Client { partitioned_until, .. } = &mut process.host {
                        *partitioned_until = long_end;
                    }
                }
            }
            _ => {
                let cores = self.random.i64(0..=SUFFICIENT_QUOTA_CORES);
                self.set_quota((cores > 0).then(|| build_quota(cores)));
            }
        }
    }

    fn inject_pod_fault(&mut self) {
        let Some(index) = self.random.choice(0..self.pods.len()) else { return };
        match self.random.u8(..3) {
            0 => self.delete_pod(index, Disruption::Deleted),
            1 => self.delete_pod(index, Disruption::Evicted("EvictionByEvictionAPI".into())),
            _ => self.remove_pod(index),
        }
    }

    fn edit_job(&mut self) {
        let job_id = JobId(self.random.usize(..self.jobs.len()) as u128);
        let (edit, unique_value) = (self.random.u8(..12), self.generate_unique_number().to_string());
        let is_client = self.get_job(job_id).is_client();
        let run = if is_client { build_client_run(self.random.u32(1..=2)) } else { self.draw_run() };
        let job = self.get_job_mut(job_id);
        match edit {
            0..=2 => job.spec.kill_request = unique_value,
            3..=4 => job.spec.run = Ok(resolve_run(run)),
            5 => job.spec.run.iter_mut().for_each(|it| Arc::make_mut(it).spec.executor_limit = run.executor_limit),
            6 => job.spec.run = Err("the spec is invalid".to_owned()),
            // `JobSpec::with_lifecycle_fields` ignores these two fields in client mode.
            7..=10 if is_client => return,
            7..=8 => job.spec.run_id = unique_value,
            9..=10 => {
                job.spec.suspend ^= true;
                job.history.permitted_restart_count += usize::from(job.spec.suspend);
            }
            _ => return self.delete_job(job_id),
        }
        job.spec.generation += 1;
        self.publish_job(job_id);
    }
}
