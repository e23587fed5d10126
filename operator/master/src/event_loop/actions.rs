//! Starts each of the controller's actions as a call to a writer or a connection.

use std::sync::Arc;

use spark_rpc::Reply;
use spark_standalone_api::stored::{RequestedSize, SequenceId};
use spark_standalone_controller::{self as controller, Action, Event, NewExecutor, PodKey, ResolvedRun, Role};
use spark_standalone_diagnostics::PodCreateError;
use spark_standalone_job_config::get_executor_size;
use spark_standalone_job_config::pods::Executor;
use spark_standalone_k8s::{
    Dispatcher, DriverPodRequest, ExecutorPodRequest, JobContext, PodAssignment, PodRef, spawn_cancellable,
};
use spark_standalone_scheduler::JobId;
use spark_standalone_server::{ClientJob, ClientJobRequest, LaunchSpecRequest, LaunchSpecResponse};
use tracing::warn;

use super::EventLoop;
use super::replies::ReplyChannel;
use crate::adapters::build_driver_identity;

const AUTH_SECRET_BYTES: usize = 24;
const JOB_DELETED: &str = "the job was deleted";

impl EventLoop {
    pub(super) fn start_action(&mut self, action: Action) {
        let (dispatcher, in_flight) = (&self.dispatcher, &mut self.in_flight);
        match action {
            Action::WatchPods => self.watches.start_pod_watch(self.config.namespace.clone()),
            Action::Rebuild => self.must_rebuild = true,

            Action::SaveStatus { job_id, base, report, run } => self.dispatch(job_id, |dispatcher, job| {
                dispatcher.save_status(job, run.map(|run| run.compressed.clone()), base, report);
            }),
            Action::RepairFinalRecord(job_id) => self.dispatch(job_id, Dispatcher::repair_final_record),
            Action::ForgetCompanion { job_id, uid } => {
                self.dispatch(job_id, |dispatcher, job| dispatcher.forget_companion(job, uid));
            }
            Action::DeleteJob(job_id) => self.dispatch(job_id, Dispatcher::delete_job),
            Action::ReleaseJob(job_id) => {
                self.jobs.remove(&job_id).inspect(|job| job.context.cancellation_token.cancel());
            }

            Action::LoadSecret(job_id) => self.dispatch(job_id, Dispatcher::load_secret),
            Action::VerifySecret(job_id, run) => {
                self.dispatch(job_id, |dispatcher, job| {
                    dispatcher.recreate_secret_if_deleted(job, run.compressed.clone())
                });
            }

            Action::CreateDriver { job_id, sequence, attempt_number, node, run } => {
                let result = self.create_driver(job_id, self.build_assignment(sequence, &node), attempt_number, &run);
                self.report_create_error(PodKey { job: job_id, role: Role::Driver(sequence) }, result);
            }
            Action::CreateExecutor(executor) => {
                let key = PodKey { job: executor.job_id, role: Role::Executor(executor.executor_id) };
                let result = self.create_executor(*executor);
                self.report_create_error(key, result);
            }
            Action::ActivateExecutor { pod, application_id, .. } => {
                let call = in_flight.activations.entry(pod.uid.clone()).or_default();
                dispatcher.activate_executor(call, PodRef::from(&*pod), application_id.to_application_id());
            }
            Action::StopPod(key, pod) => dispatcher.stop_pod(key, PodRef::from(&*pod)),
            Action::DeletePod(key, pod) => {
                dispatcher.delete_pod(
                    in_flight.deletions.entry(pod.uid.clone()).or_default(),
                    key,
                    PodRef::from(&*pod),
                );
            }
            Action::CheckPodExists(pod) => dispatcher.check_pod_exists(PodRef::from(&*pod)),
            Action::FetchLog(key, pod) => dispatcher.fetch_log(PodRef::from(&*pod), key.role),
            Action::FetchWarnings(pods) => {
                dispatcher.fetch_warnings(
                    &mut in_flight.warning_fetch,
                    pods.iter().map(|pod| PodRef::from(&**pod)).collect(),
                );
            }
            Action::CountArchiveMiss(role, miss) => self.metrics.count_archive_miss(role, miss),

            Action::Reconnect(job_id, application_id) => self.reconnect_driver(job_id, application_id),
            Action::SendToDriver(job_id, application_id, message) => {
                self.send_to_driver(job_id, application_id, message)
            }
            Action::RemoveClient(job_id, application_id, removal) => {
                self.remove_client(job_id, application_id, &removal)
            }

            Action::ReplyToFencing(id, decision) => {
                if let Some(ReplyChannel::Fencing(reply)) = self.replies.remove(id) {
                    let _ = reply.send(decision);
                }
            }
            Action::ReplyToActivation(id, application_id) => {
                if let Some(ReplyChannel::Activation(request)) = self.replies.remove(id) {
                    self.send_launch_spec(*request, application_id);
                }
            }
            Action::ReplyToClient(id, job) => {
                if let Some(ReplyChannel::ClientJob(request)) = self.replies.remove(id) {
                    self.send_client_job(*request, job);
                }
            }
            Action::Acknowledge(id) => {
                if let Some(ReplyChannel::Acknowledgement(reply)) = self.replies.remove(id) {
                    reply.send(Reply::Boolean(true));
                }
            }
        }
    }

