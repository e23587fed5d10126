//! The watches of one leader epoch.

use std::fmt::Debug;
use std::time::Duration;

use futures::StreamExt;
use futures::future::{join_all, try_join_all};
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::core::PartialObjectMeta;
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use spark_standalone_api::JobKind;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{debug, warn};

use crate::client::{ApiError, Change, WithoutManagedFields, watch_changes};
use crate::message::{Message, WatchEvent};
use crate::observe::{ClusterChange, JobObject, NodeInfo, ObjectReader, PodInfo, QuotaInfo, list_optional_kinds};
use crate::tasks::spawn_cancellable;

/// How long `JobsListed` waits for the first lists of the optional kinds.
const OPTIONAL_LIST_TIMEOUT: Duration = Duration::from_secs(5);
/// Between probes of an optional kind, after a transient error.
const TRANSIENT_PROBE_INTERVAL: Duration = Duration::from_secs(2);
/// Between probes of an optional kind that is forbidden, or that the API server does not serve.
const UNAVAILABLE_PROBE_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Watches {
    client: kube::Client,
    epoch_token: CancellationToken,
    sender: mpsc::Sender<Message>,
}

/// Completes once the objects of a watch's first list are in the channel.
type FirstList = oneshot::Receiver<()>;

impl Watches {
    /// All watches end when `epoch_token` is cancelled.
    pub fn new(client: kube::Client, epoch_token: CancellationToken, sender: mpsc::Sender<Message>) -> Self {
        Self { client, epoch_token, sender }
    }

    /// Watches everything but pods. Sends [`WatchEvent::JobsListed`] once nodes, their Leases, quotas and jobs are
    /// listed, and each optional kind is listed, has failed, or has exceeded `OPTIONAL_LIST_TIMEOUT`.
    pub fn start_cluster_and_job_watches(&self) {
        let node_leases: Api<WithoutManagedFields<PartialObjectMeta<Lease>>> =
            Api::namespaced(self.client.clone(), "kube-node-lease");
        let required_lists = [
            self.start_watch(
                Api::all(self.client.clone()),
                |node| Box::new(NodeInfo::new(node)),
                |change| Some(WatchEvent::Cluster(ClusterChange::Node(change))),
            ),
            self.start_watch(Api::all(self.client.clone()), QuotaInfo::new, |change| {
                Some(WatchEvent::Cluster(ClusterChange::Quota(change)))
            }),
            self.start_watch(
                node_leases,
                |lease| lease.name_any().into(),
                |change| Some(WatchEvent::Cluster(ClusterChange::NodeLease(change))),
            ),
            self.start_job_watch(JobKind::Application),
            self.start_job_watch(JobKind::Driver),
        ];
        let optional_lists = list_optional_kinds().map(|(resource, reader)| {
            let (listed, first_list) = oneshot::channel();
            spawn_cancellable(&self.epoch_token, self.clone().watch_optional_kind(resource, reader, listed));
            first_list
        });
        let watches = self.clone();
        spawn_cancellable(&self.epoch_token, async move {
            if timeout(OPTIONAL_LIST_TIMEOUT, join_all(optional_lists)).await.is_err() {
                warn!(
                    ?OPTIONAL_LIST_TIMEOUT,
                    "Scheduling starts before all volumes, classes and namespaces are listed"
                );
            }
            if try_join_all(required_lists).await.is_ok() {
                watches.send(WatchEvent::JobsListed).await;
            }
        });
    }

    pub fn start_pod_watch(&self, operator_namespace: String) {
        let read_pod = move |pod| Box::new(PodInfo::new(&pod, &operator_namespace));
        self.start_watch(Api::all(self.client.clone()), read_pod, |change| {
            Some(match change {
                Change::Applied(uid, pod) => WatchEvent::PodApplied(uid, pod),
                Change::Deleted(uid) => WatchEvent::PodDeleted(uid),
                Change::Listed => WatchEvent::PodsListed,
            })
        });
    }

    fn start_job_watch(&self, kind: JobKind) -> FirstList {
        let api = Api::all_with(self.client.clone(), &kind.api_resource());
        let read_job = move |object| Box::new(JobObject::new(kind, object));
        self.start_watch(api, read_job, |change| match change {
            Change::Applied(_, object) => Some(WatchEvent::JobApplied(object)),
            Change::Deleted(uid) => Some(WatchEvent::JobDeleted(uid)),
            Change::Listed => None,
        })
    }

