//! A queue of pending requests, grouped by [`SchedulingKey`].
//!
//! If one request gets nothing, the later requests of its group get nothing either, so a pass can skip them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use crate::ids::{JobId, NodeName};
use crate::placement::PodGroup;
use crate::pool::{Node, Pool, RequirementsId};
use crate::request::{JobRequest, OrderKey};

/// The properties of a request that determine whether a pass can grant it anything.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SchedulingKey {
    pub driver: Option<RequirementsId>,
    /// The first executor of an admission request, or one entry per profile of an executor request.
    pub executors: Vec<RequirementsId>,
    pub namespace: Arc<str>,
    pub avoided_nodes: Vec<NodeName>,
    /// Whether an admission request is overdue, or the application of an executor request has no executor.
    pub is_starved: bool,
    /// Set for executor requests only.
    pub has_hold: bool,
    /// Whether nodes are reserved for the job. Set for admission requests only.
    pub has_reservation: bool,
    /// Whether the job's pods have inter-pod rules of their own.
    pub has_rules: bool,
}

impl SchedulingKey {
    /// A key with the properties that both kinds of request share, and no pods.
    pub fn new(request: &JobRequest<'_>) -> Self {
        Self {
            driver: None,
            executors: Vec::new(),
            namespace: request.namespace.clone(),
            avoided_nodes: request.avoided_nodes.clone(),
            is_starved: false,
            has_hold: false,
            has_reservation: false,
            has_rules: request.driver_topology.has_rules() || request.executor_topology.has_rules(),
        }
    }

    /// The driver and the first executor.
    pub fn get_pods<'a>(&self, pool: &'a Pool) -> PodGroup<'a> {
        let [driver, executor] = [self.driver, self.executors.first().copied()].map(|id| pool.get_requirements(id?));
        PodGroup { driver, executor, filters: None }
    }

    pub fn list_requirements(&self) -> impl Iterator<Item = RequirementsId> {
        self.driver.iter().chain(&self.executors).copied()
    }

    pub fn allows_node(&self, node: &Node) -> bool {
        !self.avoided_nodes.contains(&node.name)
    }
}

/// Orders the requests of a queue.
pub(crate) type Position = (OrderKey, JobId);

#[derive(Debug)]
pub(crate) struct Entry<T> {
    pub order: OrderKey,
    /// Shared by the entries of a group.
    pub key: Arc<SchedulingKey>,
    /// The part of the request that is not in `key`.
    pub details: T,
}

#[derive(Debug)]
pub(crate) struct PendingQueue<T> {
    groups: Groups,
    entries: BTreeMap<JobId, Entry<T>>,
    revision: u64,
}

impl<T> Default for PendingQueue<T> {
    fn default() -> Self {
        Self { groups: Groups::default(), entries: BTreeMap::new(), revision: 0 }
    }
}

impl<T: PartialEq> PendingQueue<T> {
    /// Increases whenever a request is added, changed or removed.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, job: JobId) -> Option<&Entry<T>> {
        self.entries.get(&job)
    }

    /// Adds or replaces the request of `job`.
    pub fn insert(&mut self, job: JobId, order: OrderKey, key: SchedulingKey, details: T) {
        match self.entries.get_mut(&job) {
            Some(entry) if entry.order == order && *entry.key == key && entry.details == details => return,
            Some(entry) if entry.order == order && *entry.key == key => entry.details = details,
            Some(entry) => {
                self.groups.remove(&entry.key, (entry.order, job));
                *entry = Entry { order, key: self.groups.insert(key, (order, job)), details };
            }
            None => {
                self.entries.insert(job, Entry { order, key: self.groups.insert(key, (order, job)), details });
            }
        }
        self.revision += 1;
    }

    pub fn remove(&mut self, job: JobId) -> Option<Entry<T>> {
        let entry = self.entries.remove(&job)?;
        self.groups.remove(&entry.key, (entry.order, job));
        self.revision += 1;
        Some(entry)
    }

    /// Moves the request of `job`, if it has one, to the group of the updated key.
    pub fn update_key(&mut self, job: JobId, update: impl FnOnce(&mut SchedulingKey)) {
        if let Some(Entry { order, key, details }) = self.remove(job) {
            let mut key = Arc::unwrap_or_clone(key);
            update(&mut key);
            self.insert(job, order, key, details);
        }
    }

    /// The requirements of each group. An ID may occur more than once.
    pub fn list_requirements(&self) -> impl Iterator<Item = RequirementsId> {
        self.groups.members.keys().flat_map(|key| key.list_requirements())
    }

    /// The length of [`Self::list_requirements`], in constant time.
    pub fn requirements_count(&self) -> usize {
        self.groups.requirements_count
    }

    /// Every job, in order.
    pub fn list_jobs(&self) -> impl Iterator<Item = JobId> {
        let mut cursor = self.groups.open_cursor(|_| true);
        std::iter::from_fn(move || cursor.next().inspect(|_| cursor.keep_group()).map(|((_, job), _)| job))
    }

    /// A cursor over the groups for which `includes` returns true.
    pub fn open_cursor(&self, includes: impl Fn(&SchedulingKey) -> bool) -> Cursor<'_> {
        self.groups.open_cursor(includes)
    }

    /// A cursor over all groups, and the entries, whose `details` may be changed while the cursor is open.
    pub fn open_cursor_mut(&mut self) -> (Cursor<'_>, &mut BTreeMap<JobId, Entry<T>>) {
        (self.groups.open_cursor(|_| true), &mut self.entries)
    }
}

