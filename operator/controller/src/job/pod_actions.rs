//! Creates, stops and deletes a job's pods, as far as the saved checkpoint permits.

use spark_standalone_api::stored::{Attempt, Checkpoint, Reason};

use super::Job;
use crate::action::{Action, DriverMessage, NewExecutor};
use crate::context::Context;
use crate::pod::{PodKey, Role};
use crate::state::{ExecutorState, Pod};

enum PodAction {
    Keep,
    /// Stop its containers, and keep it for its log.
    Stop,
    Delete,
}

impl Job {
    pub(super) fn create_pods(&mut self, cx: &mut Context) {
        let driver_pod = self.driver_pod().filter(|pod| pod.is_watched()).and_then(Pod::view).cloned();
        let (Some(saved), Some(run)) = (self.checkpoint.saved(), &self.run) else { return };
        let (job_id, sequence) = (self.id, self.checkpoint.driver_pod_sequence);
        let saved_application_id = self.checkpoint.application_id().filter(|_| self.checkpoint.is_application_saved());
        for (role, pod) in self.pods.iter_mut().filter(|(_, pod)| pod.is_planned()) {
            let node = pod.node().clone();
            match role {
                Role::Driver(sequence) if saved.driver_pod_sequence == sequence => {
                    self.secret.set_credentials(sequence, false);
                    let attempt_number = saved.attempt_number();
                    cx.actions.push(Action::CreateDriver { job_id, sequence, attempt_number, node, run: run.clone() });
                }
                Role::Executor(executor_id) if executor_id < saved.executor_id_limit => {
                    let assignment =
                        match (pod.state(), saved_application_id, self.checkpoint.profile(pod.profile_id())) {
                            (ExecutorState::Prestarted, ..) => None,
                            (_, Some(application_id), Some(profile)) => Some((application_id, profile.clone())),
                            _ => continue,
                        };
                    let size = pod.size().clone();
                    if let Some((_, profile)) = &assignment {
                        let (node, cores, heap_mb) = (node.clone(), size.cores, profile.heap_mb);
                        self.connection.enqueue(DriverMessage::ExecutorAdded { id: executor_id, node, cores, heap_mb });
                    }
                    let (run, driver_pod) = (run.clone(), driver_pod.clone());
                    let executor =
                        NewExecutor { job_id, executor_id, sequence, node, size, run, assignment, driver_pod };
                    cx.actions.push(Action::CreateExecutor(Box::new(executor)));
                }
                _ => continue,
            }
            pod.record_create_request();
        }
    }

    pub(super) fn remove_pods(&mut self, cx: &mut Context) {
        let is_deleted = self.spec.is_none();
        // A deleted job's checkpoint no longer names its driver, so any running driver pod may be using the executors.
        let is_driver_shutting_down = is_deleted && self.pods.drivers().any(|pod| pod.is_running_on_live_node(cx));
        for (role, pod) in self.pods.iter_mut() {
            let Some(view) = pod.view().filter(|view| !view.is_deleting) else { continue };
            if pod.deletion_retry_at().is_some_and(|retry_at| retry_at > cx.now) {
                continue;
            }
            let action = match (role, self.checkpoint.saved()) {
                (Role::Executor(_), _) if is_driver_shutting_down && !view.is_prestarted => PodAction::Keep,
                _ if is_deleted => PodAction::Delete,
                (_, None) => PodAction::Keep,
                (Role::Driver(sequence), Some(saved)) => choose_driver_action(sequence, pod, saved, cx),
                (Role::Executor(id), Some(saved)) => choose_executor_action(id, pod, &self.checkpoint, saved),
            };
            let key = PodKey { job: self.id, role };
            match action {
                PodAction::Keep => {}
                PodAction::Stop => {
                    let action = Action::StopPod(key, view.clone());
                    cx.actions.extend(pod.record_stop_request().then_some(action));
                }
                PodAction::Delete => {
                    cx.actions.push(Action::DeletePod(key, view.clone()));
                    pod.record_deletion_request(cx.now);
                }
            }
        }
    }
}

fn choose_driver_action(sequence: u32, pod: &Pod, saved: &Checkpoint, cx: &Context) -> PodAction {
    let termination = match &saved.attempt {
        _ if sequence > saved.driver_pod_sequence => return PodAction::Keep,
        Some(Attempt { pod_uid, termination, .. }) if sequence == saved.driver_pod_sequence => {
            match (pod_uid, termination) {
                (Some(permitted), _) if !pod.has_uid(permitted) => return PodAction::Delete,
                (_, None) => return PodAction::Keep,
                (_, Some(termination)) => termination,
            }
        }
        _ => match saved.last_attempts.iter().find(|attempt| attempt.driver_pod_sequence == sequence) {
            Some(attempt) => &attempt.termination,
            None => return PodAction::Delete,
        },
    };
    match termination.reason {
        Reason::Requeued => PodAction::Delete,
        _ if pod.exit().is_some() => PodAction::Keep,
        _ if pod.is_running_on_live_node(cx) => PodAction::Stop,
        _ => PodAction::Delete,
    }
}

fn choose_executor_action(id: u32, pod: &Pod, current: &Checkpoint, saved: &Checkpoint) -> PodAction {
    let has_application = |it: &Checkpoint| it.application.as_ref().is_some_and(|app| id >= app.first_executor);
    let is_application_end_unsaved = has_application(saved) && !has_application(current);
    let is_kept_for_log = current.failed_executor == Some(id) && pod.exit().is_some();
    let is_in_use = !matches!(pod.state(), ExecutorState::Removed | ExecutorState::Orphaned);
    if is_in_use || is_application_end_unsaved || is_kept_for_log { PodAction::Keep } else { PodAction::Delete }
}