    fn start_watch<K, T>(
        &self,
        api: Api<WithoutManagedFields<K>>,
        read_object: impl Fn(K) -> T + Send + 'static,
        build_event: fn(Change<T>) -> Option<WatchEvent>,
    ) -> FirstList
    where
        K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
        T: Send + 'static,
    {
        let (watches, (listed, first_list)) = (self.clone(), oneshot::channel());
        spawn_cancellable(&self.epoch_token, async move {
            watches.forward_changes(watch_changes(api, "", read_object), build_event, Some(listed)).await;
        });
        first_list
    }

    /// Probes the kind until it can be listed, and then watches it. Drops `listed` after the first failed probe.
    async fn watch_optional_kind(self, resource: ApiResource, reader: ObjectReader, listed: oneshot::Sender<()>) {
        let api = Api::<WithoutManagedFields<DynamicObject>>::all_with(self.client.clone(), &resource);
        let mut listed = Some(listed);
        while let Err(error) = api.list(&ListParams::default().limit(1)).await.map_err(ApiError::from) {
            // Older API servers do not serve the kinds of dynamic resource allocation.
            if listed.take().is_some() && !error.is_not_found() {
                warn!(resource = resource.plural, %error, "Placement ignores this resource until it can be listed");
            } else {
                debug!(resource = resource.plural, %error, "Cannot list the resource");
            }
            sleep(if error.is_transient() { TRANSIENT_PROBE_INTERVAL } else { UNAVAILABLE_PROBE_INTERVAL }).await;
        }
        let changes = watch_changes(api, "", |object| Box::new(reader(&object)));
        self.forward_changes(changes, |change| Some(WatchEvent::Cluster(ClusterChange::Object(change))), listed).await;
    }

    async fn forward_changes<T>(
        &self,
        changes: impl futures::Stream<Item = Change<T>>,
        build_event: fn(Change<T>) -> Option<WatchEvent>,
        mut listed: Option<oneshot::Sender<()>>,
    ) {
        let mut changes = std::pin::pin!(changes);
        while let Some(change) = changes.next().await {
            if let Some(listed) = listed.take_if(|_| matches!(change, Change::Listed)) {
                let _ = listed.send(());
            }
            if let Some(event) = build_event(change) {
                self.send(event).await;
            }
        }
    }

    async fn send(&self, event: WatchEvent) {
        // The channel closes only when the epoch has ended.
        let _ = self.sender.send(Message::Watch(event)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::write::fixtures::create_job;

    /// Returns the job events of the next 30 s.
    async fn collect_job_events(receiver: &mut mpsc::Receiver<Message>) -> Vec<&'static str> {
        sleep(Duration::from_secs(30)).await;
        let job_events = std::iter::from_fn(|| receiver.try_recv().ok()).filter_map(|message| match message {
            Message::Watch(WatchEvent::JobApplied(_)) => Some("applied"),
            Message::Watch(WatchEvent::JobsListed) => Some("listed"),
            _ => None,
        });
        job_events.collect()
    }

    #[tokio::test(start_paused = true)]
    async fn jobs_listed_waits_for_every_required_kind_and_for_no_forbidden_optional_kind() {
        for required_resource in [&["nodes"], &["leases"], &["resourcequotas"], &["sparkdrivers"]] {
            let ((server, _), (sender, mut receiver)) = (create_job(None), mpsc::channel(64));
            let token = CancellationToken::new();
            server.set_forbidden_resources(required_resource);
            Watches::new(server.create_client(), token.clone(), sender).start_cluster_and_job_watches();
            assert_eq!(collect_job_events(&mut receiver).await, ["applied"], "{required_resource:?}");

            server.set_forbidden_resources(&[]);
            assert_eq!(collect_job_events(&mut receiver).await, ["listed"], "{required_resource:?}");
            token.cancel();
        }

        let ((server, _), (sender, mut receiver)) = (create_job(None), mpsc::channel(64));
        server.set_forbidden_resources(&["persistentvolumes"]);
        Watches::new(server.create_client(), CancellationToken::new(), sender).start_cluster_and_job_watches();
        assert_eq!(collect_job_events(&mut receiver).await, ["applied", "listed"]);
    }
}
