//! The labels of a job's SparkApplication and SparkDriver.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use crate::job::DeployMode;
use crate::names;

/// The UID of the job that this object is the companion of. The label and an owner reference must both name it.
pub fn get_companion_owner_uid(metadata: &ObjectMeta) -> Option<&str> {
    let uid = get_label(metadata, names::JOB_UID_LABEL)?;
    metadata.owner_references.iter().flatten().any(|owner| owner.uid == uid).then_some(uid)
}

/// Whether the object is labelled as a companion, but is not owned by that job.
pub fn is_orphaned_companion(metadata: &ObjectMeta) -> bool {
    get_label(metadata, names::JOB_UID_LABEL).is_some() && get_companion_owner_uid(metadata).is_none()
}

/// `spec.mode: client` alone does not select client mode: the operator also labels the jobs that it creates for it.
pub fn get_deploy_mode(metadata: &ObjectMeta, spec: &Value) -> DeployMode {
    let is_client = get_label(metadata, names::ORIGIN_LABEL) == Some(names::CLIENT_ORIGIN) && spec["mode"] == "client";
    if is_client { DeployMode::Client } else { DeployMode::Cluster }
}

pub(super) fn get_label<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    Some(metadata.labels.as_ref()?.get(key)?)
}
