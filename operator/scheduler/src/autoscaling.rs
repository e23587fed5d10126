//! The pending pods that a node autoscaler can help: those that would run on an additional Worker.

use std::collections::{BTreeMap, HashMap};

use spark_standalone_api::Resources;

use crate::constraints::Constraints;
use crate::executors::ExecutorDemand;
use crate::placement::{GroupFilters, GroupTopology};
use crate::pool::{CapacityKind, Node, NodeIndex, PodRequirements, Pool, TopologyFilter};
use crate::queue::{Entry, SchedulingKey};
use crate::topology::PodTopology;

/// A pod that fits on no existing Worker.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UnschedulablePod {
    pub size: Resources,
    /// `selector` and `terms` include the topology of the pod's volumes and its inter-pod rules.
    pub constraints: Constraints,
}

/// Places pending pods one at a time on the capacity that earlier ones have left, without changing the pool.
pub(crate) struct Projection<'a, F> {
    pool: &'a Pool,
    pod_limit: usize,
    /// Whether a new Worker might have the capacity for a pod of this size.
    fits_new_node: F,
    remaining_driver_count: usize,
    usage_by_node: HashMap<NodeIndex, Resources>,
    unused_quotas: BTreeMap<&'a str, Resources>,
    unschedulable_pods: Vec<UnschedulablePod>,
}

impl<'a, F: Fn(&Resources) -> bool> Projection<'a, F> {
    pub fn new(pool: &'a Pool, pod_limit: usize, remaining_driver_count: usize, fits_new_node: F) -> Self {
        Self {
            pool,
            pod_limit,
            fits_new_node,
            remaining_driver_count,
            usage_by_node: HashMap::new(),
            unused_quotas: BTreeMap::new(),
            unschedulable_pods: Vec::new(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.unschedulable_pods.len() >= self.pod_limit
    }

    pub fn into_pods(mut self) -> Vec<UnschedulablePod> {
        self.unschedulable_pods.truncate(self.pod_limit);
        self.unschedulable_pods
    }

    /// Of a driver and its first executor, only the pod that does not fit needs a new node. If the executor has
    /// affinity to the driver, both do.
    pub fn add_admission(&mut self, key: &'a SchedulingKey, topology: &GroupTopology) {
        let (pods, driver_count) = (key.get_pods(self.pool), key.driver.iter().len());
        let is_admissible = driver_count <= self.remaining_driver_count
            && pods.iter().all(|pod| (self.fits_new_node)(&pod.size))
            && self.try_charge_quota(&key.namespace, &pods.total_size());
        if !is_admissible {
            return;
        }
        self.remaining_driver_count -= driver_count;
        let filters = GroupFilters::new(topology, pods, self.pool);
        let [mut driver_filter, mut executor_filter] = filters.map_or([None, None], |it| [it.driver, it.executor]);
        if let (Some(driver), Some(executor), Some(driver_filter), Some(executor_filter)) =
            (pods.driver, pods.executor, &driver_filter, &executor_filter)
            && executor_filter.has_affinity_to(&driver_filter.pod, self.pool)
        {
            if self.request_node(driver, Some(driver_filter), None) {
                self.request_node(executor, Some(executor_filter), Some(&driver_filter.pod));
            }
            return;
        }
        let driver_node = pods.driver.and_then(|pod| self.place_pod(pod, driver_filter.as_mut()));
        if let (Some(node), Some(driver), Some(executor)) = (driver_node, &driver_filter, &mut executor_filter) {
            executor.add_pod(&driver.pod, node, self.pool);
        }
        if let Some(pod) = pods.executor {
            self.place_pod(pod, executor_filter.as_mut());
        }
    }

    pub fn add_executors(&mut self, Entry { key, details: demand, .. }: &'a Entry<ExecutorDemand>) {
        for profile in &demand.profiles {
            let pod = self.pool.get_requirements(profile.requirements);
            let Some(pod) = pod.filter(|pod| (self.fits_new_node)(&pod.size)) else { continue };
            let mut filter = self.pool.build_filter(&demand.topology.executor, pod);
            let missing_count = profile.max_executors.min(demand.max_cores / profile.min_cores.max(1));
            // One elastic executor may take all the cores, and an unbounded request is never satisfied.
            let is_open_ended = profile.elastic_cpu_millis.is_some() || missing_count >= u32::MAX.into();
            for _ in 0..if is_open_ended { 1 } else { missing_count } {
                if self.is_full() || !self.try_charge_quota(&key.namespace, &pod.size) {
                    break;
                }
                self.place_pod(pod, filter.as_mut());
            }
        }
    }

    fn try_charge_quota(&mut self, namespace: &'a str, size: &Resources) -> bool {
        let unused = self.unused_quotas.entry(namespace).or_insert_with(|| self.pool.get_unused_quota(namespace));
        let fits = size.fits_quota(unused);
        if fits {
            unused.subtract(size);
        }
        fits
    }

    /// Returns the existing node on which `pod` would run. If there is none, requests a new node.
    fn place_pod(&mut self, pod: &'a PodRequirements, filter: Option<&mut TopologyFilter>) -> Option<&'a Node> {
        let node = self.pool.list_ranked_nodes(pod, CapacityKind::Free).find(|node| {
            let total = self.usage_by_node.get(&node.index).map(|usage| usage.plus(&pod.size));
            let usable = pod.get_usable_resources(node, CapacityKind::Free);
            total.zip(usable).is_none_or(|(total, usable)| total.fits_in(&usable))
                && filter.as_ref().is_none_or(|filter| filter.allows_node(node))
        });
        let Some(node) = node else {
            self.request_node(pod, filter.as_deref(), None);
            return None;
        };
        self.usage_by_node.entry(node.index).or_default().add(&pod.size);
        if let Some(filter) = filter {
            filter.add_pod(&filter.pod.clone(), node, self.pool);
        }
        Some(node)
    }

    /// Records `pod` as unschedulable. Returns false, and records nothing, if its rules exclude every new node.
    fn request_node(
        &mut self,
        pod: &PodRequirements,
        filter: Option<&TopologyFilter>,
        colocated_pod: Option<&PodTopology>,
    ) -> bool {
        let selector = filter.map_or(Some(Vec::new()), |it| it.build_new_node_selector(colocated_pod, self.pool));
        let Some(selector) = selector else { return false };
        let mut constraints = pod.constraints.clone();
        constraints.selector.extend(selector);
        // Terms are alternatives, so the result is the cross product of the pod's terms and each volume's terms.
        for volume_terms in &pod.volume_terms {
            let pod_terms = if constraints.terms.is_empty() { vec![Vec::new()] } else { constraints.terms };
            let product =
                pod_terms.iter().flat_map(|left| volume_terms.iter().map(|right| [&left[..], right].concat()));
            constraints.terms = product.collect();
        }
        self.unschedulable_pods.push(UnschedulablePod { size: pod.size.clone(), constraints });
        true
    }
}
