//! The cost of one event and the poll after it, on a very large pool.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use spark_standalone_api::Millis;
use spark_standalone_controller::*;
use spark_standalone_diagnostics::ContainerExit;
use spark_standalone_scheduler::*;

use super::workload::{Mix, build_registration, format_node_name};
use super::world::{Input, World};
use super::{QUEUED_JOB_COUNT, WORKER_COUNT, measure_time};
use crate::report::{Samples, figure, table};

/// At one event per millisecond, a run ends before any further job becomes overdue.
const EVENT_COUNT: usize = 20_000;
/// Long enough for reservations, and for every queued job's status to be due for a refresh.
pub const OVERDUE_AGE: Millis = 3_600_000;

#[derive(Clone, Copy, PartialEq)]
enum Load {
    /// 2,000 jobs run, and none is queued.
    Underloaded,
    Full,
    Overdue,
}

impl Load {
    fn is_reached(self, world: &World) -> bool {
        match self {
            Self::Underloaded => world.running.len() >= 2_000,
            Self::Full | Self::Overdue => world.queued.len() >= QUEUED_JOB_COUNT,
        }
    }
}

const SCENARIOS: [(&str, Mix, Load); 7] = [
    ("8 shapes", Mix::Plain, Load::Full),
    ("8 shapes, overdue", Mix::Plain, Load::Overdue),
    ("8 shapes, zones, 20 quotas", Mix::Constrained, Load::Full),
    ("8 shapes, zones, 20 quotas, overdue", Mix::Constrained, Load::Overdue),
    ("200 random shapes, overdue", Mix::Varied, Load::Overdue),
    ("300 random shapes, zones, uneven Workers, overdue", Mix::Uneven, Load::Overdue),
    ("8 shapes, zones, 20 quotas, free capacity and no queue", Mix::Constrained, Load::Underloaded),
];

#[derive(Default)]
struct Results {
    /// Of each run: p50, p99, the maximum, and status refreshes a second.
    metrics: [Samples; 4],
    by_kind: BTreeMap<&'static str, Vec<f64>>,
}

pub fn run(runs: usize) {
    let mut results = SCENARIOS.map(|_| Results::default());
    for run in 1..=runs {
        for ((name, mix, load), results) in SCENARIOS.into_iter().zip(&mut results) {
            eprint!("events, run {run} of {runs}: {name}: ");
            measure_scenario(mix, load, run, results);
        }
    }
    let rows = SCENARIOS.into_iter().zip(results).map(|((name, ..), Results { metrics, by_kind })| {
        let kinds = by_kind.into_iter().map(|(kind, times)| (Samples::from_iter(times).percentile(0.99), kind));
        let (p99, kind) = kinds.max_by(|left, right| left.0.total_cmp(&right.0)).expect("events");
        let [p50, all, max, refreshes] = metrics.map(|samples| samples.to_string());
        vec![name.to_owned(), p50, all, max, format!("{} ({kind})", figure(p99)), refreshes]
    });
    table(
        "One event and its poll, with 10,000 simulated Workers and 10,000 queued jobs",
        &[
            "Jobs",
            "p50, µs",
            "p99, µs",
            "Maximum, µs",
            "p99 of the slowest kind, µs",
            "Rewrites of queued jobs a second",
        ],
        rows,
    );
}

