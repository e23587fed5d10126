//! The API server: it applies the leader's requests late, out of order, twice or never.

use std::net::{IpAddr, Ipv4Addr};

use spark_standalone_api::stored::{Checkpoint, Conflict};
use spark_standalone_controller::{Action, Event, Phase, PodKey, PodView, Role};
use spark_standalone_diagnostics::{Disruption, PodCreateError, StatusReport};
use spark_standalone_scheduler::JobId;

use crate::fixtures::{build_pod_view, build_secret_error};
use crate::world::{ApiRequest, Input, StoredPod, StoredSecret, World};

#[expect(clippy::large_enum_variant, reason = "it is only returned")]
enum Response {
    None,
    Input(Input),
    /// The writer repeats the request.
    Retry,
}

impl From<Event> for Response {
    fn from(event: Event) -> Self {
        Self::Input(Input::Event(event))
    }
}

impl World {
    pub fn step_api_server(&mut self) {
        let now = self.now;
        let mut requests: Vec<_> = self.api_requests.extract_if(.., |request| request.arrives_at <= now).collect();
        self.random.shuffle(&mut requests);
        for request in requests {
            let is_awaited = self.leader.as_ref().is_some_and(|leader| Some(leader.epoch) == request.epoch);
            // A write that terminates a started attempt is the most dangerous one to leave in flight.
            let crash_odds = if terminates_attempt(&request.action) { 4 } else { 30 };
            if is_awaited && self.draw_operator_fault(crash_odds) {
                self.api_requests.push(request);
                self.crash_leader();
            } else if !self.is_api_up() || self.draw_operator_fault(12) {
                self.time_out_request(request, is_awaited);
            } else {
                self.apply_request(request, is_awaited);
            }
        }
    }

    /// Begins a graceful deletion.
    pub fn delete_pod(&mut self, index: usize, disruption: Disruption) {
        let view = &mut self.pods[index].view;
        if !std::mem::replace(&mut view.is_deleting, true) {
            if !matches!(view.phase, Phase::Ended(_)) {
                view.disruption = Some(disruption);
            }
            self.publish_pod(index);
        }
    }

    pub fn delete_job(&mut self, job_id: JobId) {
        self.get_job_mut(job_id).exists = false;
        self.publish_job(job_id);
    }

    /// The sender cannot tell whether the request was applied, or will be.
    fn time_out_request(&mut self, request: ApiRequest, is_awaited: bool) {
        if self.is_api_up() && self.random.bool() {
            let arrives_at = if self.random.bool() { self.now } else { self.draw_future_time(0..=30) };
            self.api_requests.push(ApiRequest { epoch: None, arrives_at, ..request.clone() });
        }
        let has_retries_left = self.random.bool();
        match (&request.action, get_created_key(&request.action)) {
            _ if !is_awaited => {}
            (_, Some(key)) if !has_retries_left => {
                self.send_event(Event::PodCreateFailed(key, PodCreateError::Transient("timeout".into())));
            }
            // The writer relies on the controller to repeat these.
            (Action::DeletePod(..) | Action::ActivateExecutor { .. }, _) if !has_retries_left => {}
            _ => self.api_requests.push(ApiRequest { arrives_at: self.now + 1_000, ..request }),
        }
    }

    fn apply_request(&mut self, mut request: ApiRequest, is_awaited: bool) {
        trace!(self, "applied, awaited {is_awaited}: {:?}", request.action);
        let response = match &request.action {
            Action::SaveStatus { job_id, base, report, .. } => {
                self.save_status(*job_id, base.as_deref(), report, &mut request.version)
            }
            Action::DeleteJob(job_id) => {
                self.delete_job(*job_id);
                Response::None
            }
            Action::LoadSecret(job_id) => {
                let job = self.get_job(*job_id);
                match job.secret.clone().filter(|_| job.exists).filter(|_| !self.draw_workload_fault(10)) {
                    Some(secret) => Response::Input(Input::SecretLoaded(*job_id, secret)),
                    None => Event::SecretUnavailable(*job_id, build_secret_error("not found")).into(),
                }
            }
            Action::FetchLog(_, pod) => {
                let log = self.find_pod(&pod.uid).map(|index| self.pods[index].log.to_owned());
                Event::LogFetched { pod_uid: pod.uid.clone(), log: log.filter(|_| !self.draw_workload_fault(10)) }
                    .into()
            }
            Action::ActivateExecutor { pod, .. }
            | Action::StopPod(_, pod)
            | Action::DeletePod(_, pod)
            | Action::CheckPodExists(pod) => self.apply_pod_request(&request.action, &pod.uid),
            _ => self.create_pod(&request).into(),
        };
        let Some(leader) = self.leader.as_mut().filter(|_| is_awaited) else { return };
        match response {
            Response::None => {}
            Response::Input(input) => {
                if let Input::Event(Event::StatusSaved(job_id)) = input {
                    leader.versions.insert(job_id, request.version);
                }
                self.send_input(input);
            }
            Response::Retry => self.api_requests.push(request),
        }
    }

