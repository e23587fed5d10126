//! Selectors, volumes, runtime classes, taints, preemption and unready nodes.

use spark_standalone_api::Resources;
use spark_standalone_scheduler::*;

use crate::cluster::*;

fn constrain_job(spec: JobSpec, constraints: Constraints) -> JobSpec {
    JobSpec { driver_constraints: constraints.clone(), executor_constraints: constraints, ..spec }
}

fn mount_volume(spec: JobSpec, volume: Volume) -> JobSpec {
    constrain_job(spec, Constraints { volumes: vec![volume], ..Constraints::default() })
}

fn bind_claim(cluster: &mut Cluster, zone: &str) {
    cluster.apply_object("volume", ClusterObject::Volume { node_terms: vec![vec![require_label("zone", &[zone])]] });
    cluster.apply_object("jobs/data", ClusterObject::Claim { volume_name: Some("volume".into()), storage_class: None });
}

fn build_tainted_capacity(capacity: Resources, key: &str, effect: &str) -> NodeCapacity {
    let taints = vec![Taint { key: key.into(), value: "present".into(), effect: effect.into() }];
    NodeCapacity { attributes: NodeAttributes { taints, ..NodeAttributes::default() }, ..build_capacity(capacity) }
}

/// A Worker of 4 cores whose CPU is all requested by pods of this priority.
fn build_occupied_capacity(priority: i32) -> NodeCapacity {
    let preemptible = vec![(priority, Resources { cpu_millis: 4000, ..Resources::default() })];
    NodeCapacity { available: Resources { cpu_millis: 0, ..node_size(4) }, preemptible, ..build_capacity(node_size(4)) }
}

#[test]
fn a_bound_claim_restricts_pods_and_placeholders_to_the_zone_of_its_volume() {
    let mut cluster = Cluster::with_zones(&[("a", 8)]);
    bind_claim(&mut cluster, "b");
    let job = cluster.start_job(mount_volume(fixed_job(2, 1), Volume::Claim("jobs/data".into())));
    assert_eq!(cluster.get_pending_reason(job), PendingReason::VolumeTopology);
    assert_eq!(
        cluster.scheduler.list_unschedulable_pods(1, |_| true)[0].constraints.terms,
        [[require_label("zone", &["b"])]]
    );

    cluster.set_node_in_zone(1, "b", 4);
    assert_eq!((cluster.get_driver_node(job), cluster.format_executors(job).as_str()), (Some("w1"), "w1:1 w1:1"));
}

#[test]
fn an_unbound_volume_follows_the_allowed_topologies_of_its_class_or_the_newest_default() {
    let mut cluster = Cluster::with_zones(&[("a", 4), ("b", 4), ("c", 4)]);
    for (name, default_since) in [("a", Some(1)), ("b", Some(2)), ("c", None)] {
        let node_terms = vec![vec![require_label("zone", &[name])]];
        cluster.apply_object(name, ClusterObject::StorageClass { node_terms, default_since });
    }
    cluster.apply_object("jobs/data", ClusterObject::Claim { volume_name: None, storage_class: Some("c".into()) });
    for (volume, expected_node) in [
        (Volume::Ephemeral { storage_class: None }, "w1"),
        (Volume::Ephemeral { storage_class: Some("c".into()) }, "w2"),
        (Volume::Claim("jobs/data".into()), "w2"),
        (Volume::Claim("jobs/missing".into()), "w0"),
    ] {
        let job = cluster.submit_job(mount_volume(driver_only_job(1), volume.clone()));
        assert_eq!(cluster.get_driver_node(job), Some(expected_node), "{volume:?}");
    }
}

#[test]
fn a_runtime_class_adds_its_overhead_selector_and_tolerations() {
    let mut cluster = Cluster::new(&[8]);
    let mut sandbox_capacity = build_tainted_capacity(node_size(6), "sandbox", "NoSchedule");
    sandbox_capacity.attributes.labels.insert("runtime".into(), "kata".into());
    cluster.set_capacity(1, sandbox_capacity);
    let class = ClusterObject::RuntimeClass {
        overhead: Box::new(Resources { cpu_millis: 1000, ..Resources::default() }),
        selector: vec![require_label("runtime", &["kata"])],
        tolerations: vec![Toleration { key: Some("sandbox".into()), ..Toleration::default() }],
    };
    cluster.apply_object("kata", class);
    let executor_constraints = Constraints { runtime_class: Some("kata".into()), ..Constraints::default() };
    let job = cluster.start_job(JobSpec { executor_constraints, ..fixed_job(4, 1) });
    assert_eq!(cluster.format_executors(job), "w1:1 w1:1 w1:1");
    assert_eq!(cluster.scheduler.list_unschedulable_pods(1, |_| true)[0].size.cpu_millis, 2000);
}

