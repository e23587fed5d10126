//! The controller and the scheduler, without a cluster. Workers, pods and drivers are simulated.

mod bulk_operations;
mod events;
mod fill;
mod workload;
mod world;

use std::time::Instant;

const WORKER_COUNT: usize = 10_000;
const QUEUED_JOB_COUNT: usize = 10_000;

pub fn run(runs: usize) {
    fill::run(runs);
    events::run(runs);
    bulk_operations::run(runs);
}

/// Returns the result of `work` and its duration in milliseconds.
fn measure_time<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    let result = std::hint::black_box(work());
    (result, start.elapsed().as_secs_f64() * 1000.0)
}