    fn apply_pod_request(&mut self, action: &Action, uid: &str) -> Response {
        match (action, self.find_pod(uid)) {
            (Action::ActivateExecutor { .. }, None) => {}
            (_, None) => return Event::PodNotFound(uid.to_owned()).into(),
            (Action::ActivateExecutor { .. }, Some(index)) => {
                self.pods[index].view.is_prestarted = false;
                self.publish_pod(index);
            }
            (Action::StopPod(..), Some(index)) => self.pods[index].is_stopping = true,
            (Action::DeletePod(..), Some(index)) => self.delete_pod(index, Disruption::Deleted),
            _ => {}
        }
        Response::None
    }

    fn save_status(
        &mut self,
        job_id: JobId,
        base: Option<&Checkpoint>,
        report: &StatusReport,
        version: &mut u64,
    ) -> Response {
        let job = self.get_job_mut(job_id);
        if !job.exists {
            return Response::None;
        }
        if std::mem::replace(version, job.version) != job.version {
            return match report.checkpoint.classify_conflict(base, job.checkpoint()) {
                Conflict::Retry => Response::Retry,
                Conflict::Applied => Event::StatusSaved(job_id).into(),
                Conflict::Superseded => Event::StatusConflict.into(),
            };
        }
        // A write that changes nothing keeps the version, and so invalidates no other write.
        if job.status.as_ref() != Some(report) {
            let previous = job.status.replace(report.clone());
            self.publish_job(job_id);
            self.check_saved_checkpoint(job_id, previous.map_or_default(|status| status.checkpoint));
            *version = self.get_job(job_id).version;
        }
        Event::StatusSaved(job_id).into()
    }

    fn create_pod(&mut self, request: &ApiRequest) -> Event {
        let key = get_created_key(&request.action).expect("every other request creates a pod");
        let (name, node, size, run, is_prestarted) = match &request.action {
            Action::CreateDriver { sequence, attempt_number, node, run, .. } => {
                let secret = &mut self.get_job_mut(key.job).secret;
                if secret.as_ref().is_none_or(|secret| secret.sequence < *sequence) {
                    *secret = Some(StoredSecret { run: run.clone(), sequence: *sequence, has_endpoint: false });
                }
                (Role::Driver(*attempt_number), node, &run.spec.driver, run, false)
            }
            Action::CreateExecutor(it) => (key.role, &it.node, &it.size, &it.run, it.assignment.is_none()),
            action => unreachable!("{action:?}"),
        };
        match self.pods.iter().find(|pod| pod.key.job == key.job && pod.name == name) {
            Some(pod) if pod.key == key => return Event::PodCreated(key, Box::new(pod.view.clone())),
            Some(_) => return Event::PodCreateFailed(key, PodCreateError::Transient("the name is taken".into())),
            None => {}
        }
        let live_pods = self.pods.iter().filter(|pod| !matches!(pod.view.phase, Phase::Ended(_)));
        let cores = size.cores + live_pods.map(|pod| pod.view.size.cores).sum::<i64>();
        if self.quota.as_ref().is_some_and(|quota| cores > quota.available.cores) {
            return Event::PodCreateFailed(key, PodCreateError::Transient("exceeded quota".into()));
        }
        if self.draw_workload_fault(40) {
            return Event::PodCreateFailed(key, PodCreateError::Forbidden("no service account".into()));
        }
        let number = self.generate_unique_number();
        let ip = Some(IpAddr::V4(Ipv4Addr::from_bits(number as u32)));
        let view = PodView { is_prestarted, ip, ..build_pod_view(number.to_string(), node.clone(), size.clone()) };
        self.pods.push(StoredPod {
            key,
            name,
            driver_id: request.driver_id,
            run: run.clone(),
            view: view.clone(),
            log: "",
            is_stopping: false,
            next_sync: self.now,
        });
        self.publish_pod(self.pods.len() - 1);
        Event::PodCreated(key, Box::new(view))
    }
}

fn terminates_attempt(action: &Action) -> bool {
    let Action::SaveStatus { base: Some(base), report, .. } = action else { return false };
    base.live_attempt().is_some_and(|attempt| attempt.pod_uid.is_some()) && report.checkpoint.live_attempt().is_none()
}

fn get_created_key(action: &Action) -> Option<PodKey> {
    match action {
        Action::CreateDriver { job_id, sequence, .. } => Some(PodKey { job: *job_id, role: Role::Driver(*sequence) }),
        Action::CreateExecutor(it) => Some(PodKey { job: it.job_id, role: Role::Executor(it.executor_id) }),
        _ => None,
    }
}
