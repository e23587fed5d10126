//! Required pod affinity, pod anti-affinity and topology spread.

use std::sync::Arc;

use spark_standalone_api::stored::PodRole;
use spark_standalone_scheduler::*;

use crate::cluster::*;

fn build_reason(rule: InterPodRule, role: PodRole, topology_key: &str, is_satisfiable: bool) -> PendingReason {
    PendingReason::InterPodRule(RuleViolation { rule, role, topology_key: topology_key.into(), is_satisfiable })
}

fn build_affine_pod(app: &str, topology_key: &str, target_app: &str) -> PodTopology {
    PodTopology { affinity: vec![build_term(topology_key, target_app)], ..build_pod(app) }
}

fn build_spread_pod(change: impl FnOnce(&mut SpreadConstraint)) -> PodTopology {
    let mut constraint = SpreadConstraint::new("zone".into(), vec![require_label("app", &["executor"])], 1);
    change(&mut constraint);
    PodTopology { spread: vec![constraint], ..build_pod("executor") }
}

/// The driver has the label `app: driver`, and each executor has one core.
fn build_job(executor_count: i64, executor: PodTopology) -> JobSpec {
    let driver_topology = Arc::new(build_pod("driver"));
    JobSpec { driver_topology, executor_topology: Arc::new(executor), ..fixed_job(executor_count, 1) }
}

fn build_driver_only_job(driver: PodTopology) -> JobSpec {
    JobSpec { driver_topology: Arc::new(driver), ..driver_only_job(1) }
}

fn add_foreign_pod(cluster: &mut Cluster, index: usize, pod: PodTopology) {
    cluster.apply_event(ClusterEvent::ForeignPodAdded(node_name(index), Arc::new(pod)));
}

fn count_executors_by_node<const N: usize>(cluster: &Cluster, job: JobId) -> [usize; N] {
    std::array::from_fn(|index| cluster.get_executors(job).iter().filter(|pod| pod.node == node_name(index)).count())
}

fn list_new_node_selectors(cluster: &Cluster) -> Vec<Vec<Requirement>> {
    cluster.scheduler.list_unschedulable_pods(9, |_| true).into_iter().map(|pod| pod.constraints.selector).collect()
}

#[test]
fn a_job_is_pending_until_the_target_of_its_affinity_exists() {
    let mut cluster = Cluster::with_zones(&[("a", 4), ("b", 4)]);
    let job = cluster.submit_job(build_driver_only_job(build_affine_pod("driver", "zone", "cache")));
    assert_eq!(cluster.get_pending_reason(job), build_reason(InterPodRule::Affinity, PodRole::Driver, "zone", false));
    assert!(list_new_node_selectors(&cluster).is_empty());

    // The target runs on a node without a Worker.
    let attributes = build_attributes(7, "b");
    cluster.apply_event(ClusterEvent::NodeUnschedulable { name: node_name(7), attributes, is_unready_worker: false });
    add_foreign_pod(&mut cluster, 7, build_pod("cache"));
    assert_eq!(cluster.get_driver_node(job), Some("w1"));
}

#[test]
fn the_first_pod_with_affinity_to_its_own_group_selects_the_domain() {
    let mut cluster = Cluster::with_zones(&[("a", 4), ("b", 8), ("b", 4)]);
    let job = cluster.start_job(build_job(4, build_affine_pod("executor", "zone", "executor")));
    assert_eq!(count_executors_by_node(&cluster, job), [0, 2, 2]);
}

#[test]
fn anti_affinity_counts_allocated_pods() {
    let mut cluster = Cluster::with_zones(&[("a", 8), ("a", 8)]);
    let job = cluster.start_job(build_job(3, build_anti_affine_pod("executor", HOSTNAME, "executor")));
    assert_eq!(count_executors_by_node(&cluster, job), [1, 1]);
    let expected = build_reason(InterPodRule::AntiAffinity, PodRole::Executor, HOSTNAME, false);
    assert_eq!(cluster.get_pending_reason(job), expected);
    assert_eq!(list_new_node_selectors(&cluster), [[]]);
}

#[test]
fn a_drivers_anti_affinity_excludes_its_own_executors() {
    let mut cluster = Cluster::with_zones(&[("a", 8), ("b", 2)]);
    let driver_topology = Arc::new(build_anti_affine_pod("driver", "zone", "executor"));
    let job = cluster.start_job(JobSpec { driver_topology, ..build_job(3, build_pod("executor")) });
    assert_eq!((cluster.get_driver_node(job), count_executors_by_node(&cluster, job)), (Some("w0"), [0, 2]));
    assert_eq!(
        cluster.get_pending_reason(job),
        build_reason(InterPodRule::AntiAffinity, PodRole::Executor, "zone", true)
    );
}

