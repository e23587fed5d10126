//! Requests whose reply may have to wait, for a status write or for a watch. Each gets at most one reply action.

use std::collections::HashMap;

use spark_standalone_diagnostics::{PodRole, RunWarning, TerminationCause};
use spark_standalone_launch_protocol::ArchiveMiss;
use spark_standalone_scheduler::JobId;

use super::Controller;
use crate::action::{Action, ClientJob, FencingDecision, RequestId};
use crate::job::Job;
use crate::pod::{PodKey, Role};

/// How a driver or executor pod identifies itself.
#[derive(Clone, Debug)]
pub struct AttemptPod {
    pub job_id: JobId,
    /// The driver pod sequence number of its attempt.
    pub sequence: u32,
    pub pod_uid: String,
}

/// How a client-mode driver identifies its job.
#[derive(Clone, Debug)]
pub enum ClientQuery {
    /// Any unfinished job with this context label. See `JobSpec::client_context`.
    Context { namespace: String, label: String },
    /// The job that has just been created for it. The reply waits until the watch has reported that job.
    Created(JobId),
}

#[derive(Debug)]
enum PodRequestKind {
    Fencing(Option<ArchiveMiss>),
    Activation,
}

#[derive(Debug)]
struct PodRequest {
    id: RequestId,
    pod: AttemptPod,
    kind: PodRequestKind,
}

#[derive(Debug, Default)]
pub(super) struct PendingRequests {
    /// Evaluated at the next poll.
    due: Vec<PodRequest>,
    /// A burst has thousands, so each is evaluated again only after its own job has been reconciled.
    waiting: HashMap<JobId, Vec<PodRequest>>,
    clients: Vec<(RequestId, ClientQuery)>,
    acknowledgements: Vec<(RequestId, JobId)>,
}

impl PendingRequests {
    pub fn wake(&mut self, job_id: JobId) {
        self.due.extend(self.waiting.remove(&job_id).into_iter().flatten());
    }
}

impl Controller {
    /// A driver pod asks whether its JVM may run. The reply is `Action::ReplyToFencing`.
    ///
    /// `archive_miss` is recorded only if this request starts the attempt, so it is counted once and needs no status
    /// write of its own.
    pub fn request_fencing_decision(&mut self, id: RequestId, pod: AttemptPod, archive_miss: Option<ArchiveMiss>) {
        // A watchdog that still asks has not seen its JVM exit, whatever was reported in its name.
        if let Some(job) = self.jobs.get_mut(&pod.job_id) {
            job.set_exit_reported(pod.sequence, &pod.pod_uid, false);
        }
        self.requests.due.push(PodRequest { id, pod, kind: PodRequestKind::Fencing(archive_miss) });
    }

    /// A prestarted executor pod waits for its application. The reply is `Action::ReplyToActivation`.
    pub fn request_activation(&mut self, id: RequestId, pod: AttemptPod) {
        self.requests.due.push(PodRequest { id, pod, kind: PodRequestKind::Activation });
    }

    /// A client-mode driver looks up its job. The reply is `Action::ReplyToClient`.
    pub fn request_client_job(&mut self, id: RequestId, query: ClientQuery) {
        self.requests.clients.push((id, query));
    }

    /// Replies with `Action::Acknowledge` once a new leader would find the effect of the job's events so far.
    pub fn request_acknowledgement(&mut self, id: RequestId, job_id: JobId) {
        self.requests.acknowledgements.push((id, job_id));
    }

    /// Drops the requests for which `is_awaited` returns false. They get no reply.
    pub fn retain_requests(&mut self, is_awaited: impl Fn(RequestId) -> bool) {
        let requests = &mut self.requests;
        requests.due.retain(|request| is_awaited(request.id));
        requests.waiting.retain(|_, waiting| {
            waiting.retain(|request| is_awaited(request.id));
            !waiting.is_empty()
        });
        requests.clients.retain(|(id, _)| is_awaited(*id));
        requests.acknowledgements.retain(|(id, _)| is_awaited(*id));
    }

    /// Returns whether it has changed a job.
    pub(super) fn reply_to_requests(&mut self) -> bool {
        for request in std::mem::take(&mut self.requests.due) {
            let PodRequest { id, ref pod, .. } = request;
            let reply = match request.kind {
                PodRequestKind::Fencing(miss) => self.check_fencing(pod, miss).map(|it| Action::ReplyToFencing(id, it)),
                PodRequestKind::Activation => self.check_activation(id, pod),
            };
            match reply {
                Some(reply) => self.cx.actions.push(reply),
                None => self.requests.waiting.entry(pod.job_id).or_default().push(request),
            }
        }
        for (id, query) in std::mem::take(&mut self.requests.clients) {
            match self.find_client_job(&query) {
                Some(job) => self.cx.actions.push(Action::ReplyToClient(id, job)),
                None => self.requests.clients.push((id, query)),
            }
        }
        !self.dirty.is_empty()
    }

