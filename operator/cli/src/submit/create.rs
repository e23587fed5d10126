//! Creates a job and its Secrets.

use anyhow::{Context, Result};
use http::header::CONTENT_TYPE;
use k8s_openapi::api::core::v1::Secret;
use kube::Resource;
use kube::api::{ApiResource, DynamicObject};
use serde_json::{Value, json};
use spark_standalone_api::JobKind;

use crate::cluster::{Cluster, RequestError};
use crate::job::Job;
use crate::job_api::{convert_error, delete_job};

pub struct Manifests {
    pub job_kind: JobKind,
    pub job: Value,
    /// The Secrets that the job's driver mounts.
    pub secrets: Vec<Value>,
}

impl Manifests {
    /// The job alone, or a `List` in which it follows its Secrets.
    pub fn into_document(self) -> Value {
        if self.secrets.is_empty() {
            return self.job;
        }
        json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(self.secrets.into_iter().chain([self.job]))})
    }

    /// Has the API server validate and admit the objects without storing them.
    pub async fn validate_on_server(&self, cluster: &Cluster) -> Result<(), RequestError> {
        for secret in &self.secrets {
            create_object(cluster, &ApiResource::erase::<Secret>(&()), secret, true).await?;
        }
        let result = create_object(cluster, &self.job_kind.api_resource(), &self.job, true).await;
        result.map(drop).map_err(|error| convert_error(error, self.job_kind))
    }

    /// Creates the job first, because the Secrets' owner references need its UID. The driver pod waits for them.
    pub async fn create(self, cluster: &Cluster) -> Result<Job> {
        let resource = &self.job_kind.api_resource();
        let object = create_object(cluster, resource, &self.job, false).await;
        let object = object.map_err(|error| convert_error(error, self.job_kind)).context("the job was not created")?;
        let owner_references = json!([object.owner_ref(resource)]);
        let job = Job::new(object, self.job_kind)?;
        for mut secret in self.secrets {
            secret["metadata"]["ownerReferences"] = owner_references.clone();
            if let Err(error) = create_object(cluster, &ApiResource::erase::<Secret>(&()), &secret, false).await {
                let result = delete_job(cluster, &job).await.map_or("cannot start; delete it", |()| "was removed");
                let context = format!("the Secret for its files was not created, so {} {result}", job.name);
                return Err(RequestError::from(error)).context(context);
            }
        }
        job.require_status()
    }
}

/// Rejects unknown fields, as `kubectl create` does. `Api::create` cannot set `fieldValidation`.
async fn create_object(
    cluster: &Cluster,
    resource: &ApiResource,
    object: &Value,
    is_dry_run: bool,
) -> kube::Result<DynamicObject> {
    let path = DynamicObject::url_path(resource, Some(cluster.namespace()));
    let url = format!("{path}?fieldValidation=Strict{}", if is_dry_run { "&dryRun=All" } else { "" });
    let request = http::Request::post(url).header(CONTENT_TYPE, "application/json");
    cluster.client.request(request.body(object.to_string().into_bytes()).map_err(kube::Error::HttpError)?).await
}
