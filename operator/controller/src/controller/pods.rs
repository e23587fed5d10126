//! Routes the events of pods to their jobs.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use spark_standalone_scheduler::JobId;

use super::Controller;
use crate::context::Context;
use crate::job::Job;
use crate::pod::{Phase, PodKey, PodView, Role};

#[derive(Debug, Default)]
pub(super) struct PodIndex {
    keys_by_uid: HashMap<String, PodKey>,
    jobs_by_driver_ip: HashMap<IpAddr, JobId>,
}

impl PodIndex {
    pub fn get_key(&self, uid: &str) -> Option<PodKey> {
        self.keys_by_uid.get(uid).copied()
    }

    pub fn get_job_at(&self, driver_ip: IpAddr) -> Option<JobId> {
        self.jobs_by_driver_ip.get(&driver_ip).copied()
    }

    pub fn remove_job(&mut self, job_id: JobId) {
        self.keys_by_uid.retain(|_, key| key.job != job_id);
        self.jobs_by_driver_ip.retain(|_, other_id| *other_id != job_id);
    }

    fn remove(&mut self, job_id: JobId, pod: &PodView) {
        self.keys_by_uid.remove(&pod.uid);
        if let Some(ip) = pod.ip.filter(|ip| self.get_job_at(*ip) == Some(job_id)) {
            self.jobs_by_driver_ip.remove(&ip);
        }
    }
}

impl Controller {
    /// Whether the pod belongs to a job. The caller accounts for any other pod as foreign load on its node.
    pub fn is_pod_managed(&self, uid: &str) -> bool {
        self.pods.get_key(uid).is_some()
    }

    pub fn count_pods(&self) -> usize {
        self.pods.keys_by_uid.len()
    }

    pub(super) fn on_pod_updated(&mut self, key: PodKey, view: Arc<PodView>) {
        match self.pods.get_key(&view.uid) {
            Some(known_key) if known_key == key => {}
            // Its labels were changed, so it is lost to the job that created it.
            Some(_) => return self.on_pod_deleted(&view.uid),
            None if self.get_job(key.job).is_none() => return,
            None => drop(self.pods.keys_by_uid.insert(view.uid.clone(), key)),
        }
        let is_recovering = self.is_recovering();
        if let Some(replaced) =
            self.update_job(key.job, |job, cx| job.update_pod(key.role, view.clone(), is_recovering, cx))
        {
            self.pods.remove(key.job, &replaced);
        }
        let is_live_driver = self.get_job(key.job).is_some_and(|job| job.is_live_driver_pod(key.role, &view.uid));
        if let Some(ip) = view.ip.filter(|_| is_live_driver && !matches!(view.phase, Phase::Ended(_))) {
            self.pods.jobs_by_driver_ip.insert(ip, key.job);
        }
    }

    pub(super) fn on_pod_created(&mut self, key: PodKey, view: PodView) {
        let uid = view.uid.clone();
        if self.update_job(key.job, |job, cx| job.record_pod_creation(key.role, view, cx)) {
            self.pods.keys_by_uid.insert(uid, key);
        }
    }

    pub(super) fn on_pod_deleted(&mut self, uid: &str) {
        let Some(key) = self.pods.keys_by_uid.remove(uid) else { return };
        if let Some(view) = self.update_job(key.job, |job, cx| job.record_pod_deletion(key.role, uid, cx)) {
            self.pods.remove(key.job, &view);
        }
    }

    /// Ignores a pod that the watch has reported, because the watch will also report how it ended.
    pub(super) fn on_pod_not_found(&mut self, uid: &str) {
        let pod = self.pods.get_key(uid).and_then(|key| self.jobs.get(&key.job)?.pods().get(key.role));
        if pod.is_some_and(|pod| !pod.is_watched()) {
            self.on_pod_deleted(uid);
        }
    }

    pub(super) fn update_pod(&mut self, uid: &str, update: impl FnOnce(&mut Job, Role, &mut Context)) {
        if let Some(key) = self.pods.get_key(uid) {
            self.update_job(key.job, |job, cx| update(job, key.role, cx));
        }
    }
}