#[test]
fn a_foreign_pods_anti_affinity_blocks_only_the_jobs_that_it_selects() {
    let mut cluster = Cluster::with_zones(&[("a", 1)]);
    let foreign_pod = build_anti_affine_pod("database", HOSTNAME, "selected");
    add_foreign_pod(&mut cluster, 0, foreign_pod.clone());
    let running = cluster.submit_job(driver_only_job(1));
    let [selected, other] = ["selected", "other"].map(|app| cluster.submit_job(build_driver_only_job(build_pod(app))));
    cluster.advance_seconds(100);
    cluster.finish_job(running);
    assert_eq!((cluster.get_driver_node(selected), cluster.get_driver_node(other)), (None, Some("w0")));

    cluster.finish_job(other);
    let other_host = Requirement { operator: Operator::NotIn, ..require_label(HOSTNAME, &["w0"]) };
    assert_eq!(list_new_node_selectors(&cluster), [[other_host]]);
    cluster.apply_event(ClusterEvent::ForeignPodRemoved(node_name(0), Arc::new(foreign_pod)));
    assert_eq!(cluster.get_driver_node(selected), Some("w0"));
}

#[test]
fn a_term_covers_its_listed_and_its_selected_namespaces() {
    for (namespaces, namespace_selector, expected_node) in [
        (vec![NAMESPACE.into()], None, "w0"),
        (vec!["other".into()], None, "w1"),
        (vec![], Some(vec![]), "w1"),
        (vec![], Some(vec![require_label("tier", &["gold"])]), "w1"),
        (vec![], Some(vec![require_label("tier", &["silver"])]), "w0"),
    ] {
        let mut cluster = Cluster::with_zones(&[("a", 4), ("a", 4)]);
        cluster.apply_object("other", ClusterObject::Namespace([("tier", "gold")].into_iter().collect()));
        add_foreign_pod(&mut cluster, 0, PodTopology { namespace: "other".into(), ..build_pod("cache") });
        let term = AffinityTerm { namespaces, namespace_selector, ..build_term(HOSTNAME, "cache") };
        let job = cluster
            .submit_job(build_driver_only_job(PodTopology { anti_affinity: vec![term.clone()], ..build_pod("a") }));
        assert_eq!(cluster.get_driver_node(job), Some(expected_node), "{term:?}");
    }
}

#[test]
fn an_overdue_job_reserves_a_node_that_its_rules_allow() {
    let mut cluster = Cluster::with_zones(&[("a", 4), ("b", 4)]);
    add_foreign_pod(&mut cluster, 1, build_pod("cache"));
    let [first, _] = [3, 3].map(|cores| cluster.submit_job(driver_only_job(cores)));
    cluster.submit_job(JobSpec {
        driver: pod_size(4),
        ..build_driver_only_job(build_affine_pod("driver", "zone", "cache"))
    });
    cluster.advance_seconds(61);
    cluster.finish_job(first);
    let later = [4, 1].map(|cores| cluster.submit_job(driver_only_job(cores)));
    assert_eq!(later.map(|job| cluster.get_driver_node(job)), [Some("w0"), None]);
}

#[test]
fn spread_keeps_the_skew_between_zones_under_either_allocation_mode() {
    for spread_out_apps in [true, false] {
        let mut cluster = Cluster::with_settings(&[], |settings| settings.spread_out_apps = spread_out_apps);
        [("a", 9), ("a", 9), ("b", 3)].iter().enumerate().for_each(|(i, it)| cluster.set_node_in_zone(i, it.0, it.1));
        let job = cluster.start_job(build_job(8, build_spread_pod(|_| {})));
        let [first, second, third] = count_executors_by_node(&cluster, job);
        assert_eq!((first + second, third), (4, 3));
        let expected = build_reason(InterPodRule::TopologySpread, PodRole::Executor, "zone", true);
        assert_eq!(cluster.get_pending_reason(job), expected);
        let has_zone = Requirement { operator: Operator::Exists, ..require_label("zone", &[]) };
        let other_zone = Requirement { operator: Operator::NotIn, ..require_label("zone", &["a"]) };
        assert_eq!(list_new_node_selectors(&cluster), [[has_zone, other_zone]]);
    }
}

#[test]
fn spread_counts_running_foreign_pods_of_the_same_namespace() {
    for (namespace, is_terminating, expected) in
        [(NAMESPACE, false, [0, 2]), (NAMESPACE, true, [1, 1]), ("other", false, [1, 1])]
    {
        let mut cluster = Cluster::with_zones(&[("a", 8), ("b", 8)]);
        let foreign_pod = PodTopology { namespace: namespace.into(), is_terminating, ..build_pod("executor") };
        (0..2).for_each(|_| add_foreign_pod(&mut cluster, 0, foreign_pod.clone()));
        let job = cluster.start_job(build_job(2, build_spread_pod(|_| {})));
        assert_eq!(count_executors_by_node(&cluster, job), expected, "{foreign_pod:?}");
    }
}

#[test]
fn min_domains_and_the_node_affinity_policy_decide_the_global_minimum() {
    for (min_domains, honors_node_affinity, expected_count) in [(1, true, 3), (2, true, 1), (1, false, 1)] {
        let mut cluster = Cluster::with_zones(&[("a", 8), ("b", 8)]);
        let executor =
            build_spread_pod(|it| (it.min_domains, it.honors_node_affinity) = (min_domains, honors_node_affinity));
        let executor_constraints =
            Constraints { selector: vec![require_label("zone", &["a"])], ..Constraints::default() };
        let job = cluster.start_job(JobSpec { executor_constraints, ..build_job(3, executor) });
        assert_eq!(count_executors_by_node(&cluster, job), [expected_count, 0]);
    }
}
