//! The identity and caches of one job, shared by its writers.

use std::sync::Mutex;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use spark_standalone_api::stored::secret::format_secret_name;
use spark_standalone_api::{JobKind, names};
use spark_standalone_scheduler::JobId;
use tokio_util::sync::CancellationToken;

use super::cache::{CachedObject, CachedSecret, CompanionCache};
use crate::observe::JobObject;

pub struct JobContext {
    pub id: JobId,
    /// The kind of the object that the user created, which holds the checkpoint.
    pub kind: JobKind,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    /// In seconds since the Unix epoch.
    pub created_at: i64,
    /// The driver ID that was returned to the job's submitter, if any.
    pub submission_id: Option<String>,
    /// Cancelled when the job is deleted or the epoch ends.
    pub cancellation_token: CancellationToken,
    /// The lock is held across requests, and so serializes status writes.
    pub(super) object: tokio::sync::Mutex<CachedObject>,
    pub(super) companion: CompanionCache,
    pub(super) secret: Mutex<Option<CachedSecret>>,
}

impl JobContext {
    pub fn new(object: &JobObject, epoch_token: &CancellationToken) -> Self {
        Self {
            id: object.compute_id(),
            kind: object.kind,
            namespace: object.namespace.clone(),
            name: object.name.clone(),
            uid: object.uid.clone(),
            created_at: object.created_at,
            submission_id: object.labels.get(names::SUBMISSION_LABEL).cloned(),
            cancellation_token: epoch_token.child_token(),
            object: tokio::sync::Mutex::new(object.into()),
            companion: CompanionCache::default(),
            secret: Mutex::default(),
        }
    }

    /// Caches a companion that recovery has listed, which saves the requests that would discover it. Has no effect if
    /// a writer has cached the companion or is using the cache.
    pub fn set_companion(&self, companion: &JobObject) {
        if let Ok(mut cached) = self.companion.object.try_lock() {
            cached.get_or_insert_with(|| companion.into());
        }
    }

    /// Returns `namespace/name`, for logs.
    pub fn format_path(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub(super) fn format_secret_name(&self) -> String {
        format_secret_name(&self.name, &self.uid)
    }

    /// `kind` and `uid` are those of the job's own object or of its companion.
    pub(super) fn build_owner_reference(&self, kind: JobKind, uid: &str) -> OwnerReference {
        let resource = kind.api_resource();
        OwnerReference {
            api_version: resource.api_version,
            kind: resource.kind,
            name: self.name.clone(),
            uid: uid.to_owned(),
            controller: Some(true),
            block_owner_deletion: None,
        }
    }

    /// Returns the metadata of an object that is garbage-collected with the job.
    pub(super) fn build_dependent_metadata(&self, name: String) -> ObjectMeta {
        let labels = [(names::APPLICATION_LABEL, &self.name), (names::JOB_UID_LABEL, &self.uid)];
        ObjectMeta {
            name: Some(name),
            namespace: Some(self.namespace.clone()),
            labels: Some(labels.map(|(key, value)| (key.to_owned(), value.clone())).into()),
            owner_references: Some(vec![self.build_owner_reference(self.kind, &self.uid)]),
            ..ObjectMeta::default()
        }
    }
}
