//! Inter-pod rules with prestarted executors, and with pods that a new leader recovers.

use std::sync::Arc;

use spark_standalone_job_config::RunSpec;
use spark_standalone_scheduler::*;

use crate::cluster::*;
use crate::fixtures::*;

const HOSTNAME: &str = "kubernetes.io/hostname";

fn build_pod(app: &str) -> PodTopology {
    let labels = [("app", app)].into_iter().collect();
    PodTopology { namespace: NAMESPACE.into(), labels, ..PodTopology::default() }
}

fn build_term(topology_key: &str, app: &str) -> AffinityTerm {
    let (selector, namespaces) = (vec![require_label("app", &[app])], vec![NAMESPACE.into()]);
    AffinityTerm { topology_key: topology_key.into(), selector, namespaces, namespace_selector: None }
}

fn build_affine_pod(app: &str, topology_key: &str, target_app: &str) -> PodTopology {
    PodTopology { affinity: vec![build_term(topology_key, target_app)], ..build_pod(app) }
}

fn build_anti_affine_pod(app: &str, topology_key: &str, target_app: &str) -> PodTopology {
    PodTopology { anti_affinity: vec![build_term(topology_key, target_app)], ..build_pod(app) }
}

/// The driver has the label `app: driver`, and each executor has one core.
fn build_topology_run(executor_count: u32, executor: PodTopology) -> RunSpec {
    let driver_topology = Arc::new(build_pod("driver"));
    RunSpec { driver_topology, executor_topology: Arc::new(executor), ..build_run(executor_count, 1) }
}

fn build_topology_driver_run(driver: PodTopology) -> RunSpec {
    RunSpec { driver_topology: Arc::new(driver), ..build_driver_only_run(1) }
}

fn count_executors_by_worker<const N: usize>(cluster: &Cluster, job: JobId) -> [usize; N] {
    std::array::from_fn(|index| {
        cluster.list_executor_pods(job).filter(|(_, pod)| pod.node == format_node_name(index)).count()
    })
}

fn list_new_node_selectors(cluster: &Cluster) -> Vec<Vec<Requirement>> {
    cluster
        .controller
        .scheduler()
        .list_unschedulable_pods(9, |_| true)
        .into_iter()
        .map(|pod| pod.constraints.selector)
        .collect()
}

#[test]
fn executors_with_affinity_to_the_driver_share_a_node_that_holds_both() {
    for prestart_heap_mb in [None, Some(HEAP_MB)] {
        let mut cluster = Cluster::with_zones(&[("a", 1), ("a", 4), ("a", 8)]);
        let run = build_topology_run(2, build_affine_pod("executor", HOSTNAME, "driver"));
        let job = cluster.start_job(RunSpec { prestart_heap_mb, ..run });
        assert_eq!((cluster.get_driver_node(job), cluster.describe_executors(job).as_str()), (Some("w1"), "w1:1 w1:1"));
    }
}

#[test]
fn anti_affinity_counts_allocated_pods_also_after_a_change_of_leader() {
    let mut cluster = Cluster::with_zones(&[("a", 8), ("a", 8)]);
    let job = cluster.start_job(build_topology_run(3, build_anti_affine_pod("executor", HOSTNAME, "executor")));
    assert_eq!(count_executors_by_worker(&cluster, job), [1, 1]);
    let expected = "no Worker satisfies pod anti-affinity for the executor (topologyKey kubernetes.io/hostname)";
    assert!(cluster.wait_for_message(job).ends_with(expected));
    assert_eq!(list_new_node_selectors(&cluster), [[]]);

    cluster.fail_over(&[8, 8]);
    (0..2).for_each(|index| cluster.set_worker_in_zone(index, "a", 8));
    let second = cluster.submit_job(build_topology_driver_run(build_pod("executor")));
    assert_eq!(cluster.get_pending_kind(second), Some(PendingKind::InterPodRule(InterPodRule::AntiAffinity)));
}
