//! Operations whose cost is proportional to the jobs: a burst, a recovery, and the views of the whole pool.

use std::sync::Arc;

use spark_standalone_controller::*;

use super::events::OVERDUE_AGE;
use super::workload::{Mix, build_job_event};
use super::world::World;
use super::{QUEUED_JOB_COUNT, WORKER_COUNT, measure_time};
use crate::report::{Samples, table};

const ROWS: [&str; 9] = [
    "Burst of 1,000 driver-only jobs, until all run",
    "Burst of 10,000 driver-only jobs, until all run",
    "Recovery of 1,000 running jobs, to the end of the first poll",
    "Recovery of a full pool with 10,000 queued jobs",
    "Listing that pool's Workers",
    "Listing its jobs and their pods",
    "Its demand for 1,000 more pods",
    "Its nodes in use and their oldest pods",
    "All its queued jobs becoming overdue in one poll",
];

pub fn run(runs: usize) {
    let mut samples = ROWS.map(|_| Samples::default());
    for run in 1..=runs {
        eprintln!("bulk operations, run {run} of {runs}");
        let mut world = World::new(Mix::Constrained, WORKER_COUNT, run);
        world.submit_until(|world| world.running.len() >= 1_000);
        let small_recovery = measure_recovery(&world);
        world.submit_until(|world| world.queued.len() >= QUEUED_JOB_COUNT);
        let controller = &world.controller;
        let times: [f64; ROWS.len()] = [
            measure_burst(1_000),
            measure_burst(10_000),
            small_recovery,
            measure_recovery(&world),
            measure_count(WORKER_COUNT, || controller.list_workers().collect::<Vec<_>>().len()),
            measure_count(world.jobs.len(), || controller.list_jobs().collect::<Vec<_>>().len()),
            measure_count(1_000, || controller.scheduler().list_unschedulable_pods(1_000, |_| true).len()),
            measure_count(controller.scheduler().list_nodes_in_use().len(), || {
                controller.scheduler().list_nodes_in_use().len().min(controller.list_oldest_pods().count())
            }),
            measure_time(|| world.controller.poll(world.now + OVERDUE_AGE)).1,
        ];
        samples.iter_mut().zip(times).for_each(|(samples, time)| samples.push(time));
    }
    let rows = ROWS.into_iter().zip(samples).map(|(name, times)| vec![name.to_owned(), times.to_string()]);
    table("The scheduler's share of larger tasks, with 10,000 simulated Workers", &["What", "ms"], rows);
}

fn measure_count(expected: usize, count: impl FnOnce() -> usize) -> f64 {
    let (count, time) = measure_time(count);
    assert_eq!(count, expected);
    time
}

/// Each job arrives alone. The time includes that of the simulated world.
fn measure_burst(jobs: usize) -> f64 {
    let mut world = World::new(Mix::DriversOnly, WORKER_COUNT, 0);
    measure_count(jobs, || {
        for _ in 0..jobs {
            world.pending_inputs = [world.submit_job().into()].into();
            world.run_until_idle();
        }
        world.running.len()
    })
}

fn measure_recovery(world: &World) -> f64 {
    let jobs = world.jobs.iter().map(|(id, (spec, checkpoint))| build_job_event(*id, spec.clone(), checkpoint.clone()));
    let objects: Vec<Event> = world.list_pool_events().chain(jobs).chain([Event::JobsListed]).collect();
    let pods = world.pods.iter().map(|(key, view)| Event::PodUpdated(*key, Arc::new(view.clone())));
    let pods: Vec<Event> = pods.chain([Event::PodsListed]).collect();
    let mut controller = Controller::new(Settings::default(), 2, world.now);
    measure_count(world.running.len(), || {
        objects.into_iter().for_each(|event| controller.handle_event(event, world.now));
        let mut actions = controller.take_actions();
        while let Some(Action::LoadSecret(job)) = actions.pop() {
            let run = ResolvedRun { spec: world.get_run_spec(job).clone(), compressed: Arc::default() };
            controller.restore_secret(job, run, 1, true, world.now);
            actions.extend(controller.take_actions());
        }
        pods.into_iter().for_each(|event| controller.handle_event(event, world.now));
        controller.poll(world.now).iter().filter(|action| matches!(action, Action::Reconnect(..))).count()
    })
}
