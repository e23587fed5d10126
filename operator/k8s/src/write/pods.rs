//! Creates, activates, stops and deletes a job's pods. Pod names are deterministic, so every request is idempotent.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::Patch;
use kube::{Api, ResourceExt};
use serde_json::json;
use spark_standalone_api::JobKind;
use spark_standalone_api::names::APP_ID_ANNOTATION;
use spark_standalone_controller::{PodKey, PodView, Role};
use spark_standalone_job_config::CompressedSpec;
use spark_standalone_job_config::pods::{
    Executor, LauncherSettings, PodContext, WorkerServer, build_driver_pod, build_executor_pod,
};
use tokio::sync::Semaphore;
use tracing::{info, warn};

use super::companion::CompanionWriter;
use super::error::WriteError;
use super::job::JobContext;
use super::secret::SecretWriter;
use super::submission::check_submission_secret;
use crate::admission::AdmissionRules;
use crate::client::{
    ApiError, BULK_CONCURRENCY, LeaderClient, RequestPriority, WithoutManagedFields, delete_params_for_uid, with_permit,
};
use crate::observe::PodInfo;

/// A removed executor has no state left to save, and its resources stay allocated until its pod is gone.
const EXECUTOR_GRACE_PERIOD_SECONDS: u32 = 2;

#[derive(Clone, Debug)]
pub struct PodRef {
    pub namespace: Arc<str>,
    pub name: String,
    pub uid: String,
}

impl From<&PodView> for PodRef {
    fn from(pod: &PodView) -> Self {
        Self { namespace: pod.namespace.clone(), name: pod.name.clone(), uid: pod.uid.clone() }
    }
}

impl PodRef {
    fn to_owner_reference(&self) -> OwnerReference {
        let (name, uid) = (self.name.clone(), self.uid.clone());
        OwnerReference { api_version: "v1".to_owned(), kind: "Pod".to_owned(), name, uid, ..Default::default() }
    }
}

/// The attempt that a new pod belongs to, and the node that it is assigned to.
pub struct PodAssignment {
    pub driver_pod_sequence: u32,
    pub node: String,
    pub worker: Option<Arc<WorkerServer>>,
}

pub struct DriverPodRequest {
    pub assignment: PodAssignment,
    pub attempt_number: u32,
    pub auth_secret: String,
}

pub struct ExecutorPodRequest {
    pub assignment: PodAssignment,
    pub executor: Executor,
    /// Becomes a second owner, so that the garbage collection of a deleted job waits for the driver's exit.
    pub driver_pod: Option<PodRef>,
}

pub struct PodWriter {
    client: LeaderClient,
    secrets: SecretWriter,
    companions: CompanionWriter,
    admission_rules: Arc<AdmissionRules>,
    launcher: Arc<LauncherSettings>,
    operator_namespace: String,
    driver_permits: Semaphore,
    executor_permits: Semaphore,
}

impl PodWriter {
    pub fn new(
        client: LeaderClient,
        secrets: SecretWriter,
        admission_rules: Arc<AdmissionRules>,
        launcher: Arc<LauncherSettings>,
        operator_namespace: String,
    ) -> Self {
        let companions = CompanionWriter::new(client.clone());
        let [driver_permits, executor_permits] = [BULK_CONCURRENCY; 2].map(Semaphore::new);
        Self {
            client,
            secrets,
            companions,
            admission_rules,
            launcher,
            operator_namespace,
            driver_permits,
            executor_permits,
        }
    }

    /// Stores the attempt in the job's Secret, and then creates its pod.
    pub async fn create_driver(
        &self,
        job: &JobContext,
        spec: &CompressedSpec,
        request: &DriverPodRequest,
    ) -> Result<Box<PodInfo>, WriteError> {
        let DriverPodRequest { assignment, attempt_number, auth_secret } = request;
        info!(job = job.format_path(), attempt = attempt_number, node = assignment.node, "launching the driver");
        with_permit(&self.driver_permits, || async {
            let plan = spec.decompress()?.plan;
            let (owner, (), ()) = tokio::try_join!(
                self.companions.ensure_pod_owner(job, spec, JobKind::Driver),
                self.secrets.store_attempt(job, spec, assignment.driver_pod_sequence, auth_secret),
                check_submission_secret(&self.client, job, &plan)
            )?;
            let pod = build_driver_pod(&plan, &self.build_context(job, owner, assignment), *attempt_number);
            drop(plan);
            self.create_or_adopt(job, Role::Driver(assignment.driver_pod_sequence), pod).await
        })
        .await
    }