    pub(super) fn acknowledge_durable_requests(&mut self) {
        let is_durable = |(_, job_id): &mut (RequestId, JobId)| {
            self.jobs.get(job_id).is_none_or(|job| job.spec().is_none() || job.are_requests_durable())
        };
        let durable = self.requests.acknowledgements.extract_if(.., is_durable);
        self.cx.actions.extend(durable.map(|(id, _)| Action::Acknowledge(id)));
    }

    pub(super) fn on_archive_missed(&mut self, pod: &AttemptPod, miss: ArchiveMiss) {
        if let Some(key) = self.find_attempt_pod(pod) {
            self.record_archive_miss(key.job, key.role.into(), miss);
        }
    }

    fn check_fencing(&mut self, pod: &AttemptPod, archive_miss: Option<ArchiveMiss>) -> Option<FencingDecision> {
        let decision = match self.jobs.get_mut(&pod.job_id) {
            None => FencingDecision::Stop,
            Some(job) => {
                let has_started = |job: &Job| job.checkpoint().permitted_pod_uid().is_some();
                let had_started = has_started(job);
                let decision = job.check_fencing(pod.sequence, &pod.pod_uid, &self.cx);
                if has_started(job) && !had_started {
                    self.dirty.insert(pod.job_id);
                    if let Some(miss) = archive_miss {
                        self.record_archive_miss(pod.job_id, PodRole::Driver, miss);
                    }
                }
                decision?
            }
        };
        let keeps_running = decision == FencingDecision::Stop && self.objects.is_undecodable(pod.job_id);
        Some(if keeps_running { FencingDecision::Terminating } else { decision })
    }

    fn check_activation(&self, id: RequestId, pod: &AttemptPod) -> Option<Action> {
        let application_id = match self.find_attempt_pod(pod) {
            Some(PodKey { job, role: Role::Executor(executor_id) }) => {
                Some(self.get_job(job)?.get_activated_application(executor_id)?)
            }
            _ => None,
        };
        Some(Action::ReplyToActivation(id, application_id))
    }

    /// Returns the key of `pod` if it belongs to the job that it names, and this leader has its attempt's credentials.
    fn find_attempt_pod(&self, pod: &AttemptPod) -> Option<PodKey> {
        self.get_job(pod.job_id).filter(|job| job.secret().sequence() == Some(pod.sequence))?;
        self.pods.get_key(&pod.pod_uid).filter(|key| key.job == pod.job_id)
    }

    fn record_archive_miss(&mut self, job_id: JobId, role: PodRole, miss: ArchiveMiss) {
        self.cx.actions.push(Action::CountArchiveMiss(role, miss));
        self.update_job(job_id, |job, _| job.add_warning(&RunWarning::ArchiveMiss(miss, role)));
    }

    /// Returns `None` while the reply has to wait.
    fn find_client_job(&mut self, query: &ClientQuery) -> Option<ClientJob> {
        let job = match query {
            ClientQuery::Created(job_id) => self.get_job(*job_id)?,
            ClientQuery::Context { namespace, label } => {
                self.supersede_clients(namespace, label);
                let mut clients = self.list_unfinished_clients(namespace);
                let Some((job, _)) = clients.find(|(_, other)| other == label) else {
                    return Some(ClientJob::NotFound);
                };
                job
            }
        };
        Some(match (&job.checkpoint().outcome, job.secret().sequence()) {
            (Some(outcome), _) => ClientJob::Finished(outcome.message.clone()),
            (None, Some(_)) => ClientJob::Existing(job.id()),
            (None, None) => ClientJob::New(job.id(), job.run()?.clone()),
        })
    }

    /// Ends the jobs of other SparkContexts at the address in `label`, since a new one there proves that they are gone.
    fn supersede_clients(&mut self, namespace: &str, label: &str) {
        let address_hash = label.split('.').next();
        let clients = self.list_unfinished_clients(namespace);
        let superseded = clients.filter(|(_, other)| *other != label && other.split('.').next() == address_hash);
        for job_id in Vec::from_iter(superseded.map(|(job, _)| job.id())) {
            self.update_job(job_id, |job, cx| job.finish_run(&TerminationCause::ClientSuperseded, cx.now));
        }
    }

    /// Each job comes with its context label.
    fn list_unfinished_clients<'a>(&'a self, namespace: &str) -> impl Iterator<Item = (&'a Job, &'a str)> {
        self.jobs.values().filter(|job| job.checkpoint().outcome.is_none()).filter_map(move |job| {
            let spec = job.spec().filter(|spec| *spec.namespace == *namespace)?;
            Some((&**job, spec.client_context.as_deref()?))
        })
    }
}