#[derive(Debug, Default)]
struct Groups {
    members: BTreeMap<Arc<SchedulingKey>, BTreeSet<Position>>,
    requirements_count: usize,
}

impl Groups {
    /// Returns the group's shared copy of `key`.
    fn insert(&mut self, key: SchedulingKey, position: Position) -> Arc<SchedulingKey> {
        let group = self.members.entry(Arc::new(key));
        let key = group.key().clone();
        let members = group.or_default();
        if members.is_empty() {
            self.requirements_count += key.list_requirements().count();
        }
        members.insert(position);
        key
    }

    fn remove(&mut self, key: &SchedulingKey, position: Position) {
        let Some(members) = self.members.get_mut(key) else { return };
        members.remove(&position);
        if members.is_empty() {
            self.members.remove(key);
            self.requirements_count -= key.list_requirements().count();
        }
    }

    fn open_cursor(&self, includes: impl Fn(&SchedulingKey) -> bool) -> Cursor<'_> {
        let groups = self.members.iter().map(|(key, members)| (&**key, members));
        let groups: Vec<_> = groups.filter(|(key, _)| includes(key)).collect();
        let heads = groups.iter().enumerate().filter_map(|(index, (_, it))| Some(Reverse((*it.first()?, index))));
        Cursor { heads: heads.collect(), groups, skipped: Vec::new(), position: (OrderKey::default(), JobId(0)) }
    }
}

/// Yields requests in order. After each one, the rest of its group is skipped unless [`Self::keep_group`] is called.
pub(crate) struct Cursor<'a> {
    groups: Vec<(&'a SchedulingKey, &'a BTreeSet<Position>)>,
    /// The next request of each group that is not skipped, with its index in `groups`.
    heads: BinaryHeap<Reverse<(Position, usize)>>,
    skipped: Vec<usize>,
    position: Position,
}

impl<'a> Iterator for Cursor<'a> {
    type Item = (Position, &'a SchedulingKey);

    fn next(&mut self) -> Option<Self::Item> {
        let Reverse((position, group)) = self.heads.pop()?;
        self.position = position;
        self.skipped.push(group);
        Some((position, self.groups[group].0))
    }
}

impl Cursor<'_> {
    /// Continues with the group of the request that was yielded last.
    pub fn keep_group(&mut self) {
        self.resume_groups_from(self.skipped.len().saturating_sub(1), |_| true);
    }

    /// Resumes the skipped groups for which `is_affected` returns true, from the current position on.
    pub fn resume_groups(&mut self, is_affected: impl Fn(&SchedulingKey) -> bool) {
        self.resume_groups_from(0, is_affected);
    }

    fn resume_groups_from(&mut self, start: usize, is_affected: impl Fn(&SchedulingKey) -> bool) {
        for group in self.skipped.extract_if(start.., |group| is_affected(self.groups[*group].0)) {
            let next = self.groups[group].1.range((Excluded(self.position), Unbounded)).next();
            self.heads.extend(next.map(|position| Reverse((*position, group))));
        }
    }
}
