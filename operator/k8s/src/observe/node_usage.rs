//! The capacity of one node: its allocatable resources less those of foreign pods, within its Worker's limits.

use std::collections::BTreeMap;
use std::sync::Arc;

use spark_standalone_api::Resources;
use spark_standalone_controller::Event;
use spark_standalone_job_config::pods::WorkerServer;
use spark_standalone_scheduler::{ClusterEvent, Health, NodeCapacity, NodeName, NodeView};

use super::devices::{DeviceClassInfo, DeviceSliceInfo};
use super::node::NodeInfo;
use super::pod::{PodUsage, WorkerLimits};

/// A `String` is an object's UID.
#[derive(Default, PartialEq)]
pub struct NodeUsage {
    pub node: Option<(String, NodeInfo)>,
    pub workers: BTreeMap<String, WorkerLimits>,
    pub worker_servers: BTreeMap<String, Arc<WorkerServer>>,
    pub device_slices: BTreeMap<String, DeviceSliceInfo>,
    used: Resources,
    /// The part of `used` that can be preempted, by pod priority.
    used_by_priority: BTreeMap<i32, Resources>,
}

impl NodeUsage {
    pub fn add_pod(&mut self, uid: &str, pod: &PodUsage) {
        self.used.add(&pod.size);
        if let Some(priority) = pod.priority {
            self.used_by_priority.entry(priority).or_default().add(&pod.size);
        }
        self.workers.extend(pod.worker_limits.map(|limits| (uid.to_owned(), limits)));
        self.worker_servers.extend(pod.worker_server.clone().map(|server| (uid.to_owned(), server)));
    }

    pub fn remove_pod(&mut self, uid: &str, pod: &PodUsage) {
        self.used.subtract(&pod.size);
        if let Some(used) = pod.priority.and_then(|priority| self.used_by_priority.get_mut(&priority)) {
            used.subtract(&pod.size);
        }
        self.used_by_priority.retain(|_, used| used.pods > 0);
        self.workers.remove(uid);
        self.worker_servers.remove(uid);
    }

    pub fn build_events(&self, name: &NodeName, device_classes: &BTreeMap<String, DeviceClassInfo>) -> Vec<Event> {
        let Some((_, node)) = &self.node else {
            return vec![Event::NodeUpdated(name.clone(), NodeView { health: Health::Deleted, capacity: None })];
        };
        // A node has several Workers during a rollout, and only one of them counts.
        let worker = self.workers.values().next().filter(|_| !node.is_cordoned);
        let capacity =
            worker.filter(|_| node.is_ready).map(|limits| self.compute_capacity(node, *limits, device_classes));
        let unschedulable = capacity.is_none().then(|| ClusterEvent::NodeUnschedulable {
            name: name.clone(),
            attributes: node.attributes.clone(),
            is_unready_worker: worker.is_some(),
        });
        let update = Event::NodeUpdated(name.clone(), NodeView { health: node.health, capacity });
        std::iter::once(update).chain(unschedulable.map(Event::Cluster)).collect()
    }

    fn compute_capacity(
        &self,
        node: &NodeInfo,
        limits: WorkerLimits,
        device_classes: &BTreeMap<String, DeviceClassInfo>,
    ) -> NodeCapacity {
        let mut allocatable = node.allocatable.clone();
        for class in device_classes.values() {
            let slices = self.device_slices.values().filter(|slice| class.may_select(slice));
            let device_count: i64 = slices.map(|slice| slice.device_count).sum();
            for name in class.resource_names.iter().filter(|_| device_count > 0) {
                allocatable.extended.entry(name.clone()).or_insert(device_count);
            }
        }
        let apply_limits = |resources: Resources| Resources {
            cores: limits.cores.unwrap_or(node.allocatable.cpu_millis / 1000),
            memory_mb: resources.memory_mb.min(limits.memory_mb.unwrap_or(i64::MAX)),
            ..resources
        };
        let mut unused = allocatable.minus(&self.used);
        let available = apply_limits(unused.clone());
        let preemptible = self.used_by_priority.iter().map(|(priority, used)| {
            unused.add(used);
            (*priority, apply_limits(unused.clone()).minus(&available))
        });
        let preemptible = preemptible.collect();
        NodeCapacity {
            available,
            allocatable: apply_limits(allocatable),
            attributes: node.attributes.clone(),
            preemptible,
        }
    }
}
