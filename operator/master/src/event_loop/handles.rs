//! What the event loop needs in order to make calls for a job. The job's state is in the controller.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use spark_standalone_api::stored::SequenceId;
use spark_standalone_k8s::{JobContext, SingleFlight};
use spark_standalone_server::{DriverEndpoint, DriverIdentity, Session};

pub(super) struct JobHandles {
    pub context: Arc<JobContext>,
    /// The credentials of the latest attempt.
    pub driver: Option<Arc<DriverIdentity>>,
    /// Where that attempt's driver listens, once it has registered.
    pub endpoint: Option<DriverEndpoint>,
    /// The connection of each application that has not been sent its removal.
    pub sessions: BTreeMap<SequenceId, Arc<Session>>,
}

impl JobHandles {
    pub fn new(context: JobContext) -> Box<Self> {
        Box::new(Self { context: Arc::new(context), driver: None, endpoint: None, sessions: BTreeMap::new() })
    }

    pub fn find_application(&self, session: &Arc<Session>) -> Option<SequenceId> {
        self.sessions.iter().find(|(_, other)| Arc::ptr_eq(other, session)).map(|(application_id, _)| *application_id)
    }

    pub fn get_dial_target(&self) -> Option<(Arc<DriverIdentity>, DriverEndpoint)> {
        self.driver.clone().zip(self.endpoint.clone())
    }
}

/// The calls that the controller repeats until they take effect. A repetition is dropped while one is in flight.
#[derive(Default)]
pub(super) struct InFlightCalls {
    /// By pod UID.
    pub activations: HashMap<String, SingleFlight>,
    /// By pod UID.
    pub deletions: HashMap<String, SingleFlight>,
    pub warning_fetch: SingleFlight,
}

impl InFlightCalls {
    pub fn remove_completed(&mut self) {
        for calls in [&mut self.activations, &mut self.deletions] {
            calls.retain(|_, call| call.is_running());
            calls.shrink_to_fit();
        }
    }
}