#[test]
fn prefer_no_schedule_and_preemption_are_used_only_after_free_capacity() {
    for fallback_capacity in
        [build_tainted_capacity(node_size(4), "DeletionCandidate", "PreferNoSchedule"), build_occupied_capacity(-10)]
    {
        let mut cluster = Cluster::new(&[0, 3]);
        cluster.set_capacity(0, fallback_capacity);
        let job = cluster.start_job(fixed_job(3, 1));
        assert_eq!(
            (cluster.get_driver_node(job), cluster.format_executors(job).as_str()),
            (Some("w1"), "w1:1 w1:1 w0:1")
        );
        let second = cluster.submit_job(driver_only_job(3));
        assert_eq!(cluster.get_driver_node(second), Some("w0"));
    }
}

#[test]
fn a_pod_preempts_only_lower_priorities_and_only_if_its_class_allows_it() {
    for (class_name, value, can_preempt, is_default, is_placed) in [
        (None, 5, true, false, false),
        (None, 5, true, true, true),
        (Some("class"), 5, true, false, true),
        (Some("class"), 0, true, false, false),
        (Some("class"), 5, false, false, false),
    ] {
        let mut cluster = Cluster::new(&[]);
        cluster.set_capacity(0, build_occupied_capacity(0));
        let constraints = Constraints { priority_class: class_name.map(Into::into), ..Constraints::default() };
        let job = cluster.submit_job(constrain_job(driver_only_job(1), constraints));
        let class = ClusterObject::PriorityClass { value, can_preempt, is_default };
        cluster.apply_object("class", class.clone());
        assert_eq!(cluster.get_driver_node(job).is_some(), is_placed, "{class_name:?} {class:?}");
    }
}

#[test]
fn an_application_without_cap_or_limit_preempts_for_one_executor_only() {
    let mut cluster = Cluster::new(&[]);
    cluster.set_capacity(0, build_occupied_capacity(-10));
    let job = cluster.start_job(unbounded_job(1));
    assert_eq!(cluster.format_executors(job), "w0:1");
}

#[test]
fn unready_nodes_are_the_pending_reason_only_if_they_have_a_worker() {
    for (is_unready_worker, expected) in
        [(true, PendingReason::NodesNotReady { node_count: 1 }), (false, PendingReason::NoReadyWorker)]
    {
        let mut cluster = Cluster::new(&[4]);
        cluster.set_health(0, Health::Unreachable);
        let attributes = NodeAttributes::default();
        cluster.apply_event(ClusterEvent::NodeUnschedulable { name: node_name(0), attributes, is_unready_worker });
        let job = cluster.submit_job(driver_only_job(1));
        assert_eq!(cluster.get_pending_reason(job), expected);
    }
}

#[test]
fn selectors_and_taints_filter_nodes() {
    let mut cluster = Cluster::new(&[8]);
    let labels = [("disk".to_owned(), "ssd".to_owned())].into();
    let taint = Taint { key: "batch".into(), value: "yes".into(), effect: "NoSchedule".into() };
    cluster.set_capacity(
        1,
        NodeCapacity { attributes: NodeAttributes { labels, taints: vec![taint] }, ..build_capacity(node_size(4)) },
    );
    let selector = vec![Requirement { key: Some("disk".into()), operator: Operator::In, values: vec!["ssd".into()] }];
    let mut executor_constraints = Constraints { selector, ..Constraints::default() };
    let intolerant =
        cluster.submit_job(JobSpec { executor_constraints: executor_constraints.clone(), ..fixed_job(1, 1) });
    assert_eq!(cluster.get_pending_reason(intolerant), PendingReason::NoMatchingNode);

    executor_constraints.tolerations.push(Toleration { key: Some("batch".into()), ..Toleration::default() });
    let tolerant = cluster.start_job(JobSpec { executor_constraints, ..fixed_job(2, 1) });
    assert_eq!(
        (cluster.get_driver_node(tolerant), cluster.format_executors(tolerant).as_str()),
        (Some("w0"), "w1:1 w1:1")
    );
}

#[test]
fn affinity_operators_have_their_kubernetes_semantics() {
    use Operator::*;
    let attributes = NodeAttributes { labels: [("rack".to_owned(), "5".to_owned())].into(), taints: Vec::new() };
    let cases = [
        (Some("rack"), NotIn, "5", false),
        (Some("zone"), NotIn, "5", true),
        (Some("rack"), Exists, "", true),
        (Some("rack"), DoesNotExist, "", false),
        (Some("rack"), Gt, "4", true),
        (Some("rack"), Lt, "5", false),
        (Some("zone"), Lt, "9", false),
        (None, In, "w0", true),
    ];
    for (key, operator, value, expected) in cases {
        let term = vec![Requirement { key: key.map(str::to_owned), operator, values: vec![value.to_owned()] }];
        let constraints = Constraints { terms: vec![term], ..Constraints::default() };
        assert_eq!(constraints.accepts_node("w0", &attributes), expected, "{constraints:?}");
    }
}
