//! Maps each driver connection to the application that it serves, and translates messages in both directions.

use std::sync::Arc;

use spark_rpc::{ExecutorState, Reply, ReplyTo, ToDriver};
use spark_standalone_api::stored::SequenceId;
use spark_standalone_controller::{ApplicationEvent, DriverMessage, Event, ExecutorEnd};
use spark_standalone_diagnostics::ApplicationRemoval;
use spark_standalone_scheduler::JobId;
use spark_standalone_server::{Session, SessionEvent};
use tracing::info;

use super::EventLoop;
use super::replies::ReplyChannel;

impl EventLoop {
    pub(super) fn handle_session_event(&mut self, session: &Arc<Session>, event: SessionEvent) {
        let (job_id, sequence, now) = (session.driver.job_id, session.driver.sequence, self.clock.now());
        match event {
            SessionEvent::Register(registration, endpoint) => {
                match (self.controller.register_driver(job_id, sequence, registration, now), self.jobs.get_mut(&job_id))
                {
                    (Ok(id), Some(job)) => {
                        info!(
                            job = job.context.format_path(),
                            application = id.to_application_id(),
                            "the driver registered"
                        );
                        (job.driver, job.endpoint) = (Some(session.driver.clone()), Some(endpoint));
                        job.sessions.insert(id, session.clone());
                    }
                    (Ok(_), None) => {}
                    (Err(removal), _) => send_removal(session, &removal),
                }
            }
            SessionEvent::Acknowledged(id) => match self.controller.accept_reconnection(job_id, sequence, id) {
                Ok(true) => drop(self.jobs.get_mut(&job_id).map(|job| job.sessions.insert(id, session.clone()))),
                Ok(false) => {}
                Err(removal) => send_removal(session, &removal),
            },
            SessionEvent::Failed(cause) => {
                if let Some(removal) = self.controller.reject_driver(job_id, sequence, &cause, now) {
                    send_removal(session, &removal);
                }
            }
            SessionEvent::RequestExecutors(profiles, reply) => {
                self.forward_request(session, ApplicationEvent::ExecutorsRequested(profiles), reply);
            }
            SessionEvent::KillExecutors(ids, reply) => {
                self.forward_request(session, ApplicationEvent::KillRequested(ids), reply);
            }
            SessionEvent::Unregister => self.end_session(session, ApplicationEvent::Unregistered),
            SessionEvent::Closed => self.end_session(session, ApplicationEvent::Disconnected),
        }
    }

    pub(super) fn send_to_driver(&mut self, job_id: JobId, application_id: SequenceId, message: DriverMessage) {
        let Some(sessions) = self.jobs.get_mut(&job_id).map(|job| &mut job.sessions) else { return };
        let session = match message {
            DriverMessage::Removed(_) => sessions.remove(&application_id),
            _ => sessions.get(&application_id).cloned(),
        };
        if let Some(session) = session {
            session.outgoing.send(convert_message(application_id, message));
        }
    }

    pub(super) fn reconnect_driver(&mut self, job_id: JobId, application_id: SequenceId) {
        match self.jobs.get(&job_id).and_then(|job| job.get_dial_target()) {
            Some((driver, endpoint)) => self.dialer.reconnect(driver, endpoint, application_id),
            None => self.handle_event(Event::Application(job_id, application_id, ApplicationEvent::Disconnected)),
        }
    }

    pub(super) fn remove_client(&self, job_id: JobId, application_id: SequenceId, removal: &ApplicationRemoval) {
        let Some(job) = self.jobs.get(&job_id) else { return };
        if let Some(session) = job.sessions.get(&application_id) {
            send_removal(session, removal);
        } else if let Some((driver, endpoint)) = job.get_dial_target() {
            self.dialer.remove_application(driver, endpoint, application_id, removal.to_string());
        }
    }

    fn forward_request(&mut self, session: &Arc<Session>, event: ApplicationEvent, reply: Option<ReplyTo>) {
        let job_id = session.driver.job_id;
        let Some(application_id) = self.jobs.get(&job_id).and_then(|job| job.find_application(session)) else {
            return reply.into_iter().for_each(|reply| reply.send(Reply::Boolean(false)));
        };
        self.handle_event(Event::Application(job_id, application_id, event));
        if let Some(reply) = reply {
            let request_id = self.replies.insert(ReplyChannel::Acknowledgement(reply));
            self.controller.request_acknowledgement(request_id, job_id);
        }
    }

    fn end_session(&mut self, session: &Arc<Session>, event: ApplicationEvent) {
        let job_id = session.driver.job_id;
        if let Some(job) = self.jobs.get_mut(&job_id)
            && let Some(application_id) = job.find_application(session)
        {
            job.sessions.remove(&application_id);
            self.handle_event(Event::Application(job_id, application_id, event));
        }
    }
}

fn send_removal(session: &Session, removal: &ApplicationRemoval) {
    session.outgoing.send(ToDriver::ApplicationRemoved { message: removal.to_string() });
}

fn convert_message(application_id: SequenceId, message: DriverMessage) -> ToDriver {
    match message {
        DriverMessage::Registered => ToDriver::RegisteredApplication { app_id: application_id.to_application_id() },
        DriverMessage::Removed(removal) => ToDriver::ApplicationRemoved { message: removal.to_string() },
        DriverMessage::ExecutorAdded { id, node, cores, heap_mb } => ToDriver::ExecutorAdded {
            id,
            worker_id: node.to_string(),
            host_port: format!("{node}:0"),
            cores: cores.try_into().unwrap_or(u32::MAX),
            memory_mb: heap_mb.into(),
        },
        DriverMessage::ExecutorEnded { id, end, cause, pod_ip } => {
            // Spark counts no task failure for an executor that has a host and no exit status.
            let host = Some(pod_ip.map_or_default(|ip| ip.to_string()));
            let (state, exit_status, worker_host) = match end {
                ExecutorEnd::Exited(code) => (ExecutorState::Exited, Some(code), None),
                ExecutorEnd::Lost => (ExecutorState::Lost, None, host),
                ExecutorEnd::Decommissioned => (ExecutorState::Decommissioned, None, host),
            };
            ToDriver::ExecutorUpdated { id, state, message: Some(cause.to_string()), exit_status, worker_host }
        }
    }
}
