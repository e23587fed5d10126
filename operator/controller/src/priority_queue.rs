//! Jobs in the order of a time that can change.

use std::collections::{BTreeMap, BTreeSet};

use spark_standalone_api::Millis;
use spark_standalone_scheduler::JobId;

#[derive(Debug, Default)]
pub(crate) struct IndexedPriorityQueue {
    entries: BTreeSet<(Millis, JobId)>,
    keys: BTreeMap<JobId, Millis>,
}

impl IndexedPriorityQueue {
    /// Inserts or moves `job_id`, or removes it if `key` is `None`.
    pub fn set(&mut self, job_id: JobId, key: Option<Millis>) {
        if let Some(previous) = self.keys.remove(&job_id) {
            self.entries.remove(&(previous, job_id));
        }
        if let Some(key) = key {
            self.keys.insert(job_id, key);
            self.entries.insert((key, job_id));
        }
    }

    pub fn contains(&self, job_id: JobId) -> bool {
        self.keys.contains_key(&job_id)
    }

    /// In ascending order of key.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Millis, JobId)> {
        self.entries.iter().copied()
    }
}
