//! The leader's watches. Each keeps the order of its events, and lags or breaks independently of the others.

use std::collections::VecDeque;
use std::sync::Arc;

use spark_standalone_api::Millis;
use spark_standalone_controller::Event;
use spark_standalone_scheduler::{JobId, Quota};

use crate::fixtures::{NAMESPACE, build_job_event, format_job_uid};
use crate::world::{Watch, WatchKind, World};

impl Watch {
    pub fn new(first_list_at: Millis) -> Self {
        Self { queue: VecDeque::new(), next_list_at: Some(first_list_at) }
    }
}

impl World {
    pub fn publish_event(&mut self, kind: WatchKind, event: Event) {
        let arrives_at = self.draw_arrival_time();
        let watch = self.leader.as_mut().map(|leader| &mut leader.watches[kind as usize]);
        if let Some(watch) = watch.filter(|watch| watch.next_list_at.is_none()) {
            watch.queue.push_back((arrives_at, event));
        }
    }

    pub fn publish_job(&mut self, job_id: JobId) {
        self.get_job_mut(job_id).version += 1;
        self.publish_event(WatchKind::Jobs, self.describe_job(job_id));
    }

    pub fn publish_pod(&mut self, index: usize) {
        self.publish_event(WatchKind::Pods, self.describe_pod(index));
    }

    pub fn remove_pod(&mut self, index: usize) {
        let pod = self.pods.remove(index);
        trace!(self, "removed: {:?}, uid {}", pod.key, pod.view.uid);
        self.publish_event(WatchKind::Pods, Event::PodDeleted(pod.view.uid));
    }

    pub fn set_quota(&mut self, quota: Option<Quota>) {
        self.quota = quota;
        self.publish_event(WatchKind::Nodes, Event::QuotaUpdated(NAMESPACE.into(), self.quota.clone()));
    }

    pub fn break_watch(&mut self, kind: WatchKind, until: Millis) {
        let watch = self.leader.as_mut().map(|leader| &mut leader.watches[kind as usize]);
        if let Some(watch) = watch.filter(|watch| watch.next_list_at != Some(Millis::MAX)) {
            *watch = Watch::new(until);
        }
    }

    /// Takes the events that have arrived by now.
    pub fn read_watch(&mut self, kind: WatchKind) -> Vec<Event> {
        let (now, is_api_up) = (self.now, self.is_api_up());
        let Some(leader) = &mut self.leader else { return Vec::new() };
        let watch = &mut leader.watches[kind as usize];
        if watch.next_list_at.take_if(|time| *time <= now && is_api_up).is_some() {
            return self.list_objects(kind);
        }
        let arrived_count = watch.queue.iter().take_while(|(time, _)| *time <= now).count();
        watch.queue.drain(..arrived_count).map(|(_, event)| event).collect()
    }

    /// Returns all objects of `kind`, followed by the deletions that the watch has missed.
    pub fn list_objects(&self, kind: WatchKind) -> Vec<Event> {
        match kind {
            WatchKind::Jobs => self.list_job_ids().map(|job_id| self.describe_job(job_id)).collect(),
            WatchKind::Pods => {
                let reported_uids = self.leader.iter().flat_map(|leader| leader.reported_pods.keys());
                let deletions =
                    reported_uids.filter(|uid| self.find_pod(uid).is_none()).cloned().map(Event::PodDeleted);
                let updates = (0..self.pods.len()).map(|index| self.describe_pod(index));
                updates.chain(deletions).chain([Event::PodsListed]).collect()
            }
            WatchKind::Nodes => {
                let quota = Event::QuotaUpdated(NAMESPACE.into(), self.quota.clone());
                self.nodes.iter().map(|node| node.describe()).chain([quota]).collect()
            }
        }
    }

    fn describe_job(&self, job_id: JobId) -> Event {
        match self.get_job(job_id) {
            job if job.exists => build_job_event(job_id, job.spec.clone(), job.checkpoint().cloned()),
            _ => Event::ObjectDeleted(format_job_uid(job_id)),
        }
    }

    fn describe_pod(&self, index: usize) -> Event {
        Event::PodUpdated(self.pods[index].key, Arc::new(self.pods[index].view.clone()))
    }
}
