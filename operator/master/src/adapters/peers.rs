//! Watches the other replicas' pods.

use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use spark_standalone_controller::{Peer, PeerView};
use spark_standalone_k8s::{Change, watch_changes};
use tokio::sync::watch;

const REPLICA_SELECTOR: &str = "app.kubernetes.io/name=spark-standalone-operator,app.kubernetes.io/component=master";
const NODE_COUNT_INTERVAL: Duration = Duration::from_secs(30);

/// The view keeps its last value while the API server is unreachable.
pub fn watch_peers(client: kube::Client, namespace: &str, own_pod_name: String) -> watch::Receiver<PeerView> {
    let (view, receiver) = watch::channel(PeerView::default());
    let pods = Api::namespaced(client.clone(), namespace);
    tokio::spawn(poll_node_count(Api::all(client), view.clone()));
    tokio::spawn(watch_changes(pods, REPLICA_SELECTOR, move |pod| parse_peer(pod, &own_pod_name)).for_each(
        move |change| {
            view.send_modify(|view| match change {
                Change::Applied(uid, Some(peer)) => drop(view.peers_by_uid.insert(uid, peer)),
                Change::Applied(uid, None) | Change::Deleted(uid) => drop(view.peers_by_uid.remove(&uid)),
                Change::Listed => view.is_synced = true,
            });
            std::future::ready(())
        },
    ));
    receiver
}

fn parse_peer(pod: Pod, own_pod_name: &str) -> Option<Peer> {
    let (is_other, is_terminating) = (pod.name_any() != own_pod_name, pod.metadata.deletion_timestamp.is_some());
    let status = pod.status.filter(|status| is_other && status.phase.as_deref() == Some("Running"))?;
    Some(Peer { ip: status.pod_ip?.parse().ok()?, node_name: pod.spec?.node_name?, is_terminating })
}

async fn poll_node_count(nodes: Api<Node>, view: watch::Sender<PeerView>) {
    let params = ListParams::default().limit(2);
    loop {
        if let Ok(Ok(list)) = tokio::time::timeout(NODE_COUNT_INTERVAL, nodes.list_metadata(&params)).await {
            view.send_modify(|view| view.is_single_node_cluster = list.items.len() == 1);
        }
        tokio::time::sleep(NODE_COUNT_INTERVAL).await;
    }
}
