//! The nodes that drivers and executors are placed on.

use std::sync::Arc;

use spark_standalone_api::{ExecutorResources, Resources};
use spark_standalone_scheduler::*;

use crate::cluster::*;

#[test]
fn drivers_are_served_before_executors() {
    let mut cluster = Cluster::new(&[2]);
    let unbounded = cluster.start_job(unbounded_job(1));
    let queued = cluster.submit_job(driver_only_job(1));
    cluster.set_cores(1, 1);
    assert_eq!(cluster.get_driver_node(queued), Some("w1"));
    assert_eq!(cluster.format_executors(unbounded), "w0:1");
}

#[test]
fn drivers_of_one_pass_are_spread_or_consolidated() {
    for (spread_out, expected) in [(true, ["w0", "w1", "w2"]), (false, ["w0"; 3])] {
        let mut cluster = Cluster::with_settings(&[4, 4, 4], |settings| settings.spread_out_drivers = spread_out);
        cluster.set_quota(0);
        let jobs = [(); 3].map(|()| cluster.submit_job(driver_only_job(1)));
        cluster.set_quota(10);
        let mut nodes = jobs.map(|job| cluster.get_driver_node(job).unwrap());
        nodes.sort_unstable();
        assert_eq!(nodes, expected);
    }
}

#[test]
fn executors_are_spread_or_consolidated() {
    for (spread_out, fixed, elastic) in [(true, "w2:2 w1:2", "w2:2 w1:1 w0:1"), (false, "w2:2 w2:2", "w2:4")] {
        for (spec, expected) in [(unbounded_job(2), fixed), (elastic_job(), elastic)] {
            let mut cluster = Cluster::with_settings(&[10, 10, 10], |settings| settings.spread_out_apps = spread_out);
            let job = cluster.start_job(JobSpec { max_cores: Some(4), ..spec });
            assert_eq!(cluster.format_executors(job), expected);
        }
    }
}

#[test]
fn the_limit_of_elastic_executors_bounds_nodes_and_not_cores() {
    let mut cluster = Cluster::new(&[4, 4, 4]);
    let job = cluster.start_job(JobSpec { executor_limit: Some(2), ..elastic_job() });
    assert_eq!(cluster.format_executors(job), "w2:4 w1:4");
}

#[test]
fn selection_policies_order_nodes_and_break_ties_as_spark_does() {
    use WorkerSelectionPolicy::*;
    let cases = [
        (CoresFreeDesc, "w3:1 w2:1 w10:1 w4:1"),
        (CoresFreeAsc, "w4:1 w10:1 w2:1 w3:1"),
        (MemoryFreeDesc, "w2:1 w4:1 w3:1 w10:1"),
        (MemoryFreeAsc, "w10:1 w3:1 w4:1 w2:1"),
        (WorkerId, "w10:1 w2:1 w3:1 w4:1"),
    ];
    for (policy, expected) in cases {
        let mut cluster = Cluster::with_settings(&[1], |settings| settings.worker_selection_policy = policy);
        for (index, cores, memory_mb) in [(10, 4, 2048), (2, 4, 8192), (3, 6, 4096), (4, 2, 4096)] {
            cluster.set_capacity(index, build_capacity(Resources { memory_mb, ..node_size(cores) }));
        }
        let job = cluster.start_job(fixed_job(4, 1));
        assert_eq!(cluster.format_executors(job), expected, "{policy:?}");
    }
}

#[test]
fn extended_resources_are_exclusive_until_released() {
    let add_gpus = |count, size| Resources { extended: [("gpu".to_owned(), count)].into(), ..size };
    let mut cluster = Cluster::new(&[8]);
    cluster.set_capacity(1, build_capacity(add_gpus(2, node_size(8))));
    let executor = ExecutorResources { pod: add_gpus(1, pod_size(1)), elastic_cpu_millis: None };
    let [first, second] =
        [(); 2].map(|()| cluster.start_job(JobSpec { executor: Some(executor.clone()), ..unbounded_job(1) }));
    assert_eq!(cluster.format_executors(first), "w1:1 w1:1");
    let reason = cluster.get_pending_reason(second);
    let PendingReason::InsufficientResources { closest } = reason else { panic!("{reason:?}") };
    assert_eq!(closest.deficits, [Deficit::Extended { name: "gpu".into(), available: 0 }]);
    cluster.finish_job(first);
    assert_eq!(cluster.format_executors(second), "w1:1 w1:1");
}

#[test]
fn each_node_lists_the_owner_role_and_size_of_its_allocations() {
    let mut cluster = Cluster::new(&[8]);
    let (running, starting) = (cluster.start_job(fixed_job(1, 2)), cluster.submit_job(fixed_job(1, 3)));
    let list_allocations = |scheduler: &Scheduler| {
        scheduler.list_allocations("w0").map(|it| (it.owner, it.role, it.size.cores)).collect::<Vec<_>>()
    };
    let mut expected = [
        (running, AllocationRole::Driver, 1),
        (running, AllocationRole::Executor, 2),
        (starting, AllocationRole::Driver, 1),
        (starting, AllocationRole::Hold, 3),
    ];
    assert_eq!(list_allocations(&cluster.scheduler), expected);

    let prestarted = cluster.scheduler.take_hold(starting);
    expected[3].1 = AllocationRole::Executor;
    assert_eq!(list_allocations(&cluster.scheduler), expected);
    cluster.scheduler.release(prestarted);
    assert_eq!(list_allocations(&cluster.scheduler), expected[..3]);
}

#[test]
fn a_request_is_granted_incrementally_and_only_once() {
    let mut scheduler = Cluster::new(&[]).scheduler;
    let (resources, topology) = (ExecutorResources { pod: pod_size(2), elastic_cpu_millis: None }, Arc::default());
    let executors = ExecutorRequest {
        order: OrderKey(0),
        max_cores: Resources::UNLIMITED,
        has_executors: false,
        constraints: &Constraints::default(),
        profiles: vec![ProfileRequest { id: 7, resources: &resources, max_executors: 3 }],
    };
    let request = JobRequest {
        namespace: &NAMESPACE.into(),
        avoided_nodes: vec![node_name(1)],
        driver_topology: &topology,
        executor_topology: &topology,
        has_driver: false,
        admission: None,
        executors: Some(executors),
    };
    scheduler.set_request(JobId(0), Some(request), 0);
    for (index, expected_profiles) in [vec![7, 7], vec![], vec![7], vec![]].into_iter().enumerate() {
        let view = NodeView { health: Health::Reachable, capacity: Some(build_capacity(node_size(4))) };
        scheduler.set_node(&node_name(index), view, 0);
        let granted = scheduler.schedule(0).into_iter().flat_map(|decision| match decision {
            Decision::ExecutorsGranted { executors, .. } => executors,
            Decision::Admitted { .. } => panic!("no admission was requested"),
        });
        assert_eq!(granted.map(|(profile, _)| profile).collect::<Vec<_>>(), expected_profiles, "node {index}");
    }
    assert_eq!(scheduler.pending_count(), 0);
}
