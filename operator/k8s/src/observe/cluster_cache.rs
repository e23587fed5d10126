//! The nodes, quotas and foreign pods of the cluster, and the capacity that they leave for jobs.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use spark_standalone_api::Resources;
use spark_standalone_controller::Event;
use spark_standalone_job_config::pods::WorkerServer;
use spark_standalone_scheduler::{ClusterEvent, NodeName, PodTopology, Quota};

use super::devices::{DeviceClassInfo, DeviceSliceInfo};
use super::node::NodeInfo;
use super::node_usage::NodeUsage;
use super::optional_kinds::ObjectInfo;
use super::pod::{PodUsage, WorkerLimits};
use super::quota::QuotaInfo;
use crate::admission::AdmissionRules;
use crate::client::Change;

pub enum ClusterChange {
    Node(Change<Box<NodeInfo>>),
    /// The kubelet renews its node's Lease as a heartbeat.
    NodeLease(Change<NodeName>),
    Quota(Change<QuotaInfo>),
    Object(Change<Box<ObjectInfo>>),
}

/// A `String` key is an object's UID.
#[derive(Default)]
pub struct ClusterCache {
    node_names: HashMap<String, NodeName>,
    quota_namespaces: HashMap<String, Arc<str>>,
    pods: HashMap<String, PodUsage>,
    nodes: HashMap<NodeName, NodeUsage>,
    namespaces: HashMap<Arc<str>, NamespaceUsage>,
    /// Interns the topology of the pods in `pods`, with the number of pods that share it.
    topologies: HashMap<Arc<PodTopology>, usize>,
    device_classes: BTreeMap<String, DeviceClassInfo>,
    device_slice_nodes: HashMap<String, NodeName>,
    admission_rules: Arc<AdmissionRules>,
    pod_events: Vec<ClusterEvent>,
    changed_nodes: BTreeSet<NodeName>,
    changed_namespaces: BTreeSet<Arc<str>>,
}

#[derive(Default, PartialEq)]
struct NamespaceUsage {
    quotas: BTreeMap<String, Resources>,
    used: Resources,
}

impl ClusterCache {
    /// Returns an event that the controller needs immediately. Capacity changes are batched for [`Self::take_events`].
    pub fn apply(&mut self, change: ClusterChange) -> Option<Event> {
        match change {
            ClusterChange::Node(Change::Applied(uid, node)) => self.set_node(uid, *node),
            ClusterChange::Node(Change::Deleted(uid)) => self.remove_node(&uid),
            ClusterChange::NodeLease(Change::Applied(_, node)) => return Some(Event::NodeHeartbeat(node)),
            ClusterChange::Quota(Change::Applied(uid, quota)) => self.set_quota(uid, quota),
            ClusterChange::Quota(Change::Deleted(uid)) => self.remove_quota(&uid),
            ClusterChange::Object(Change::Applied(uid, object)) => match *object {
                ObjectInfo::Placement(name, object) => {
                    return Some(Event::Cluster(ClusterEvent::ObjectApplied { uid, name, object }));
                }
                ObjectInfo::LimitRange(rule) => self.admission_rules.set_rule(&uid, Some(rule)),
                ObjectInfo::DeviceClass(class) => self.set_device_class(uid, class),
                ObjectInfo::DeviceSlice(slice) => self.set_device_slice(uid, slice),
            },
            ClusterChange::Object(Change::Deleted(uid)) => {
                self.remove_object(&uid);
                return Some(Event::Cluster(ClusterEvent::ObjectDeleted { uid }));
            }
            ClusterChange::NodeLease(Change::Deleted(_) | Change::Listed)
            | ClusterChange::Node(Change::Listed)
            | ClusterChange::Quota(Change::Listed)
            | ClusterChange::Object(Change::Listed) => {}
        }
        None
    }

    /// Sets the usage of a pod that the scheduler has not allocated. `None` removes the pod.
    pub fn set_pod(&mut self, uid: &str, usage: Option<PodUsage>) {
        if self.pods.get(uid) == usage.as_ref() {
            return;
        }
        if let Some(old) = self.pods.remove(uid) {
            self.modify_namespace(&old.namespace).used.subtract(&old.size);
            self.release_topology(&old.topology);
            if let Some(node) = &old.node {
                self.pod_events.push(ClusterEvent::ForeignPodRemoved(node.clone(), old.topology.clone()));
                self.modify_node(node).remove_pod(uid, &old);
            }
        }
        if let Some(mut new) = usage {
            self.modify_namespace(&new.namespace).used.add(&new.size);
            new.topology = self.intern_topology(new.topology);
            if let Some(node) = &new.node {
                self.pod_events.push(ClusterEvent::ForeignPodAdded(node.clone(), new.topology.clone()));
                self.modify_node(node).add_pod(uid, &new);
            }
            self.pods.insert(uid.to_owned(), new);
        }
    }

