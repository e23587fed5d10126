//! The prestarted executor: the first executor's pod, which is created in the held capacity while the driver starts.
//!
//! It runs no JVM until the application requests an executor of its size. Before that, any failure removes it without
//! being counted or reported, and the job requests the hold again at its position in the queue.

use spark_standalone_api::stored::{Profile, SequenceId};

use super::Job;
use crate::action::{Action, DriverMessage};
use crate::context::Context;
use crate::pod::{Phase, PodKey, Role};
use crate::state::{ExecutorState, Pod};

impl Job {
    /// Returns the application that the executor `id` serves, once the pod's annotation shows that durably.
    pub fn get_activated_application(&self, id: u32) -> Option<SequenceId> {
        let pod = self.pods.get(Role::Executor(id))?;
        let is_activated = pod.state() == ExecutorState::Active && !pod.view()?.is_prestarted;
        self.checkpoint.application_id().filter(|_| is_activated)
    }

    /// Reserves the pod's executor ID together with the attempt, which saves a status write.
    pub(super) fn prepare_prestart(&mut self) {
        let may_prestart = self.run_spec().is_some_and(|run| run.prestart_heap_mb.is_some());
        self.first_executor.begin_attempt(may_prestart);
        if may_prestart {
            self.checkpoint.reserve_next_executor_id();
        }
    }

    pub(super) fn reconcile_prestarted_executor(&mut self, cx: &mut Context) {
        cx.scheduler.set_prestarted_node(self.id, None);
        self.plan_prestarted_executor(cx);
        let Some((id, pod)) = self.pods.prestarted_executor() else { return };
        let requested = self.list_executor_demands(&cx.settings).next().map(|demand| demand.profile);
        let has_expected_size = requested.or(self.checkpoint.profile(0)).is_none_or(|it| self.matches_run_spec(it));
        let is_healthy = !pod.has_ended()
            && pod.disruption().is_none()
            && cx.scheduler.is_schedulable(pod.node())
            && pod.find_start_failure(cx).is_none();
        let state = if !(has_expected_size && is_healthy && self.needs_hold(cx)) {
            ExecutorState::Removed
        } else if let Some(&Profile { heap_mb, .. }) = requested {
            let (node, cores) = (pod.node().clone(), pod.size().cores);
            cx.scheduler.set_prestarted_node(self.id, Some(node.clone()));
            // A pod that is only planned is created and announced like any other executor.
            if !pod.is_planned() {
                self.connection.enqueue(DriverMessage::ExecutorAdded { id, node, cores, heap_mb });
            }
            ExecutorState::Active
        } else {
            return;
        };
        if let Some(pod) = self.pods.get_mut(Role::Executor(id)) {
            pod.set_state(state);
        }
    }

    pub(super) fn activate_prestarted_executor(&mut self, cx: &mut Context) {
        if let Some(application) = &self.checkpoint.application
            && let Some(pod) = self.pods.get_mut(Role::Executor(application.first_executor))
            && pod.needs_activation()
            && pod.activation_retry_at().is_none_or(|retry_at| retry_at <= cx.now)
            && self.checkpoint.is_application_saved()
            && let Some(view) = pod.view().cloned()
        {
            pod.record_activation_request(cx.now);
            let key = PodKey { job: self.id, role: Role::Executor(application.first_executor) };
            cx.actions.push(Action::ActivateExecutor { key, pod: view, application_id: application.id });
        }
    }

    /// Waits until the driver's pod is bound, so that a driver that is rejected costs no second pod.
    fn plan_prestarted_executor(&mut self, cx: &mut Context) {
        if matches!(self.driver_pod().and_then(Pod::phase), Some(Phase::Starting(_) | Phase::Running))
            && self.has_driver()
            && self.first_executor.take_prestart_permit()
            && self.checkpoint.application.is_none()
            && let Some(allocation) = cx.scheduler.take_hold(self.id)
        {
            self.plan_executor(allocation, 0, ExecutorState::Prestarted, cx);
        }
    }

    /// The job's program may have set other sizes than its spec.
    fn matches_run_spec(&self, profile: &Profile) -> bool {
        self.run_spec().is_some_and(|run| {
            profile.id == 0
                && run.executor.as_ref() == Some(&profile.resources)
                && run.prestart_heap_mb == Some(profile.heap_mb)
        })
    }
}
