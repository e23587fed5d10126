//! Requests on a job's SparkApplication or SparkDriver.

use k8s_openapi::jiff::Timestamp;
use kube::api::{DynamicObject, Patch, Request};
use kube::{Api, ResourceExt};
use serde::Deserialize;
use serde_json::{Value, json};
use spark_standalone_api::JobKind;
use spark_standalone_api::stored::{Checkpoint, DecodeError};
use spark_standalone_diagnostics::status::{StatusContext, build_decode_error_patch};
use spark_standalone_diagnostics::{JobView, StatusReport};

use super::cache::CachedObject;
use super::job::JobContext;
use crate::client::{
    ApiError, LeaderClient, RequestPriority, WithoutManagedFields, delete_params_for_uid, retry_forever,
};
use crate::observe::{JobObject, StatusDigest};

/// One of a job's two objects, and the priority of the requests on it.
pub(super) struct ObjectClient<'a> {
    client: &'a LeaderClient,
    priority: RequestPriority,
    pub job: &'a JobContext,
    pub kind: JobKind,
    api: Api<WithoutManagedFields<DynamicObject>>,
}

impl<'a> ObjectClient<'a> {
    pub fn new(client: &'a LeaderClient, priority: RequestPriority, job: &'a JobContext, kind: JobKind) -> Self {
        let api = Api::namespaced_with(client.kube(), &job.namespace, &kind.api_resource());
        Self { client, priority, job, kind, api }
    }

    pub async fn get(&self) -> Result<JobObject, ApiError> {
        let object = self.client.call(self.priority, || self.api.get(&self.job.name)).await?;
        Ok(JobObject::new(self.kind, object.0))
    }

    /// Creates the object as a dependent of the job. `data` holds its `spec`.
    pub async fn create(&self, data: Value) -> Result<JobObject, ApiError> {
        let mut object = DynamicObject::new(&self.job.name, &self.kind.api_resource()).data(data);
        object.metadata = self.job.build_dependent_metadata(self.job.name.clone());
        let (object, params) = (WithoutManagedFields(object), Default::default());
        let created = self.client.call(self.priority, || self.api.create(&params, &object)).await?;
        Ok(JobObject::new(self.kind, created.0))
    }

    /// Replaces the `spec` with that in `data`, on condition that the object has `uid`.
    pub async fn replace_spec(&self, uid: &str, data: Value) -> Result<JobObject, ApiError> {
        let (name, params) = (&self.job.name, Default::default());
        let mut object = self.client.call(self.priority, || self.api.get(name)).await?;
        object.0.metadata.uid = Some(uid.to_owned());
        object.0.data = data;
        let replaced = self.client.call(self.priority, || self.api.replace(name, &params, &object)).await?;
        Ok(JobObject::new(self.kind, replaced.0))
    }

    /// Merges `annotations`, on condition that the object has `resource_version`. Returns the new version.
    pub async fn patch_annotations(&self, resource_version: &str, annotations: Value) -> Result<String, ApiError> {
        let patch =
            Patch::Merge(json!({"metadata": {"resourceVersion": resource_version, "annotations": annotations}}));
        let (name, params) = (&self.job.name, Default::default());
        let patched = self.client.call(self.priority, || self.api.patch_metadata(name, &params, &patch)).await?;
        Ok(patched.resource_version().unwrap_or_default())
    }

    /// Returns the status that shows `report`, with the transition times of the conditions in `cached`.
    pub fn build_status(
        &self,
        cached: &CachedObject,
        report: &StatusReport,
        generation: i64,
        warnings: Vec<String>,
        checkpoint: Option<&Checkpoint>,
    ) -> Value {
        let view = JobView::new(&self.job.namespace, &self.job.name, self.job.submission_id.as_deref(), report);
        let (previous_conditions, now) = (&cached.status.decode_conditions(), Timestamp::now().as_millisecond());
        let context = StatusContext { generation, previous_conditions, warnings, checkpoint, now };
        spark_standalone_diagnostics::status::build_status(self.kind, &view, context)
    }

    /// Writes `status` unless `cached` already has it, on condition that the object still matches `cached`.
    pub async fn write_status(&self, cached: &mut CachedObject, status: Value) -> Result<(), ApiError> {
        let digest = StatusDigest::new(&status);
        if cached.status == digest {
            return Ok(());
        }
        let data = Value::from_iter([("status", status)]);
        let mut object = DynamicObject::new(&self.job.name, &self.kind.api_resource()).data(data);
        object.metadata.uid = Some(cached.uid.clone());
        object.metadata.resource_version = Some(cached.resource_version.clone());
        cached.resource_version = self.client.call(self.priority, || self.replace_status(&object)).await?;
        cached.status = digest;
        Ok(())
    }

    /// Returns the new resource version. Skipping the rest of the response saves most of a write's parsing time.
    async fn replace_status(&self, object: &DynamicObject) -> kube::Result<String> {
        #[derive(Deserialize)]
        struct Response {
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Metadata {
            resource_version: String,
        }
        let body = serde_json::to_vec(object).map_err(kube::Error::SerdeError)?;
        let request = Request::new(self.api.resource_url())
            .replace_subresource("status", &self.job.name, &Default::default(), body)
            .map_err(kube::Error::BuildRequest)?;
        Ok(self.client.kube().request::<Response>(request).await?.metadata.resource_version)
    }
}

pub async fn delete_job(client: &LeaderClient, job: &JobContext) {
    let (api, params) =
        (ObjectClient::new(client, RequestPriority::Low, job, job.kind).api, delete_params_for_uid(&job.uid));
    let delete = || client.call(RequestPriority::Low, || api.delete(&job.name, &params));
    retry_forever("delete the job", &job.format_path(), delete).await;
}

/// Shows `error` in the status of `job`, and leaves its checkpoint unchanged. Does nothing if `resource_version` is given
/// and the object has another.
pub fn report_decode_error(
    client: LeaderClient,
    job: &JobContext,
    resource_version: Option<String>,
    error: &DecodeError,
) -> impl Future<Output = ()> + use<> {
    let api = Api::<DynamicObject>::namespaced_with(client.kube(), &job.namespace, &job.kind.api_resource());
    let (name, path, uid) = (job.name.clone(), job.format_path(), Some(job.uid.clone()));
    let patch = build_decode_error_patch(error);
    async move {
        // The patch is applied locally, because the operator may update the status subresource but not patch it.
        let update_status = || async {
            let Some(current) = client.call(RequestPriority::Low, || api.get_opt(&name)).await? else { return Ok(()) };
            let (mut patched, params) = (current.clone(), Default::default());
            json_patch::merge(&mut patched.data, &patch);
            let is_expected_version =
                resource_version.is_none() || current.metadata.resource_version == resource_version;
            if current.metadata.uid == uid && is_expected_version && patched.data != current.data {
                client.call(RequestPriority::Low, || api.replace_status(&name, &params, &patched)).await?;
            }
            Ok(())
        };
        retry_forever("report the decoding error", &path, update_status).await;
    }
}
