//! The snapshots behind the Master web UI and the CLI.

use spark_standalone_diagnostics::{AllocationOwner, AllocationState, WorkerState};
use spark_standalone_scheduler::{Health, PendingKind};

use crate::cluster::*;
use crate::fixtures::*;

fn list_allocations(cluster: &Cluster) -> Vec<(AllocationOwner, AllocationState, i64)> {
    let allocations = cluster.controller.list_jobs().flat_map(|snapshot| snapshot.allocations);
    allocations.map(|allocation| (allocation.owner, allocation.state, allocation.size.cores)).collect()
}

#[test]
fn the_allocations_account_for_every_allocated_core() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.submit_job(build_run(2, 3));
    let driver = (AllocationOwner::Driver, AllocationState::Running, 1);
    assert_eq!(list_allocations(&cluster), [driver, (AllocationOwner::FirstExecutor, AllocationState::Reserved, 3)]);

    cluster.register_driver(job, None);
    let executors = |state| [0, 1].map(|id| (AllocationOwner::Executor(id), state, 3));
    assert_eq!(list_allocations(&cluster), [&[driver][..], &executors(AllocationState::Running)].concat());
    let workers = cluster.controller.list_workers().map(|it| (it.allocated.cores, it.compute_free_resources().cores));
    assert_eq!(Vec::from_iter(workers), [(7, 1)]);

    cluster.ignores_pod_requests = true;
    cluster.exit_driver(job, 0);
    assert_eq!(list_allocations(&cluster), executors(AllocationState::Stopping));
}

#[test]
fn the_desired_executor_count_respects_the_core_cap_after_a_resize() {
    let mut cluster = Cluster::new(&[16]);
    let job = cluster.start_job(build_run(4, 2));
    cluster.edit_run(job, |run| run.max_cores = Some(4));
    cluster.advance_seconds(2);
    let executors = &cluster.controller.list_jobs().next().unwrap().report.executors;
    assert_eq!((executors.running, executors.desired), (2, Some(2)));
}

#[test]
fn only_jobs_that_wait_for_admission_have_a_queue_position() {
    let mut cluster = Cluster::new(&[4]);
    let jobs = [3, 2, 9, 2].map(|cores| cluster.submit_job(build_driver_only_run(cores)));
    cluster.edit_spec(jobs[1], |spec| spec.suspend = true);
    let actual = cluster.controller.list_jobs().map(|snapshot| (snapshot.queue_position, snapshot.pending_kind));
    let [too_large, no_capacity] = [PendingKind::ExceedsNodeCapacity, PendingKind::InsufficientResources].map(Some);
    assert_eq!(Vec::from_iter(actual), [(None, None), (None, None), (Some(1), too_large), (Some(2), no_capacity)]);
}

#[test]
fn an_unschedulable_node_is_listed_while_it_has_pods() {
    let mut cluster = Cluster::new(&[4, 4, 4]);
    cluster.submit_job(enable_supervision(build_driver_only_run(1)));
    let list_states = |cluster: &Cluster| Vec::from_iter(cluster.controller.list_workers().map(|worker| worker.state));
    cluster.ignores_pod_requests = true;
    cluster.set_health(0, Health::Unreachable);
    cluster.set_health(1, Health::Reachable);
    assert_eq!(list_states(&cluster), [WorkerState::Unschedulable, WorkerState::Alive]);
    cluster.advance_seconds(61);
    assert_eq!(list_states(&cluster), [WorkerState::Lost, WorkerState::Alive]);
}