    pub async fn create_executor(
        &self,
        job: &JobContext,
        spec: &CompressedSpec,
        request: &ExecutorPodRequest,
    ) -> Result<Box<PodInfo>, WriteError> {
        with_permit(&self.executor_permits, || async {
            let owner = self.companions.ensure_pod_owner(job, spec, JobKind::Application).await?;
            let context = self.build_context(job, owner, &request.assignment);
            let mut pod = build_executor_pod(&spec.decompress()?.plan, &context, &request.executor);
            pod.owner_references_mut().extend(request.driver_pod.as_ref().map(PodRef::to_owner_reference));
            self.create_or_adopt(job, Role::Executor(request.executor.id), pod).await
        })
        .await
    }

    /// Assigns a prestarted executor to an application. The controller repeats this until the watch shows it.
    pub async fn activate_executor(&self, pod: &PodRef, application_id: &str) {
        let annotations = json!({APP_ID_ANNOTATION: application_id});
        let patch = Patch::Merge(json!({"metadata": {"uid": pod.uid, "annotations": annotations}}));
        let (api, params) = (self.get_api(&pod.namespace), Default::default());
        let send_patch = || api.patch_metadata(&pod.name, &params, &patch);
        if let Err(error) = self.client.call(RequestPriority::High, send_patch).await {
            warn!(pod = pod.name, %error, "failed to activate the prestarted executor; retrying");
        }
    }

    /// Sets an expired `activeDeadlineSeconds`, so that the kubelet terminates the containers and keeps the pod.
    pub async fn stop(&self, pod: &PodRef) -> Result<(), ApiError> {
        let patch = Patch::Merge(json!({"metadata": {"uid": pod.uid}, "spec": {"activeDeadlineSeconds": 1}}));
        let (api, params) = (self.get_api(&pod.namespace), Default::default());
        self.client.call(RequestPriority::High, || api.patch(&pod.name, &params, &patch)).await.map(drop)
    }

    /// Fails with a conflict if another pod has the name.
    pub async fn delete(&self, role: Role, pod: &PodRef) -> Result<(), ApiError> {
        let (api, mut params) = (self.get_api(&pod.namespace), delete_params_for_uid(&pod.uid));
        params.grace_period_seconds = matches!(role, Role::Executor(_)).then_some(EXECUTOR_GRACE_PERIOD_SECONDS);
        self.client.call(RequestPriority::High, || api.delete(&pod.name, &params)).await.map(drop)
    }

    fn build_context(&self, job: &JobContext, owner: OwnerReference, assignment: &PodAssignment) -> PodContext {
        PodContext {
            namespace: job.namespace.clone(),
            job_name: job.name.clone(),
            job_uid: job.uid.clone(),
            owner,
            secret_name: job.format_secret_name(),
            driver_pod_sequence: assignment.driver_pod_sequence,
            node: assignment.node.clone(),
            worker: assignment.worker.clone(),
            launcher: self.launcher.clone(),
        }
    }

    async fn create_or_adopt(&self, job: &JobContext, role: Role, pod: Pod) -> Result<Box<PodInfo>, WriteError> {
        let (api, name, params) = (self.get_api(&job.namespace), pod.name_any(), Default::default());
        let pod = WithoutManagedFields(self.admission_rules.adjust_pod(pod));
        let read_own_pod = |WithoutManagedFields(pod): WithoutManagedFields<Pod>| {
            let info = Box::new(PodInfo::new(&pod, &self.operator_namespace));
            info.job_pod.as_ref().is_some_and(|(key, _)| *key == PodKey { job: job.id, role }).then_some(info)
        };
        match self.client.call(RequestPriority::High, || api.create(&params, &pod)).await {
            Ok(created) => read_own_pod(created).ok_or(WriteError::PodLabelsChanged),
            // A request that timed out may have been applied. Its retry then fails on the name or on the quota.
            Err(error) => {
                let existing = self.client.call(RequestPriority::High, || api.get(&name)).await;
                existing.ok().and_then(read_own_pod).ok_or(error.into())
            }
        }
    }

    fn get_api(&self, namespace: &str) -> Api<WithoutManagedFields<Pod>> {
        Api::namespaced(self.client.kube(), namespace)
    }
}
