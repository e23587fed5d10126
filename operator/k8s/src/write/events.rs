//! Kubernetes Events, one for each termination of an attempt or a run.

use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder, Reporter};
use spark_standalone_api::stored::{Checkpoint, Reason, Termination};
use spark_standalone_diagnostics::Message;
use tracing::{info, warn};

use super::job::JobContext;
use crate::client::{LeaderClient, RequestPriority};

pub struct EventPublisher {
    client: LeaderClient,
    reporter: Reporter,
}

impl EventPublisher {
    pub fn new(client: LeaderClient, pod_name: String) -> Self {
        Self { client, reporter: Reporter { controller: "sparkstandalone.io/master".into(), instance: Some(pod_name) } }
    }

    /// Logs `termination` and publishes its Event, without retries. `is_final` is false if the job is relaunched.
    pub async fn publish_termination(&self, job: &JobContext, termination: &Termination, is_final: bool) {
        let reason = termination.reason.as_str();
        info!(job = job.format_path(), reason, "{}", termination.message);
        let event = Event {
            type_: if termination.reason == Reason::Completed { EventType::Normal } else { EventType::Warning },
            reason: reason.to_owned(),
            note: Some(Message::from_termination(termination, is_final).format_with_hint()),
            action: "Run".to_owned(),
            secondary: None,
        };
        let resource = job.kind.api_resource();
        let regarding = ObjectReference {
            api_version: Some(resource.api_version),
            kind: Some(resource.kind),
            namespace: Some(job.namespace.clone()),
            name: Some(job.name.clone()),
            uid: Some(job.uid.clone()),
            ..ObjectReference::default()
        };
        // A shared Recorder would merge a job's Events of equal reason into a series that keeps only the first note.
        // It would also cache every Event for six minutes, and scan that cache on each call.
        let recorder = Recorder::new(self.client.kube(), self.reporter.clone());
        if let Err(error) = self.client.call_once(RequestPriority::Low, || recorder.publish(&event, &regarding)).await {
            warn!(job = job.format_path(), %error, "failed to create an Event");
        }
    }
}

/// Returns the latest termination in `checkpoint`, unless `base` already has it.
pub fn find_new_termination<'a>(base: Option<&Checkpoint>, checkpoint: &'a Checkpoint) -> Option<&'a Termination> {
    let known = base.and_then(find_latest_termination);
    find_latest_termination(checkpoint)
        .filter(|latest| known.is_none_or(|known| known.finished_at < latest.finished_at))
}

fn find_latest_termination(checkpoint: &Checkpoint) -> Option<&Termination> {
    let current = checkpoint.attempt.as_ref().and_then(|attempt| attempt.termination.as_ref());
    let current = current.filter(|termination| termination.reason != Reason::Requeued);
    checkpoint.outcome.as_ref().or(current).or(checkpoint.last_attempts.last().map(|past| &past.termination))
}
