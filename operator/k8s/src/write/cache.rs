//! What the writers cache for each job, to write conditionally without reading first.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::json;
use spark_standalone_diagnostics::StatusReport;
use spark_standalone_job_config::{Compressed, CompressedSpec};

use crate::observe::{JobObject, StatusDigest};

/// A SparkApplication or SparkDriver as this epoch last read or wrote it.
pub(super) struct CachedObject {
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub status: StatusDigest,
    /// The value of the final-record annotation.
    pub final_record: Option<Box<str>>,
    /// A companion's spec, as JSON. `None` for a job's own object.
    pub summary: Option<Box<str>>,
}

impl From<&JobObject> for CachedObject {
    fn from(object: &JobObject) -> Self {
        let spec = object.companion_of.and_then(|_| object.decode_spec().ok());
        Self {
            uid: object.uid.clone(),
            resource_version: object.resource_version.clone(),
            generation: object.generation,
            status: object.status.clone(),
            final_record: object.final_record.clone(),
            summary: spec.map(|(spec, _)| json!(spec).to_string().into()),
        }
    }
}

#[derive(Default)]
pub(super) struct CompanionCache {
    /// `None` if the companion is not known to exist. The lock is held across requests, and so serializes them.
    pub object: tokio::sync::Mutex<Option<CachedObject>>,
    /// The latest saved status that the companion does not have yet.
    pub pending_update: Mutex<Option<(Box<StatusReport>, Arc<CompressedSpec>)>>,
    /// Counts the calls of `CompanionWriter::sync`. Only the latest one keeps retrying.
    pub sync_count: AtomicU32,
}

/// The entries of the job's Secret other than the resolved spec, from which a deleted Secret is recreated.
pub(super) struct CachedSecret {
    pub driver_pod_sequence: u32,
    /// Every value is UTF-8.
    pub entries: Compressed<BTreeMap<String, String>>,
}

/// Ignores poisoning: each cache is updated by a single assignment.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
