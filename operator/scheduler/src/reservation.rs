//! Starvation protection: nodes and quota that are reserved for the first overdue admission requests.
//!
//! Each pass computes the reservations again. A reservation restricts the admission requests after its owner, and
//! executor requests, which are served after all admission requests.

use std::collections::BTreeMap;
use std::sync::Arc;

use spark_standalone_api::{Millis, Resources};

use crate::ids::{JobId, NodeName};
use crate::pending::PendingKind;
use crate::placement::PodGroup;
use crate::pool::{CapacityKind, Node, Pool};
use crate::queue::{Position, SchedulingKey};
use crate::time::compute_backoff;

/// Reserved nodes may run a job that never ends, so others are chosen if they have not drained after this time.
const INITIAL_DRAIN_TIMEOUT: Millis = 600_000;

/// The reservations of the current pass so far, or else of the last pass.
#[derive(Debug, Default)]
pub(crate) struct Reservations {
    nodes: Option<NodeReservation>,
    /// The node reservation of the last pass, until this pass renews it.
    previous_nodes: Option<NodeReservation>,
    /// The owner and the size of the reservation on each namespace's quota.
    quotas: BTreeMap<Arc<str>, (Position, Resources)>,
}

impl Reservations {
    pub fn start_pass(&mut self) {
        *self = Self { previous_nodes: self.nodes.take(), ..Self::default() };
    }

    /// The job for which nodes are reserved.
    pub fn node_owner(&self) -> Option<JobId> {
        self.nodes.as_ref().map(|reservation| reservation.owner.1)
    }

    pub fn has_expired(&self, now: Millis) -> bool {
        self.nodes.as_ref().is_some_and(|reservation| reservation.expires_at <= now)
    }

    pub fn has_nodes(&self) -> bool {
        self.nodes.is_some()
    }

    /// Whether `namespace` has a quota, and no part of it is reserved yet.
    pub fn can_reserve_quota(&self, namespace: &str, pool: &Pool) -> bool {
        pool.get_quota(namespace).is_some() && !self.quotas.contains_key(namespace)
    }

    /// Whether the admission request at `position` may use `node`. `None` stands for an executor request.
    pub fn is_unreserved(&self, node: &Node, position: Option<Position>) -> bool {
        self.nodes.as_ref().is_none_or(|it| !(it.nodes.contains(&node.name) && precedes(it.owner, position)))
    }

    /// The quota that the admission request at `position` may use. `None` stands for an executor request.
    pub fn get_unreserved_quota(&self, namespace: &str, position: Option<Position>, pool: &Pool) -> Resources {
        let mut quota = pool.get_unused_quota(namespace);
        if let Some((_, reserved)) = self.quotas.get(namespace).filter(|(owner, _)| precedes(*owner, position)) {
            quota.subtract(reserved);
        }
        quota
    }

    /// Reserves both nodes and quota for an overdue request. Otherwise it could lack each in turn indefinitely.
    pub fn reserve_for_job(
        &mut self,
        position: Position,
        key: &SchedulingKey,
        pods: PodGroup<'_>,
        pending_kind: PendingKind,
        pool: &Pool,
        now: Millis,
    ) {
        let needs_nodes = match pending_kind {
            PendingKind::InsufficientResources | PendingKind::InterPodRule(_) => true,
            PendingKind::MaxDrivers => key.has_reservation,
            _ => false,
        };
        let reserves_nodes = needs_nodes
            && !self.has_nodes()
            && pods.fits_on_allowed(CapacityKind::Available, pool, |node| key.allows_node(node));
        if reserves_nodes {
            self.nodes = NodeReservation::renew(self.previous_nodes.take(), position, key, pods, pool, now);
        }
        // Reserving quota is useless for pods that fit on no node.
        if (reserves_nodes || pending_kind == PendingKind::InsufficientQuota)
            && !self.quotas.contains_key(&key.namespace)
            && pods.fits(CapacityKind::Available, pool)
        {
            self.quotas.insert(key.namespace.clone(), (position, pods.total_size()));
        }
    }
}

fn precedes(owner: Position, position: Option<Position>) -> bool {
    position.is_none_or(|position| owner < position)
}

#[derive(Debug)]
struct NodeReservation {
    owner: Position,
    nodes: Vec<NodeName>,
    expires_at: Millis,
    /// The nodes that did not drain before their timeout in this round.
    timed_out_nodes: Vec<NodeName>,
    /// How often all nodes have timed out. Each round doubles the timeout, so it eventually exceeds any finite job.
    round_count: u32,
}

impl NodeReservation {
    /// Returns `previous` if it is the same job's, has not expired and is still sufficient. Otherwise chooses nodes.
    fn renew(
        previous: Option<Self>,
        owner: Position,
        key: &SchedulingKey,
        pods: PodGroup<'_>,
        pool: &Pool,
        now: Millis,
    ) -> Option<Self> {
        let (mut timed_out_nodes, mut round_count) = (Vec::new(), 0);
        if let Some(previous) = previous.filter(|previous| previous.owner.1 == owner.1) {
            let mut nodes: Vec<_> = previous.nodes.iter().filter_map(|name| pool.get_schedulable_node(name)).collect();
            nodes.retain(|node| key.allows_node(node));
            nodes.dedup_by_key(|node| node.index);
            if now < previous.expires_at && pods.fits_after_drain(&nodes) {
                return Some(Self { owner, ..previous });
            }
            timed_out_nodes = [previous.timed_out_nodes, previous.nodes].concat();
            round_count = previous.round_count;
        }
        let choose_nodes = |excluded: &[NodeName]| {
            pods.find_reservation_nodes(pool, |node| key.allows_node(node) && !excluded.contains(&node.name))
        };
        let placement = choose_nodes(&timed_out_nodes).or_else(|| {
            timed_out_nodes.clear();
            round_count = round_count.saturating_add(1);
            choose_nodes(&[])
        })?;
        let nodes = placement.driver.into_iter().chain(placement.executor).collect();
        let expires_at = now + compute_backoff(INITIAL_DRAIN_TIMEOUT, round_count, Millis::MAX);
        Some(Self { owner, nodes, expires_at, timed_out_nodes, round_count })
    }
}
