use serde_json::json;
use spark_standalone_scheduler::{Health, NodeCapacity};

use super::*;

const WORKER_LIMITS: WorkerLimits = WorkerLimits { cores: Some(10), memory_mb: Some(8000) };

fn build_resources(cpu_millis: i64, memory_mb: i64, pods: i64) -> Resources {
    Resources { cpu_millis, memory_mb, pods, ..Resources::default() }
}

fn take_node_capacity(cache: &mut ClusterCache) -> Option<NodeCapacity> {
    let Some(Event::NodeUpdated(_, view)) = cache.take_events().next() else { panic!("no node event") };
    view.capacity
}

fn build_node() -> NodeInfo {
    let (name, allocatable, attributes) = ("a".into(), build_resources(4000, 10_000, 110), Default::default());
    NodeInfo { name, health: Health::Reachable, is_ready: true, is_cordoned: false, allocatable, attributes }
}

fn build_usage(size: Resources, priority: Option<i32>, worker_limits: Option<WorkerLimits>) -> Option<PodUsage> {
    let (namespace, node) = ("x".into(), Some("a".into()));
    Some(PodUsage { namespace, node, size, priority, topology: Arc::default(), worker_limits, worker_server: None })
}

fn build_cache_with_worker() -> ClusterCache {
    let mut cache = ClusterCache::default();
    cache.set_node("node".into(), build_node());
    assert_eq!(take_node_capacity(&mut cache), None);
    cache.set_pod("worker", build_usage(build_resources(0, 0, 1), None, Some(WORKER_LIMITS)));
    cache
}

#[test]
fn capacity_is_the_smaller_of_the_workers_limits_and_the_unused_resources() {
    let mut cache = build_cache_with_worker();
    assert_eq!(
        take_node_capacity(&mut cache).unwrap().available,
        Resources { cores: 10, ..build_resources(4000, 8000, 109) }
    );

    cache.set_pod("other", build_usage(build_resources(1000, 5000, 1), Some(0), None));
    assert_eq!(
        take_node_capacity(&mut cache).unwrap().available,
        Resources { cores: 10, ..build_resources(3000, 5000, 108) }
    );
    assert!(Arc::ptr_eq(&cache.pods["worker"].topology, &cache.pods["other"].topology));

    cache.set_pod("worker", None);
    cache.set_pod("other", None);
    cache.remove_node("node");
    cache.take_events().for_each(drop);
    assert!(cache.nodes.is_empty() && cache.namespaces.is_empty() && cache.pods.is_empty());
    assert!(cache.topologies.is_empty());
}

#[test]
fn preemptible_capacity_accumulates_by_priority_within_the_workers_limits() {
    let mut cache = build_cache_with_worker();
    cache.set_pod("ordinary", build_usage(build_resources(1000, 3000, 1), Some(0), None));
    cache.set_pod("pause", build_usage(build_resources(2000, 4000, 1), Some(-10), None));
    let expected = [(-10, build_resources(2000, 4000, 1)), (0, build_resources(3000, 5000, 2))];
    assert_eq!(take_node_capacity(&mut cache).unwrap().preemptible, expected);
}

#[test]
fn devices_of_a_dra_driver_count_as_the_extended_resource_of_their_class() {
    let mut cache = build_cache_with_worker();
    let build_object = |spec| serde_json::from_value(json!({"metadata": {"name": "gpu"}, "spec": spec})).unwrap();
    let selector = json!({"cel": {"expression": "device.driver == 'gpu.example.com'"}});
    let class = build_object(json!({"extendedResourceName": "example.com/gpu", "selectors": [selector]}));
    cache.set_device_class("class".into(), DeviceClassInfo::new(&class));
    for driver in ["gpu.example.com", "nic.example.com"] {
        let slice = build_object(json!({"driver": driver, "nodeName": "a", "devices": [{}, {}]}));
        cache.set_device_slice(driver.into(), DeviceSliceInfo::new(&slice));
    }
    assert_eq!(take_node_capacity(&mut cache).unwrap().available.extended["example.com/gpu"], 2);
    cache.remove_object("gpu.example.com");
    assert!(take_node_capacity(&mut cache).unwrap().available.extended.is_empty());
}