fn measure_scenario(mix: Mix, load: Load, seed: usize, results: &mut Results) {
    let mut world = World::new(mix, WORKER_COUNT, seed);
    world.submit_until(|world| load.is_reached(world));
    // All jobs were loaded at one instant, so their timers expire together. `bulk_operations` measures that poll.
    world.now += if load == Load::Overdue { OVERDUE_AGE } else { 20_000 };
    world.run_until_idle();
    (world.admitted_count, world.refresh_count) = (0, 0);
    let mut times = Vec::new();
    for _ in 0..EVENT_COUNT {
        world.now += 1;
        let is_due = world.controller.next_deadline().is_some_and(|deadline| deadline <= world.now);
        let (kind, event) = (!is_due).then(|| next_event(&mut world, load)).unzip();
        let ((actions, _), millis) = measure_time(|| {
            event.into_iter().for_each(|event| world.deliver_input(event));
            (world.controller.poll(world.now), world.controller.next_deadline())
        });
        actions.into_iter().for_each(|action| world.execute_action(action));
        times.push(millis * 1000.0);
        results.by_kind.entry(kind.unwrap_or("timer")).or_default().push(millis * 1000.0);
    }
    let cores: i64 = world.controller.scheduler().list_nodes().map(|node| node.allocated.cores).sum();
    let (admitted, running, queued) = (world.admitted_count, world.running.len(), world.queued.len());
    eprintln!("{admitted} admitted; {running} running on {cores} cores, {queued} queued");
    assert!(admitted >= 100, "only {admitted} jobs were admitted, expected at least 100");
    assert!(
        if load == Load::Underloaded { queued < 100 } else { queued > QUEUED_JOB_COUNT - 100 },
        "unexpected queue length {queued}"
    );

    let times = Samples::from_iter(times);
    let refreshes = world.refresh_count as f64 * 1000.0 / EVENT_COUNT as f64;
    let metrics = [times.percentile(0.5), times.percentile(0.99), times.percentile(1.0), refreshes];
    results.metrics.iter_mut().zip(metrics).for_each(|(samples, figure)| samples.push(figure));
}

/// Refills the queue first. Responses to actions come next, because no job starts without them.
fn next_event(world: &mut World, load: Load) -> (&'static str, Input) {
    if !load.is_reached(world) && (load != Load::Underloaded || world.pending_inputs.is_empty()) {
        return ("job submitted", world.submit_job().into());
    }
    match world.pending_inputs.pop_front() {
        Some(response) => (get_input_kind(&response), response),
        None => {
            generate_external_event(world).map_or_else(|| next_event(world, load), |(kind, event)| (kind, event.into()))
        }
    }
}

fn get_input_kind(response: &Input) -> &'static str {
    match response {
        Input::Event(Event::StatusSaved(_)) => "status saved",
        Input::Registration(..) => "registration",
        Input::Event(Event::PodDeleted(_)) => "pod gone",
        Input::Event(Event::ObjectDeleted(_)) => "job deleted",
        Input::Event(Event::LogFetched { .. }) => "executor failed",
        _ => "pod created or started",
    }
}

/// A random event that is not a response to an action. `None` if it does not apply to the chosen job.
fn generate_external_event(world: &mut World) -> Option<(&'static str, Event)> {
    let (point, index) = (JobId(world.random.u128(..)), world.random.usize(..WORKER_COUNT));
    let pick_job = |jobs: &BTreeSet<JobId>| jobs.range(point..).next().copied();
    let job = pick_job(&world.running)?;
    Some(match world.random.u8(..20) {
        0..=5 => {
            world.running.remove(&job);
            ("driver ended", terminate_pod(world, job, Role::Driver(0), 0)?)
        }
        6..=7 => ("executor failed", terminate_pod(world, job, Role::Executor(0), 1)?),
        8..=11 => {
            let profile =
                build_registration(world.get_run_spec(job).executor.clone()?, Some(world.random.u32(1..=16))).profile;
            (
                "executor request",
                Event::Application(
                    job,
                    world.controller.get_checkpoint(job)?.last_application?,
                    ApplicationEvent::ExecutorsRequested(vec![profile]),
                ),
            )
        }
        12..=16 => {
            let capacity = world.mix.build_capacity(index, world.random.i64(0..=2));
            let capacity = (world.random.u8(..5) > 0).then_some(capacity);
            (
                "node changed or cordoned",
                Event::NodeUpdated(format_node_name(index), NodeView { health: Health::Reachable, capacity }),
            )
        }
        17 => ("job deleted", world.delete_job(job)),
        _ => ("job deleted", world.delete_job(pick_job(&world.queued)?)),
    })
}

/// Terminates the job's first running pod whose role is not less than `role`.
fn terminate_pod(world: &mut World, job: JobId, role: Role, code: i32) -> Option<Event> {
    let mut pods = world.pods.range_mut(PodKey { job, role }..=PodKey { job, role: Role::Executor(u32::MAX) });
    let (key, view) = pods.find(|(_, view)| view.phase == Phase::Running)?;
    view.phase = Phase::Ended(ContainerExit::from_code(code));
    Some(Event::PodUpdated(*key, Arc::new(view.clone())))
}
