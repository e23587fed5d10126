//! Applies changes of SparkApplications and SparkDrivers. Each is either a job or the companion of one.

use std::collections::HashMap;

use spark_standalone_api::JobKind;
use spark_standalone_api::stored::Checkpoint;
use spark_standalone_diagnostics::TerminationCause;
use spark_standalone_scheduler::JobId;

use super::Controller;
use super::recovery::Recovery;
use crate::action::Action;
use crate::job::Job;
use crate::spec::{Companion, JobObject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ObjectRole {
    Job(JobId),
    Companion(JobId, JobKind),
}

/// The stored data of a job that this release cannot decode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Undecodable {
    Checkpoint,
    Pod,
}

#[derive(Debug, Default)]
pub(super) struct ObjectIndex {
    roles_by_uid: HashMap<String, ObjectRole>,
    /// The drivers of these jobs may keep running, but none may start: to treat one as new could run it twice.
    undecodable_jobs: HashMap<JobId, Undecodable>,
}

impl ObjectIndex {
    pub fn is_undecodable(&self, job_id: JobId) -> bool {
        self.undecodable_jobs.contains_key(&job_id)
    }
}

impl Controller {
    pub(super) fn on_job_updated(&mut self, object: JobObject) {
        let JobObject { id, uid, spec, checkpoint: stored, has_final_record, .. } = object;
        self.set_object_role(&uid, ObjectRole::Job(id));
        if self.objects.undecodable_jobs.get(&id) == Some(&Undecodable::Pod) {
            return;
        }
        self.objects.undecodable_jobs.remove(&id);
        if stored.as_ref().is_some_and(|stored| self.is_from_concurrent_leader(id, stored)) {
            self.is_superseded = true;
            return;
        }
        let Some(job) = self.jobs.get_mut(&id) else {
            self.jobs.insert(id, Box::new(Job::new(id, spec, stored, &mut self.cx)));
            self.dirty.insert(id);
            return;
        };
        // `kubectl replace` removes annotations.
        let is_finished = job.checkpoint().outcome.is_some() && stored.is_some_and(|stored| stored.outcome.is_some());
        if is_finished && !has_final_record {
            self.cx.actions.push(Action::RepairFinalRecord(id));
        }
        if job.set_spec(spec) {
            self.dirty.insert(id);
        }
    }

    pub(super) fn on_job_undecodable(&mut self, job_id: JobId, uid: &str) {
        self.set_object_role(uid, ObjectRole::Job(job_id));
        self.objects.undecodable_jobs.entry(job_id).or_insert(Undecodable::Checkpoint);
    }

    /// The job would take the pod for deleted, and end or restart. So this leader stops managing the job instead.
    pub(super) fn on_pod_undecodable(&mut self, job_id: JobId) {
        if self.get_job(job_id).is_some() {
            self.objects.undecodable_jobs.insert(job_id, Undecodable::Pod);
            self.pods.remove_job(job_id);
            self.update_job(job_id, Job::abandon);
        }
    }

    pub(super) fn on_companion_updated(&mut self, companion: Companion) {
        let Companion { job_id, uid, kind, kill_request, is_deleting } = companion;
        self.set_object_role(&uid, ObjectRole::Companion(job_id, kind));
        if is_deleting {
            self.on_object_deleted(&uid);
        } else if self.jobs.get_mut(&job_id).is_some_and(|job| job.set_companion_kill_request(kill_request)) {
            self.dirty.insert(job_id);
        }
    }

    /// Whether `stored` shows that another leader has been active since this one listed the jobs.
    fn is_from_concurrent_leader(&self, job_id: JobId, stored: &Checkpoint) -> bool {
        match self.jobs.get(&job_id) {
            // A new object that has a finished checkpoint was restored from a backup.
            None => stored.may_have_driver() && !matches!(self.recovery, Recovery::InheritingJobs),
            Some(job) => stored.leader_epoch != self.cx.leader_epoch && job.checkpoint().inherited() != Some(stored),
        }
    }

    /// An object changes its role when a companion is orphaned, which makes it a job, or gets its owner back.
    fn set_object_role(&mut self, uid: &str, role: ObjectRole) {
        if self.objects.roles_by_uid.get(uid) != Some(&role) {
            self.on_object_deleted(uid);
            self.objects.roles_by_uid.insert(uid.to_owned(), role);
        }
    }

    pub(super) fn on_object_deleted(&mut self, uid: &str) {
        let Some(role) = self.objects.roles_by_uid.remove(uid) else { return };
        match role {
            ObjectRole::Job(job_id) => {
                self.objects.undecodable_jobs.remove(&job_id);
                self.update_job(job_id, Job::delete);
                self.cx.actions.push(Action::ReleaseJob(job_id));
                // Releasing the job cancels the load of its Secret.
                self.complete_secret_load(job_id);
            }
            ObjectRole::Companion(job_id, kind) if self.get_job(job_id).is_some() => {
                // Users treat the SparkApplication as the job, whichever object was created first.
                if kind == JobKind::Application {
                    self.update_job(job_id, |job, cx| job.finish_run(&TerminationCause::CompanionDeleted, cx.now));
                }
                self.cx.actions.push(Action::ForgetCompanion { job_id, uid: uid.to_owned() });
            }
            ObjectRole::Companion(..) => {}
        }
    }
}
