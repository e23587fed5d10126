//! The state that the RPC and HTTP handlers share.

use std::sync::Arc;

use crate::auth::{Authenticator, Principal};
use crate::kubernetes::JobStore;
use crate::replicas::Replicas;
use crate::settings::Settings;
use crate::submissions::Submissions;

pub struct ServerState {
    pub settings: Arc<Settings>,
    pub replicas: Replicas,
    pub authenticator: Arc<Authenticator>,
    pub job_store: Arc<dyn JobStore>,
}

impl ServerState {
    pub fn open_submissions(&self, principal: Principal) -> Submissions {
        Submissions {
            settings: self.settings.clone(),
            authenticator: self.authenticator.clone(),
            job_store: self.job_store.clone(),
            principal,
        }
    }
}