    fn dispatch(&self, job_id: JobId, call: impl FnOnce(&Arc<Dispatcher>, Arc<JobContext>)) {
        if let Some(job) = self.jobs.get(&job_id) {
            call(&self.dispatcher, job.context.clone());
        }
    }

    fn build_assignment(&self, driver_pod_sequence: u32, node: &str) -> PodAssignment {
        PodAssignment { driver_pod_sequence, node: node.to_owned(), worker: self.cluster.get_worker_server(node) }
    }

    fn create_driver(
        &mut self,
        job_id: JobId,
        assignment: PodAssignment,
        attempt_number: u32,
        run: &ResolvedRun,
    ) -> Result<(), String> {
        let job = self.jobs.get_mut(&job_id).ok_or(JOB_DELETED)?;
        let mut random_bytes = [0; AUTH_SECRET_BYTES];
        getrandom::fill(&mut random_bytes)
            .map_err(|error| format!("cannot generate an authentication secret: {error}"))?;
        let (auth_secret, sequence) = (hex::encode(random_bytes), assignment.driver_pod_sequence);
        job.driver = Some(build_driver_identity(&self.dispatcher, &job.context, run, sequence, &auth_secret));
        job.endpoint = None;
        let request = DriverPodRequest { assignment, attempt_number, auth_secret };
        self.dispatcher.create_driver(job.context.clone(), run.compressed.clone(), request);
        Ok(())
    }

    fn create_executor(&self, executor: NewExecutor) -> Result<(), String> {
        let NewExecutor { job_id, executor_id, sequence, node, size, run, assignment, driver_pod } = executor;
        let job = self.jobs.get(&job_id).ok_or(JOB_DELETED)?;
        let cores = size.cores.try_into().unwrap_or(u32::MAX);
        let (app_id, profile, size) = match assignment {
            Some((id, profile)) => (Some(id.to_application_id()), profile.id, get_executor_size(&profile)),
            None => {
                let plan = run.compressed.decompress().map_err(|error| error.to_string())?.plan;
                (None, 0, plan.executor_size(&RequestedSize::default()))
            }
        };
        let request = ExecutorPodRequest {
            assignment: self.build_assignment(sequence, &node),
            executor: Executor { id: executor_id, app_id, profile, cores, size },
            driver_pod: driver_pod.map(|pod| PodRef::from(&*pod)),
        };
        self.dispatcher.create_executor(job.context.clone(), run.compressed.clone(), request);
        Ok(())
    }

    /// Every creation needs a result, or its allocation would never be released.
    fn report_create_error(&mut self, key: PodKey, result: Result<(), String>) {
        if let Err(message) = result {
            self.handle_event(Event::PodCreateFailed(key, PodCreateError::Forbidden(message)));
        }
    }

    fn send_client_job(&self, request: ClientJobRequest, job: controller::ClientJob) {
        let reply = match job {
            controller::ClientJob::NotFound => None,
            controller::ClientJob::Finished(message) => Some(ClientJob::Finished(message)),
            controller::ClientJob::Existing(job_id) => self.get_driver(job_id).cloned().map(ClientJob::Existing),
            controller::ClientJob::New(job_id, run) => self.jobs.get(&job_id).map(|job| {
                ClientJob::New(build_driver_identity(&self.dispatcher, &job.context, &run, 0, &request.auth_secret))
            }),
        };
        let _ = request.reply.send(reply.unwrap_or(ClientJob::NotFound));
    }

    /// If the Secret cannot be read, the request is dropped, and the launcher repeats it.
    fn send_launch_spec(&self, request: LaunchSpecRequest, application_id: Option<SequenceId>) {
        let LaunchSpecRequest { job_id, sequence, pod_uid, reply, .. } = request;
        let driver = self.get_driver(job_id).filter(|driver| driver.sequence == sequence).cloned();
        let (Some(application_id), Some(driver), Some(job)) = (application_id, driver, self.jobs.get(&job_id)) else {
            return drop(reply.send(LaunchSpecResponse::Forbidden));
        };
        let (secrets, context) = (self.dispatcher.secrets.clone(), job.context.clone());
        spawn_cancellable(&job.context.cancellation_token, async move {
            match secrets.build_executor_launch_spec(&context, sequence, &application_id.to_application_id()).await {
                Ok(Some(spec)) => {
                    drop(reply.send(LaunchSpecResponse::Ready(driver.launch_key.encrypt(&pod_uid, &spec))))
                }
                Ok(None) => {}
                Err(error) => warn!(job = context.format_path(), %error, "failed to build a launch specification"),
            }
        });
    }
}
