//! All pods of a job. Removing a pod from here releases its allocation.

use std::collections::BTreeMap;

use spark_standalone_api::Millis;
use spark_standalone_scheduler::{Allocation, Scheduler};

use super::pod::{ExecutorState, Pod};
use crate::context::Context;
use crate::pod::{PodView, Role};

/// The pods are boxed because each `BTreeMap` node allocates 11 value slots.
#[derive(Debug, Default)]
pub(crate) struct Pods(BTreeMap<Role, Box<Pod>>);

impl Pods {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, role: Role) -> Option<&Pod> {
        self.0.get(&role).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, role: Role) -> Option<&mut Pod> {
        self.0.get_mut(&role).map(Box::as_mut)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Role, &Pod)> {
        self.0.iter().map(|(role, pod)| (*role, &**pod))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Role, &mut Pod)> {
        self.0.iter_mut().map(|(role, pod)| (*role, &mut **pod))
    }

    pub fn drivers(&self) -> impl Iterator<Item = &Pod> {
        self.0.range(..Role::Executor(0)).map(|(_, pod)| &**pod)
    }

    /// The executors in `state` with their IDs, oldest first.
    pub fn executors(&self, state: ExecutorState) -> impl DoubleEndedIterator<Item = (u32, &Pod)> {
        self.iter().filter_map(move |(role, pod)| match role {
            Role::Executor(id) if pod.state() == state => Some((id, pod)),
            _ => None,
        })
    }

    /// The executors that count towards the application's limits.
    pub fn active_executors(&self) -> impl DoubleEndedIterator<Item = (u32, &Pod)> {
        self.executors(ExecutorState::Active)
    }

    pub fn prestarted_executor(&self) -> Option<(u32, &Pod)> {
        self.executors(ExecutorState::Prestarted).next()
    }

    pub fn has_running_executor(&self) -> bool {
        self.active_executors().any(|(_, pod)| pod.is_running())
    }

    /// Adds a pod that is yet to be created.
    pub fn plan(
        &mut self,
        role: Role,
        allocation: Allocation,
        profile_id: u32,
        state: ExecutorState,
        cx: &mut Context,
    ) {
        self.remove(role, &mut cx.scheduler);
        self.0.insert(role, Box::new(Pod::with_allocation(allocation, profile_id, state, cx.now)));
    }

    /// Returns the pod of `role`. If there is none, it adds one in `state` with the node and the size of `view`.
    pub fn get_or_adopt(&mut self, role: Role, view: &PodView, state: ExecutorState, now: Millis) -> &mut Pod {
        let adopt = || Box::new(Pod::new(view.node.clone(), view.size.clone(), view.profile_id, state, now));
        self.0.entry(role).or_insert_with(adopt)
    }

    pub fn mark_all_removed(&mut self) {
        self.0.values_mut().for_each(|pod| pod.set_state(ExecutorState::Removed));
    }

    pub fn remove(&mut self, role: Role, scheduler: &mut Scheduler) {
        if let Some(mut pod) = self.0.remove(&role) {
            pod.release_allocation(scheduler);
        }
    }

    pub fn retain(&mut self, scheduler: &mut Scheduler, predicate: impl Fn(Role, &Pod) -> bool) {
        for (_, mut pod) in self.0.extract_if(.., |role, pod| !predicate(*role, pod)) {
            pod.release_allocation(scheduler);
        }
    }
}
