//! Decides which drivers may connect and register. `sequence` identifies a driver's attempt, and is 0 in client mode.

use std::net::IpAddr;

use spark_standalone_api::Millis;
use spark_standalone_api::stored::SequenceId;
use spark_standalone_diagnostics::{ApplicationRemoval, TerminationCause};
use spark_standalone_scheduler::JobId;

use super::Controller;
use crate::event::Registration;
use crate::job::Job;

impl Controller {
    /// Returns the jobs against whose secrets a connection from `source_ip` is authenticated: the one whose live driver
    /// pod has that address, or else, as behind NAT, all that have a live driver pod.
    pub fn find_drivers(&self, source_ip: IpAddr) -> Vec<JobId> {
        let can_connect =
            |job: &&Job| job.has_driver() && job.secret().sequence() == Some(job.checkpoint().driver_pod_sequence);
        match self.pods.get_job_at(source_ip).and_then(|job_id| self.get_job(job_id)).filter(can_connect) {
            Some(job) => vec![job.id()],
            None => self.jobs.values().map(Box::as_ref).filter(can_connect).map(Job::id).collect(),
        }
    }

    /// Returns the application that the driver's connection serves from now on, or the removal to send to the driver.
    pub fn register_driver(
        &mut self,
        job_id: JobId,
        sequence: u32,
        registration: Registration,
        now: Millis,
    ) -> Result<SequenceId, ApplicationRemoval> {
        self.cx.now = now;
        let register = |job: &mut Job, cx: &mut _| {
            job.is_driver_live(sequence).then(|| job.register_application(registration, cx))
        };
        self.update_job(job_id, register).ok_or(ApplicationRemoval::AttemptEnded)
    }

    /// Handles a driver that has acknowledged this leader after `Action::Reconnect`. Returns whether its connection
    /// serves `application_id` from now on, or the removal to send to the driver.
    pub fn accept_reconnection(
        &mut self,
        job_id: JobId,
        sequence: u32,
        application_id: SequenceId,
    ) -> Result<bool, ApplicationRemoval> {
        match self.get_job(job_id) {
            // This includes a driver that is shutting down, and a client that has not been told of its kill.
            Some(job) if job.checkpoint().application_id() == Some(application_id) => {
                self.update_job(job_id, |job, _| job.connect());
                Ok(true)
            }
            Some(job) if job.is_driver_live(sequence) => Ok(false),
            _ => Err(ApplicationRemoval::AttemptEnded),
        }
    }

    /// Fails a driver whose registration cannot be served. Returns the removal to send to it, which only a client gets:
    /// a driver pod is stopped once the cause is durable.
    pub fn reject_driver(
        &mut self,
        job_id: JobId,
        sequence: u32,
        cause: &TerminationCause,
        now: Millis,
    ) -> Option<ApplicationRemoval> {
        self.cx.now = now;
        let is_client = self.get_job(job_id).filter(|job| job.is_driver_live(sequence))?.is_client();
        self.update_job(job_id, |job, _| job.fail_driver(cause, now));
        is_client.then(|| ApplicationRemoval::Terminated(cause.to_string()))
    }
}
