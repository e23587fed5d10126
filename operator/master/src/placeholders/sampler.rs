//! Samples the scheduler's pending pods, on the event loop's task.

use std::collections::BTreeSet;

use spark_standalone_api::Resources;
use spark_standalone_k8s::{PodRef, WorkerLimits};
use spark_standalone_scheduler::{NodeName, Scheduler, UnschedulablePod};
use tokio::sync::watch;

#[derive(Clone, Default)]
pub(super) struct Sample {
    pub unschedulable_pods: Vec<UnschedulablePod>,
    pub nodes_in_use: BTreeSet<NodeName>,
    /// One job pod on each node in use.
    pub occupants: Vec<PodRef>,
}

pub struct Sampler {
    max_pod_count: usize,
    /// The expected limits of a new Worker. They keep their last value while there is no Worker.
    worker_limits: Option<WorkerLimits>,
    samples: watch::Sender<Sample>,
}

impl Sampler {
    pub(super) fn new(max_pod_count: usize, samples: watch::Sender<Sample>) -> Self {
        Self { max_pod_count, worker_limits: None, samples }
    }

    pub fn publish_sample(
        &mut self,
        scheduler: &Scheduler,
        worker_limits: impl Iterator<Item = WorkerLimits>,
        occupants: Vec<PodRef>,
    ) {
        self.worker_limits = worker_limits.reduce(max_limits).or(self.worker_limits);
        let limits = self.worker_limits.unwrap_or(WorkerLimits { cores: None, memory_mb: None });
        let mut unschedulable_pods =
            scheduler.list_unschedulable_pods(self.max_pod_count, |size| is_within_limits(limits, size));
        unschedulable_pods.iter_mut().for_each(|pod| raise_cpu_request(limits, &mut pod.size));
        self.samples.send_replace(Sample {
            unschedulable_pods,
            nodes_in_use: scheduler.list_nodes_in_use(),
            occupants,
        });
    }
}

/// An absent limit scales with the node, so it exceeds any number.
fn max_limits(left: WorkerLimits, right: WorkerLimits) -> WorkerLimits {
    let max = |left: Option<i64>, right: Option<i64>| Some(left?.max(right?));
    WorkerLimits { cores: max(left.cores, right.cores), memory_mb: max(left.memory_mb, right.memory_mb) }
}

/// A Worker's annotations limit its capacity on a node of any size.
fn is_within_limits(limits: WorkerLimits, size: &Resources) -> bool {
    limits.cores.is_none_or(|cores| size.cores <= cores)
        && limits.memory_mb.is_none_or(|memory_mb| size.memory_mb <= memory_mb)
}

/// Without a core limit a Worker has one core per CPU, so a pod needs `size.cores` CPUs even if it requests less.
fn raise_cpu_request(limits: WorkerLimits, size: &mut Resources) {
    if limits.cores.is_none() {
        size.cpu_millis = size.cpu_millis.max(size.cores.saturating_mul(1000));
    }
}

#[test]
fn a_new_worker_has_only_the_limits_that_every_existing_worker_has() {
    let build_limits = |cores, memory_mb| WorkerLimits { cores, memory_mb };
    let size = Resources { cores: 12, cpu_millis: 600, memory_mb: 9000, ..Resources::default() };
    assert!(!is_within_limits(max_limits(build_limits(Some(8), None), build_limits(Some(10), None)), &size));
    assert!(!is_within_limits(build_limits(None, Some(8192)), &size));
    assert!(is_within_limits(max_limits(build_limits(Some(8), Some(1)), build_limits(Some(12), None)), &size));

    for (cores, expected_cpu_millis) in [(Some(12), 600), (None, 12_000)] {
        let mut size = size.clone();
        raise_cpu_request(build_limits(cores, None), &mut size);
        assert_eq!(size.cpu_millis, expected_cpu_millis);
    }
}
