//! Translates the messages of watches and writers.

use std::sync::Arc;

use spark_standalone_controller::{self as controller, Companion, Event, Phase, SecretError};
use spark_standalone_k8s::{JobContext, JobObject, JobSecretData, Message, PodInfo, WatchEvent, WriteResult};
use spark_standalone_scheduler::JobId;
use tracing::{error, warn};

use super::EventLoop;
use super::handles::JobHandles;
use super::spec::{build_job_spec, build_run};
use crate::adapters::build_driver_identity;

impl EventLoop {
    pub(super) fn handle_message(&mut self, message: Message) {
        match message {
            Message::Watch(event) => self.handle_watch_event(event),
            Message::Write(result) => self.handle_write_result(result),
        }
    }

    fn handle_watch_event(&mut self, event: WatchEvent) {
        let event = match event {
            WatchEvent::Cluster(change) => {
                let Some(event) = self.cluster.apply(change) else { return };
                event
            }
            WatchEvent::JobApplied(object) => self.translate_object(object),
            WatchEvent::JobDeleted(uid) => self.translate_object_deletion(uid),
            WatchEvent::JobsListed => {
                for companion in self.listed_companions.take().unwrap_or_default().values() {
                    if let Some(job) = companion.companion_of.and_then(|job_id| self.jobs.get(&job_id)) {
                        job.context.set_companion(companion);
                    }
                }
                Event::JobsListed
            }
            WatchEvent::PodApplied(uid, pod) => return self.handle_pod(uid, *pod),
            WatchEvent::PodDeleted(uid) => {
                self.cluster.set_pod(&uid, None);
                Event::PodDeleted(uid)
            }
            WatchEvent::PodsListed => Event::PodsListed,
        };
        self.handle_event(event);
    }

    fn handle_write_result(&mut self, result: WriteResult) {
        let event = match result {
            WriteResult::StatusSaved(job_id) => Event::StatusSaved(job_id),
            WriteResult::Superseded => Event::StatusConflict,
            WriteResult::PodCreated(pod) => {
                let Some((key, view)) = pod.job_pod else { return };
                Event::PodCreated(key, Box::new(view))
            }
            WriteResult::PodCreateFailed(key, error) => Event::PodCreateFailed(key, error),
            WriteResult::PodNotFound(uid) => Event::PodNotFound(uid),
            WriteResult::SecretLoaded(job_id, Ok(secret)) => return self.restore_secret(job_id, *secret),
            WriteResult::SecretLoaded(job_id, Err(error)) => {
                // After recovery, the error is shown in the job's status.
                if let Some(job) = self.jobs.get(&job_id).filter(|_| self.controller.is_recovering()) {
                    warn!(job = job.context.format_path(), "{error}");
                }
                Event::SecretUnavailable(
                    job_id,
                    SecretError { message: error.to_string(), is_undecodable: error.is_undecodable() },
                )
            }
            WriteResult::LogFetched(pod_uid, log) => Event::LogFetched { pod_uid, log },
            WriteResult::WarningFetched(pod_uid, warning) => Event::WarningFetched { pod_uid, warning },
        };
        self.handle_event(event);
    }

    fn translate_object(&mut self, object: Box<JobObject>) -> Event {
        let uid = object.uid.clone();
        if let Some(job_id) = object.companion_of {
            let (kind, kill_request, is_deleting) = (object.kind, object.kill_request.clone(), object.is_deleting);
            self.listed_companions.as_mut().map(|companions| companions.insert(uid.clone(), object));
            return Event::CompanionUpdated(Companion { job_id, uid, kind, kill_request, is_deleting });
        }
        if object.is_deleting {
            return self.translate_object_deletion(uid);
        }
        let id = object.compute_id();
        let checkpoint = match object.decode_checkpoint() {
            Ok(checkpoint) => checkpoint,
            Err(error) => {
                let job = format!("{}/{}", object.namespace, object.name);
                error!(job, %error, "cannot decode status.record, so the job is not managed");
                self.dispatcher.report_decode_error(&object, &error);
                return Event::JobUndecodable { job_id: id, uid };
            }
        };
        let previous_spec = self.controller.get_spec(id);
        if previous_spec.is_none() {
            // The first status write is conditional on this version, which must be that of the controller's checkpoint.
            if let Some(replaced) = self.jobs.insert(id, JobHandles::new(JobContext::new(&object, &self.epoch_token))) {
                replaced.context.cancellation_token.cancel();
            }
        }
        Event::JobUpdated(Box::new(controller::JobObject {
            id,
            uid,
            creation_order: (object.created_at, object.resource_version.parse().ok()),
            spec: build_job_spec(&object, previous_spec, &self.job_namespaces),
            checkpoint,
            has_final_record: object.final_record.is_some(),
        }))
    }

    fn translate_object_deletion(&mut self, uid: String) -> Event {
        self.listed_companions.as_mut().map(|companions| companions.remove(&uid));
        Event::ObjectDeleted(uid)
    }

    fn handle_pod(&mut self, uid: String, pod: PodInfo) {
        let has_ended = pod.job_pod.as_ref().is_some_and(|(_, view)| matches!(view.phase, Phase::Ended(_)));
        if let Some((job_id, error)) = &pod.undecodable_job
            && let Some(job) = self.jobs.get(job_id).filter(|_| self.controller.get_spec(*job_id).is_some())
        {
            error!(job = job.context.format_path(), %error, "cannot decode a pod, so the job is not managed");
            self.dispatcher.report_pod_decode_error(&job.context, error);
        }
        self.handle_event(match (pod.job_pod, pod.undecodable_job) {
            (Some((key, view)), _) => Event::PodUpdated(key, Arc::new(view)),
            (None, Some((job_id, _))) => Event::PodUndecodable(job_id),
            (None, None) => Event::PodDeleted(uid.clone()),
        });
        // A job's pod has an allocation until Spark exits. An injected sidecar may keep the pod running after that.
        let has_allocation = self.controller.is_pod_managed(&uid) && !has_ended;
        self.cluster.set_pod(&uid, pod.usage.filter(|_| !has_allocation));
    }

    fn restore_secret(&mut self, job_id: JobId, secret: JobSecretData) {
        let Some(context) = self.jobs.get(&job_id).map(|job| &job.context) else { return };
        let run = build_run(&secret.resolved_spec, &context.namespace, &context.name, &context.uid);
        let (sequence, has_endpoint) = (secret.driver_pod_sequence, secret.endpoint.is_some());
        if self.controller.restore_secret(job_id, run, sequence, has_endpoint, self.clock.now())
            && let Some(run) = self.controller.get_run(job_id)
            && let Some(job) = self.jobs.get_mut(&job_id)
        {
            job.driver =
                Some(build_driver_identity(&self.dispatcher, &job.context, run, sequence, &secret.auth_secret));
            job.endpoint = secret.endpoint;
        }
        self.start_pending_actions();
    }
}
