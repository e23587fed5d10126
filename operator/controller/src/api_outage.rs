//! The fencing decision for a watchdog's check while no leader responds.
//!
//! A supervised driver stops itself once its checks have gone unanswered for the watchdog's timeout. A replica may
//! reset that timeout without a leader only if no leader can be relaunching the driver, which requires that the API
//! server is unreachable from every replica. A replica that is partitioned together with the driver observes the same
//! as one whose API server is down, so its own observation is not sufficient.

use std::collections::BTreeMap;
use std::net::IpAddr;

/// The other replicas, as last observed while the API server was reachable.
#[derive(Clone, Debug, Default)]
pub struct PeerView {
    pub peers_by_uid: BTreeMap<String, Peer>,
    /// Whether the replicas have been listed at least once.
    pub is_synced: bool,
    pub is_single_node_cluster: bool,
}

#[derive(Clone, Debug)]
pub struct Peer {
    pub ip: IpAddr,
    pub node_name: String,
    /// A terminating replica does not acquire the Lease again.
    pub is_terminating: bool,
}

impl PeerView {
    /// Returns the peers that must confirm an outage that this replica observes. Returns `None` if no confirmation
    /// suffices: the peers are unknown, or the cluster has several nodes and every replica runs on `driver_node`.
    pub fn select_outage_witnesses(&self, local_node: &str, driver_node: &str) -> Option<Vec<IpAddr>> {
        let witnesses = || self.peers_by_uid.values().filter(|peer| !peer.is_terminating);
        let has_other_node = local_node != driver_node || witnesses().any(|peer| peer.node_name != driver_node);
        let is_conclusive = self.is_synced && (self.is_single_node_cluster || has_other_node);
        is_conclusive.then(|| witnesses().map(|peer| peer.ip).collect())
    }
}

/// `reaches_api` has each witness's response, or `None` if it did not respond, in which case it may be the leader.
pub fn confirm_api_outage(reaches_api: impl IntoIterator<Item = Option<bool>>) -> bool {
    reaches_api.into_iter().all(|response| response == Some(false))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PEER_IP: IpAddr = IpAddr::V4(std::net::Ipv4Addr::new(10, 0, 0, 2));

    fn build_view(peer_node: &str, is_terminating: bool) -> PeerView {
        let peer = Peer { ip: PEER_IP, node_name: peer_node.to_owned(), is_terminating };
        PeerView { peers_by_uid: [("uid".to_owned(), peer)].into(), is_synced: true, is_single_node_cluster: false }
    }

    #[test]
    fn one_replica_must_be_on_another_node_than_the_driver() {
        assert_eq!(build_view("b", false).select_outage_witnesses("a", "a"), Some(vec![PEER_IP]));
        assert_eq!(build_view("a", false).select_outage_witnesses("b", "a"), Some(vec![PEER_IP]));
        assert_eq!(build_view("a", false).select_outage_witnesses("a", "a"), None);
        let single_node = PeerView { is_single_node_cluster: true, ..build_view("a", false) };
        assert_eq!(single_node.select_outage_witnesses("a", "a"), Some(vec![PEER_IP]));
    }

    #[test]
    fn terminating_peers_are_not_witnesses_and_unlisted_peers_prevent_confirmation() {
        assert_eq!(build_view("b", true).select_outage_witnesses("a", "a"), None);
        assert_eq!(build_view("b", true).select_outage_witnesses("c", "a"), Some(vec![]));
        assert_eq!(PeerView::default().select_outage_witnesses("c", "a"), None);
    }

    #[test]
    fn every_witness_must_confirm() {
        assert!(confirm_api_outage([Some(false), Some(false)]));
        assert!(!confirm_api_outage([Some(false), Some(true)]));
        assert!(!confirm_api_outage([Some(false), None]));
    }
}
