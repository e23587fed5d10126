//! Reads and modifies the two kinds of job objects. They are untyped, so that a status from a newer operator is an
//! error of that job alone.

use anyhow::{Context, Result};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, DynamicObject, ListParams, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::Value;
use spark_standalone_api::{JobKind, names};

use crate::cluster::{Cluster, RequestError};
use crate::job::Job;

const JOB_KINDS: [JobKind; 2] = [JobKind::Application, JobKind::Driver];

/// Converts the error of a request for a job of this `kind`.
pub fn convert_error(error: kube::Error, kind: JobKind) -> RequestError {
    let resource = kind.api_resource();
    RequestError::for_custom_resource(error, &format!("{}.{}", resource.plural, resource.group))
}

/// The API of the job's kind and namespace.
pub fn build_job_api(cluster: &Cluster, job: &Job) -> Api<DynamicObject> {
    Api::namespaced_with(cluster.client.clone(), &job.namespace, &job.kind.api_resource())
}

/// Lists from the API server's watch cache, which is much faster than etcd among thousands of objects.
fn build_cached_list_params(label_selector: Option<&str>) -> ListParams {
    ListParams { label_selector: label_selector.map(Into::into), ..ListParams::default() }.match_any()
}

/// Returns the jobs oldest first, including those that have a `status_error`.
pub async fn list_jobs(cluster: &Cluster, all_namespaces: bool, label_selector: Option<&str>) -> Result<Vec<Job>> {
    let list_kind = async |kind: JobKind| -> Result<Vec<Job>> {
        let api: Api<DynamicObject> = match all_namespaces {
            true => Api::all_with(cluster.client.clone(), &kind.api_resource()),
            false => Api::default_namespaced_with(cluster.client.clone(), &kind.api_resource()),
        };
        let list = api.list(&build_cached_list_params(label_selector)).await;
        let list = list.map_err(|error| convert_error(error, kind))?;
        list.into_iter().map(|object| Job::new(object, kind)).collect()
    };
    let lists = try_join_all(JOB_KINDS.map(list_kind)).await.context("cannot read the jobs")?;
    let mut jobs: Vec<Job> = lists.into_iter().flatten().filter(|job| !job.is_companion()).collect();
    jobs.sort_by(|left, right| left.get_sort_key().cmp(&right.get_sort_key()));
    Ok(jobs)
}

/// Finds a job by its name, which may follow a kind and a slash, or by its driver ID or application ID.
pub async fn find_job(cluster: &Cluster, name: &str) -> Result<Job> {
    let name = name.rsplit('/').next().unwrap_or(name);
    let get_kind = async |kind: JobKind| -> Result<Option<Job>> {
        let api: Api<DynamicObject> = Api::default_namespaced_with(cluster.client.clone(), &kind.api_resource());
        match api.get(name).await.map_err(|error| convert_error(error, kind)) {
            Ok(object) => Job::new(object, kind).map(Some),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error.into()),
        }
    };
    let jobs = try_join_all(JOB_KINDS.map(get_kind)).await.context("cannot read the jobs")?;
    let jobs = jobs.into_iter().flatten().filter(|job| !job.is_companion());
    let mut found = jobs.max_by(|left, right| left.get_sort_key().cmp(&right.get_sort_key()));
    if found.is_none() && (name.starts_with("driver-") || name.starts_with("app-")) {
        let has_id = |job: &Job| job.view().driver.id == name || job.application_id() == name;
        found = list_jobs(cluster, false, None).await?.into_iter().find(has_id);
    }
    let job = found.with_context(|| {
        format!("there is no job {name} in namespace {}; `kubectl spark list -A` shows them all", cluster.namespace())
    })?;
    job.require_status()
}

/// Applies a JSON merge patch, and returns the updated job.
pub async fn patch_job(cluster: &Cluster, job: &Job, patch: &Value) -> Result<Job> {
    let object = build_job_api(cluster, job).patch(&job.name, &PatchParams::default(), &Patch::Merge(patch)).await;
    let object = object.map_err(RequestError::from).with_context(|| format!("cannot change {}", job.name))?;
    Job::new(object, job.kind)?.require_status()
}

pub async fn delete_job(cluster: &Cluster, job: &Job) -> Result<(), RequestError> {
    build_job_api(cluster, job).delete(&job.name, &DeleteParams::background()).await?;
    Ok(())
}

/// Returns the job's pods in order of name.
pub async fn list_job_pods(cluster: &Cluster, job: &Job) -> Result<Vec<Pod>> {
    let selector = format!("{}={}", names::JOB_UID_LABEL, job.metadata.uid.as_deref().unwrap_or_default());
    let list = cluster.build_pod_api(&job.namespace).list(&build_cached_list_params(Some(&selector))).await;
    let mut pods =
        list.map_err(RequestError::from).with_context(|| format!("cannot list the pods of {}", job.name))?.items;
    pods.sort_by_cached_key(ResourceExt::name_any);
    Ok(pods)
}