    /// Returns the events for the capacity that has changed since the last call.
    pub fn take_events(&mut self) -> impl Iterator<Item = Event> + use<> {
        let mut events = Vec::new();
        for name in std::mem::take(&mut self.changed_nodes) {
            let usage = self.nodes.remove(&name).unwrap_or_default();
            events.extend(usage.build_events(&name, &self.device_classes));
            self.nodes.extend((usage != NodeUsage::default()).then_some((name, usage)));
        }
        for name in std::mem::take(&mut self.changed_namespaces) {
            let usage = self.namespaces.remove(&name).unwrap_or_default();
            events.push(Event::QuotaUpdated(name.clone(), usage.compute_quota()));
            self.namespaces.extend((usage != NamespaceUsage::default()).then_some((name, usage)));
        }
        // Lazy, because an `Event` is several times the size of these and recovery has one for every foreign pod.
        events.into_iter().chain(std::mem::take(&mut self.pod_events).into_iter().map(Event::Cluster))
    }

    /// Returns the limits of each ready Worker.
    pub fn list_worker_limits(&self) -> impl Iterator<Item = WorkerLimits> {
        self.nodes.values().flat_map(|usage| usage.workers.values().copied())
    }

    pub fn get_worker_server(&self, node: &str) -> Option<Arc<WorkerServer>> {
        self.nodes.get(node)?.worker_servers.values().next().cloned()
    }

    pub(crate) fn admission_rules(&self) -> Arc<AdmissionRules> {
        self.admission_rules.clone()
    }

    fn set_node(&mut self, uid: String, node: NodeInfo) {
        let name = node.name.clone();
        self.node_names.insert(uid.clone(), name.clone());
        self.modify_node(&name).node = Some((uid, node));
    }

    fn remove_node(&mut self, uid: &str) {
        if let Some(name) = self.node_names.remove(uid) {
            // A new node of the same name may have been listed already.
            self.modify_node(&name).node.take_if(|(current_uid, _)| current_uid == uid);
        }
    }

    fn set_quota(&mut self, uid: String, quota: QuotaInfo) {
        self.admission_rules.set_rule(&uid, quota.cpu_limit_rule);
        self.modify_namespace(&quota.namespace).quotas.insert(uid.clone(), quota.hard);
        self.quota_namespaces.insert(uid, quota.namespace);
    }

    fn remove_quota(&mut self, uid: &str) {
        self.admission_rules.set_rule(uid, None);
        if let Some(namespace) = self.quota_namespaces.remove(uid) {
            self.modify_namespace(&namespace).quotas.remove(uid);
        }
    }

    fn set_device_class(&mut self, uid: String, class: DeviceClassInfo) {
        self.device_classes.insert(uid, class);
        self.changed_nodes.extend(self.device_slice_nodes.values().cloned());
    }

    fn set_device_slice(&mut self, uid: String, slice: DeviceSliceInfo) {
        if let Some(node) = slice.node.clone() {
            self.modify_node(&node).device_slices.insert(uid.clone(), slice);
            self.device_slice_nodes.insert(uid, node);
        }
    }

    /// Removes the LimitRange, DeviceClass or ResourceSlice with `uid`, if there is one.
    fn remove_object(&mut self, uid: &str) {
        self.admission_rules.set_rule(uid, None);
        if self.device_classes.remove(uid).is_some() {
            self.changed_nodes.extend(self.device_slice_nodes.values().cloned());
        } else if let Some(node) = self.device_slice_nodes.remove(uid) {
            self.modify_node(&node).device_slices.remove(uid);
        }
    }

    fn intern_topology(&mut self, topology: Arc<PodTopology>) -> Arc<PodTopology> {
        let entry = self.topologies.entry(topology);
        let interned = entry.key().clone();
        *entry.or_default() += 1;
        interned
    }

    fn release_topology(&mut self, topology: &PodTopology) {
        match self.topologies.get_mut(topology) {
            Some(pod_count @ 2..) => *pod_count -= 1,
            _ => drop(self.topologies.remove(topology)),
        }
    }

    fn modify_node(&mut self, name: &NodeName) -> &mut NodeUsage {
        self.changed_nodes.insert(name.clone());
        self.nodes.entry(name.clone()).or_default()
    }

    fn modify_namespace(&mut self, name: &Arc<str>) -> &mut NamespaceUsage {
        self.changed_namespaces.insert(name.clone());
        self.namespaces.entry(name.clone()).or_default()
    }
}

impl NamespaceUsage {
    /// Combines the namespace's quotas into their minimum.
    fn compute_quota(&self) -> Option<Quota> {
        let limit = self.quotas.values().cloned().reduce(|minimum, quota| Resources {
            cpu_millis: minimum.cpu_millis.min(quota.cpu_millis),
            memory_mb: minimum.memory_mb.min(quota.memory_mb),
            pods: minimum.pods.min(quota.pods),
            ..minimum
        })?;
        Some(Quota { available: limit.minus(&self.used), limit })
    }
}
