//! Creates and deletes placeholder pods to match the samples.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::api::{ListParams, Patch};
use kube::{Api, ResourceExt};
use serde_json::json;
use spark_standalone_api::names::PLACEHOLDER_LABEL;
use spark_standalone_k8s::{ApiError, LeaderClient, PodRef, RequestPriority, RetryPolicy, delete_params_for_uid};
use tokio::sync::watch;
use tokio::time::Instant;
use tracing::{info, warn};

use super::changes::{DemandHistory, Placeholder};
use super::sampler::Sample;
use super::settings::Settings;
use super::template::{OCCUPANT_LABEL, Template};

const REJECTION_BACKOFF: Duration = Duration::from_secs(60);
const OWNER_RETRY_POLICY: RetryPolicy = RetryPolicy::new(Duration::from_millis(200), Duration::from_millis(12_800));

#[derive(Debug, thiserror::Error)]
enum ReconcileError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("the placeholder is not a valid pod: {0}")]
    InvalidPod(#[from] serde_json::Error),
    #[error("the operator's own pod does not exist")]
    OwnerNotFound,
}

struct PlaceholderReconciler {
    client: LeaderClient,
    settings: Settings,
    pods: Api<Pod>,
    leader_pod: Pod,
    history: DemandHistory,
    /// When the API server last rejected a pod, by its spec hash.
    rejection_times: HashMap<String, Instant>,
    labelled_occupant_uids: HashSet<String>,
    /// Whether the last list was empty and no pod has been created since.
    is_known_empty: bool,
}

/// Reconciles after each sample, so a failure is retried with the next one.
pub async fn run(
    client: LeaderClient,
    settings: Settings,
    namespace: String,
    pod_name: String,
    mut samples: watch::Receiver<Sample>,
) {
    let pods = Api::namespaced(client.kube(), &namespace);
    let should_retry = |error: &ReconcileError| {
        log_failure(error);
        true
    };
    let Ok(leader_pod) = OWNER_RETRY_POLICY.run(|| fetch_pod(&client, &pods, &pod_name), should_retry).await else {
        return;
    };
    let mut reconciler = PlaceholderReconciler {
        client,
        settings,
        pods,
        leader_pod,
        history: DemandHistory::default(),
        rejection_times: HashMap::new(),
        labelled_occupant_uids: HashSet::new(),
        is_known_empty: false,
    };
    while samples.changed().await.is_ok() {
        let sample = samples.borrow_and_update().clone();
        if let Err(error) = reconciler.reconcile(sample).await {
            log_failure(&error);
        }
    }
}

fn log_failure(error: &ReconcileError) {
    warn!(%error, "failed to update the placeholders; retrying");
}

async fn fetch_pod(client: &LeaderClient, pods: &Api<Pod>, name: &str) -> Result<Pod, ReconcileError> {
    let params = ListParams::default().fields(&format!("metadata.name={name}"));
    let list = client.call(RequestPriority::Low, || pods.list(&params)).await?;
    list.items.into_iter().next().ok_or(ReconcileError::OwnerNotFound)
}

impl PlaceholderReconciler {
    async fn reconcile(&mut self, sample: Sample) -> Result<(), ReconcileError> {
        let templates: Vec<_> =
            sample.unschedulable_pods.iter().map(|pod| Template::new(pod, &self.settings, &self.leader_pod)).collect();
        self.history.add_sample(templates.iter().map(|template| &template.spec_hash));
        if self.is_known_empty && templates.is_empty() {
            return Ok(());
        }
        let params = ListParams::default().labels(PLACEHOLDER_LABEL);
        let existing: Vec<_> = self.call(|| self.pods.list(&params)).await?.iter().map(parse_placeholder).collect();
        let changes = self.history.compute_changes(&existing, &sample.nodes_in_use, self.settings.max);
        self.is_known_empty = existing.is_empty() && changes.create.is_empty();
        if !self.is_known_empty {
            self.label_occupants(&sample.occupants).await?;
        }

        for placeholder in changes.delete {
            let params = delete_params_for_uid(&placeholder.uid);
            match self.call(|| self.pods.delete(&placeholder.name, &params)).await {
                Err(error) if !error.is_not_found() && !error.is_conflict() => return Err(error.into()),
                _ => {}
            }
        }
        self.rejection_times.retain(|_, time| time.elapsed() < REJECTION_BACKOFF);
        for (name, spec_hash) in changes.create {
            if let Some(template) = templates.iter().find(|template| template.spec_hash == spec_hash)
                && !self.rejection_times.contains_key(&spec_hash)
            {
                self.create_placeholder(template, &name).await?;
            }
        }
        Ok(())
    }

    async fn create_placeholder(&mut self, template: &Template, name: &str) -> Result<(), ReconcileError> {
        let (pod, params) = (template.build_pod(name)?, Default::default());
        match self.call(|| self.pods.create(&params, &pod)).await {
            Ok(_) => info!(pod = name, "created a placeholder"),
            Err(error) if error.is_conflict() => {}
            Err(error) if error.is_transient() => return Err(error.into()),
            // One job's invalid selector must not block the placeholders of other jobs.
            Err(error) => {
                warn!(pod = name, %error, "the API server rejected a placeholder");
                self.rejection_times.insert(template.spec_hash.clone(), Instant::now());
            }
        }
        Ok(())
    }

    async fn label_occupants(&mut self, occupants: &[PodRef]) -> Result<(), ApiError> {
        let current_uids: HashSet<_> = occupants.iter().map(|pod| &pod.uid).collect();
        self.labelled_occupant_uids.retain(|uid| current_uids.contains(uid));
        for pod in occupants {
            if self.labelled_occupant_uids.contains(&pod.uid) {
                continue;
            }
            let patch = Patch::Merge(json!({"metadata": {"uid": pod.uid, "labels": {OCCUPANT_LABEL: "true"}}}));
            let (api, params) = (Api::<Pod>::namespaced(self.client.kube(), &pod.namespace), Default::default());
            match self.call(|| api.patch(&pod.name, &params, &patch)).await {
                Err(error) if error.is_transient() => return Err(error),
                Err(error) if !error.is_not_found() => warn!(pod = pod.name, %error, "cannot label the pod"),
                _ => {}
            }
            self.labelled_occupant_uids.insert(pod.uid.clone());
        }
        Ok(())
    }

    async fn call<T, F: Future<Output = kube::Result<T>>>(&self, request: impl Fn() -> F) -> Result<T, ApiError> {
        self.client.call(RequestPriority::Low, request).await
    }
}

fn parse_placeholder(pod: &Pod) -> Placeholder {
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    Placeholder {
        name: pod.name_any(),
        uid: pod.uid().unwrap_or_default(),
        spec_hash: pod.labels().get(PLACEHOLDER_LABEL).cloned().unwrap_or_default(),
        node: pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref()).map(Into::into),
        is_terminated: matches!(phase, Some("Succeeded" | "Failed")),
        is_deleting: pod.metadata.deletion_timestamp.is_some(),
    }
}
