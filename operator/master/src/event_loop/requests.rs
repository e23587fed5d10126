//! Translates the server's requests.

use std::sync::Arc;

use spark_standalone_controller::{ApplicationEvent, AttemptPod, ClientQuery, Event};
use spark_standalone_diagnostics::{JobView, Overview};
use spark_standalone_scheduler::JobId;
use spark_standalone_server::{
    DriverIdentity, FencingRequest, LaunchSpecRequest, LaunchSpecResponse, PodReport, ReportContent, Request,
};

use super::EventLoop;
use super::replies::ReplyChannel;

impl EventLoop {
    pub(super) fn handle_request(&mut self, request: Request) {
        match request {
            Request::Fencing(request) if request.reply.is_closed() => {}
            Request::Fencing(FencingRequest { job_id, sequence, pod_uid, archive_miss, reply }) => {
                let id = self.replies.insert(ReplyChannel::Fencing(reply));
                self.controller.request_fencing_decision(id, AttemptPod { job_id, sequence, pod_uid }, archive_miss);
            }
            Request::GetLaunchSpec(request) => {
                let LaunchSpecRequest { job_id, sequence, ref pod_uid, ref token, .. } = request;
                if self
                    .get_driver(job_id)
                    .is_some_and(|it| it.sequence == sequence && it.launch_key.matches_token(token))
                {
                    let pod = AttemptPod { job_id, sequence, pod_uid: pod_uid.clone() };
                    let id = self.replies.insert(ReplyChannel::Activation(Box::new(request)));
                    self.controller.request_activation(id, pod);
                } else {
                    let _ = request.reply.send(LaunchSpecResponse::Forbidden);
                }
            }
            Request::PodReport(report) => self.handle_pod_report(report),
            Request::FindDrivers(source_ip, reply) => {
                let job_ids = self.controller.find_drivers(source_ip).into_iter();
                let _ = reply.send(job_ids.filter_map(|job_id| self.get_driver(job_id).cloned()).collect());
            }
            Request::FindClientJob(request) => {
                let query = match &request.uid {
                    Some(uid) => ClientQuery::Created(JobId::new(&request.namespace, uid)),
                    None => ClientQuery::Context {
                        namespace: request.namespace.clone(),
                        label: request.context_label.clone(),
                    },
                };
                let id = self.replies.insert(ReplyChannel::ClientJob(Box::new(request)));
                self.controller.request_client_job(id, query);
            }
            Request::GetOverview(reply) => drop(reply.send(self.build_overview())),
            Request::SessionEvent(session, event) => self.handle_session_event(&session, *event),
            Request::ReconnectFailed { job_id, application_id, is_refused } => {
                let event =
                    if is_refused { ApplicationEvent::ConnectionRefused } else { ApplicationEvent::Disconnected };
                self.handle_event(Event::Application(job_id, application_id, event));
            }
        }
    }

    pub(super) fn get_driver(&self, job_id: JobId) -> Option<&Arc<DriverIdentity>> {
        self.jobs.get(&job_id)?.driver.as_ref()
    }

    fn handle_pod_report(&mut self, PodReport { job_id, sequence, pod_uid, content }: PodReport) {
        match content {
            ReportContent::DriverStopped { token } => {
                // Without a valid token, a relaunch waits for the kubelet or for the watchdog's timeout.
                if self.get_driver(job_id).is_some_and(|it| it.sequence == sequence && it.stop_token.matches(&token)) {
                    self.handle_event(Event::DriverStopped { job_id, sequence, pod_uid });
                }
            }
            ReportContent::ArchiveMiss(miss) => {
                self.handle_event(Event::ArchiveMissed { job_id, sequence, pod_uid, miss })
            }
        }
    }

    /// It blocks the event loop, so it only copies data: it formats no message and builds no pod.
    fn build_overview(&self) -> Overview {
        let mut snapshots = Vec::from_iter(self.controller.list_jobs());
        snapshots.sort_unstable_by_key(|snapshot| (snapshot.report.checkpoint.driver_id, snapshot.id));
        let mut jobs = Vec::with_capacity(snapshots.len());
        jobs.extend(snapshots.into_iter().filter_map(|snapshot| {
            let job = &self.jobs.get(&snapshot.id)?.context;
            let description =
                self.controller.get_run(snapshot.id).map_or_default(|run| run.compressed.description.clone());
            let view = JobView::new(&job.namespace, &job.name, job.submission_id.as_deref(), snapshot.report);
            Some(view.with_snapshot(snapshot, description))
        }));
        let address = self.config.build_master_address();
        Overview {
            time: self.clock.now(),
            url: format!("spark://{}:{}", address.host, address.rpc_port),
            leader: self.config.pod_name.clone(),
            leader_since: self.clock.start_time(),
            placement: self.controller.settings().to_placement_settings(),
            workers: self.controller.list_workers().collect(),
            jobs,
        }
    }
}
