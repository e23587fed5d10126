//! The state that all jobs share.

use spark_standalone_api::Millis;
use spark_standalone_api::stored::SequenceId;
use spark_standalone_scheduler::{Scheduler, seconds_to_millis};

use crate::action::Action;
use crate::settings::Settings;

#[derive(Debug)]
pub(crate) struct Context {
    pub settings: Settings,
    pub scheduler: Scheduler,
    pub now: Millis,
    /// Distinguishes this leader's checkpoints from those of every other leader.
    pub leader_epoch: i64,
    /// The minimum time between two status writes of a job that change only its message or its executor counts.
    pub refresh_interval: Millis,
    pub actions: Vec<Action>,
    last_id: SequenceId,
}

impl Context {
    pub fn new(settings: Settings, leader_epoch: i64, now: Millis) -> Self {
        Self {
            scheduler: Scheduler::new(&settings.to_placement_settings(), leader_epoch.cast_unsigned()),
            settings,
            now,
            leader_epoch,
            refresh_interval: 0,
            actions: Vec::new(),
            last_id: SequenceId::default(),
        }
    }

    /// Returns a driver ID or application ID that is greater than all earlier ones.
    pub fn generate_id(&mut self) -> SequenceId {
        self.last_id = self.last_id.after(self.now);
        self.last_id
    }

    /// Makes all later IDs greater than `id`, which an earlier leader generated.
    pub fn observe_id(&mut self, id: SequenceId) {
        self.last_id = self.last_id.max(id);
    }

    pub fn is_expired(&self, deadline: Option<Millis>) -> bool {
        deadline.is_some_and(|deadline| deadline <= self.now)
    }

    pub fn get_node_timeout(&self) -> Millis {
        seconds_to_millis(self.settings.worker_timeout_seconds)
    }

    pub fn is_node_lost(&self, node: &str) -> bool {
        self.scheduler.get_node_loss(node).is_some()
    }
}
