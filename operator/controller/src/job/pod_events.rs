//! Applies what Kubernetes reports about a job's pods.

use std::sync::Arc;

use spark_standalone_api::Millis;
use spark_standalone_diagnostics::{Disruption, ExecutorRemoval, PodCreateError};
use spark_standalone_scheduler::{AllocationRole, PodAllocation};

use super::Job;
use crate::action::{Action, ExecutorEnd};
use crate::context::Context;
use crate::pod::{Phase, PodKey, PodView, Role};
use crate::state::{ExecutorState, Pod};

impl Job {
    /// Applies an update from the watch. Returns the pod with another UID that had `role` until now, if there was one.
    pub fn update_pod(
        &mut self,
        role: Role,
        view: Arc<PodView>,
        is_recovering: bool,
        cx: &mut Context,
    ) -> Option<Arc<PodView>> {
        let replaced = self.pods.get(role).and_then(Pod::view).filter(|known| known.uid != view.uid).cloned();
        if replaced.is_some() {
            if let Role::Executor(id) = role {
                self.remove_executor(id, ExecutorEnd::Lost, ExecutorRemoval::Disrupted(Disruption::Deleted));
            }
            self.pods.remove(role, &mut cx.scheduler);
        }
        let is_exit_reported_in_status = match role {
            Role::Driver(_) => self.is_live_driver_pod(role, &view.uid),
            Role::Executor(_) => self.spec.is_some() && self.checkpoint.application.is_some(),
        };
        // An inherited prestarted pod is not used, because the previous leader may have found its size to be wrong.
        let state = if is_recovering && !view.is_prestarted { ExecutorState::Active } else { ExecutorState::Orphaned };
        let pod = self.pods.get_or_adopt(role, &view, state, cx.now);
        if pod.record_update(view.clone(), is_exit_reported_in_status, cx.now) {
            cx.actions.push(Action::FetchLog(PodKey { job: self.id, role }, view));
        }
        self.sync_allocation(role, cx);
        replaced
    }

    /// Whether the pod is, or may become, the one that runs the JVM of the live attempt.
    pub fn is_live_driver_pod(&self, role: Role, uid: &str) -> bool {
        let is_permitted = self.checkpoint.permitted_pod_uid().is_none_or(|permitted| permitted == uid);
        role == self.driver_role() && self.has_driver() && is_permitted
    }

    /// Applies the response to a create request. Returns false if the watch has reported the pod first.
    pub fn record_pod_creation(&mut self, role: Role, view: PodView, cx: &mut Context) -> bool {
        let Some(pod) = self.pods.get_mut(role).filter(|pod| pod.is_creating()) else { return false };
        pod.record_creation(view, cx.now);
        self.sync_allocation(role, cx);
        true
    }

    pub fn record_pod_create_failure(&mut self, role: Role, error: PodCreateError) {
        if let Some(pod) = self.pods.get_mut(role) {
            pod.record_create_failure(error);
        }
    }

    pub fn record_pod_log(&mut self, role: Role, uid: &str, log: Option<&str>, cx: &mut Context) {
        if let Some(pod) = self.find_pod_mut(role, uid) {
            pod.record_log(log, role.into(), cx.now);
            self.sync_allocation(role, cx);
        }
    }

    pub fn record_pod_warning(&mut self, role: Role, uid: &str, warning: String) {
        if let Some(pod) = self.find_pod_mut(role, uid) {
            pod.record_warning(warning);
        }
    }

    /// Returns the pod's last view.
    pub fn record_pod_deletion(&mut self, role: Role, uid: &str, cx: &mut Context) -> Option<Arc<PodView>> {
        // The log is deleted with the pod, so the exit no longer waits for it.
        self.record_pod_log(role, uid, None, cx);
        let pod = self.find_pod_mut(role, uid)?;
        pod.record_deletion();
        pod.view().cloned()
    }

    /// Takes the pods that the watch has not reported and that are due for a lookup.
    pub fn take_unwatched_pods(&mut self, now: Millis) -> impl Iterator<Item = Arc<PodView>> {
        self.take_due_lookups(now, |pod| !pod.is_watched())
    }

    /// Takes the pods that are due for a lookup, and whose status does not say why they have not started.
    pub fn take_slow_pods(&mut self, now: Millis) -> impl Iterator<Item = Arc<PodView>> {
        self.take_due_lookups(now, |pod| pod.phase() == Some(&Phase::Starting(None)))
    }

    /// Drops the pods that do not exist and will not be created.
    pub(super) fn forget_absent_pods(&mut self, cx: &mut Context) {
        let live_driver_role = self.has_driver().then(|| self.driver_role());
        self.pods.retain(&mut cx.scheduler, |role, pod| {
            let is_needed = match role {
                Role::Driver(_) => Some(role) == live_driver_role,
                Role::Executor(_) => matches!(pod.state(), ExecutorState::Prestarted | ExecutorState::Active),
            };
            pod.may_exist() || (pod.is_planned() && is_needed)
        });
    }

    /// The iterator is lazy: only the pods that the caller takes have their next lookup postponed.
    fn take_due_lookups(&mut self, now: Millis, predicate: fn(&Pod) -> bool) -> impl Iterator<Item = Arc<PodView>> {
        self.pods.iter_mut().filter(move |(_, pod)| pod.is_lookup_due(now) && predicate(pod)).filter_map(
            move |(_, pod)| {
                pod.record_lookup(now);
                pod.view().cloned()
            },
        )
    }

    fn find_pod_mut(&mut self, role: Role, uid: &str) -> Option<&mut Pod> {
        self.pods.get_mut(role).filter(|pod| pod.has_uid(uid))
    }

    fn sync_allocation(&mut self, role: Role, cx: &mut Context) {
        let (owner, run) = (self.id, self.run_or_desired().cloned());
        let Some(pod) = self.pods.get_mut(role) else { return };
        pod.sync_allocation(&mut cx.scheduler, |view| {
            let (role, topology) = match role {
                Role::Driver(_) => (AllocationRole::Driver, run.map_or_default(|run| run.spec.driver_topology.clone())),
                Role::Executor(_) => {
                    (AllocationRole::Executor, run.map_or_default(|run| run.spec.executor_topology.clone()))
                }
            };
            let (namespace, node, size) = (view.namespace.clone(), view.node.clone(), view.size.clone());
            PodAllocation { owner, role, namespace, node, size, topology }
        });
    }
}
