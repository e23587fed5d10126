//! The server's view of the leader election.

use std::net::IpAddr;

use futures::future::BoxFuture;
use spark_standalone_k8s::Leadership;

pub struct ElectionLeadership(pub Leadership);

impl spark_standalone_server::Leadership for ElectionLeadership {
    fn get_remote_leader(&self) -> Option<IpAddr> {
        self.0.get_leader_ip()
    }

    fn wait_for_leader_change(&self, current: Option<IpAddr>) -> BoxFuture<'_, ()> {
        Box::pin(async move { self.0.clone().wait_for_leader_change(current).await })
    }

    fn has_ever_reached_api(&self) -> bool {
        self.0.has_ever_reached_api()
    }

    fn is_api_reachable(&self) -> bool {
        self.0.is_api_reachable()
    }

    fn confirms_api_outage(&self) -> bool {
        self.0.confirms_api_outage()
    }
}
