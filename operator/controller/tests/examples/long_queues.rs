//! The optimizations for a long queue change no decision, and its status writes are rate-limited.

use spark_standalone_api::Resources;
use spark_standalone_controller::*;
use spark_standalone_scheduler::*;

use crate::cluster::*;
use crate::fixtures::*;

/// Every placement of a seeded history. With `are_jobs_distinct`, the jobs differ in a toleration that has no effect, so
/// a pass cannot group them and has to visit them all.
fn list_placements(seed: u64, are_jobs_distinct: bool) -> Vec<(JobId, Role, NodeName, Resources)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut cluster = Cluster::with_settings(&[4, 6, 3, 5], |settings| {
        (settings.spread_out_apps, settings.spread_out_drivers) = (random.bool(), random.bool());
        settings.overtake_seconds = 3;
        settings.max_drivers = (random.u8(..4) == 0).then_some(4);
    });
    let mut jobs = Vec::new();
    for step in 0..150 {
        let running = random
            .choice(jobs.iter().copied().filter(|job| cluster.get_driver_node(*job).is_some()).collect::<Vec<_>>());
        match (random.u8(..12), running) {
            (0..=3, _) => {
                let runs = [
                    build_driver_only_run(1),
                    build_driver_only_run(4),
                    build_run(3, 1),
                    build_run(2, 3),
                    enable_supervision(build_run(2, 2)),
                ];
                let mut run = random.choice(runs).unwrap();
                let key = Some(if are_jobs_distinct { step } else { 0 }.to_string());
                run.driver_constraints.tolerations.push(Toleration { key, ..Toleration::default() });
                run.executor_constraints = run.driver_constraints.clone();
                jobs.push(cluster.submit_job(run));
            }
            (4..=6, Some(job)) if cluster.uses_executors(job) => drop(cluster.register_driver(job, None)),
            (7..=8, Some(job)) => cluster.exit_driver(job, random.i32(0..2)),
            (9, _) => cluster.set_capacity(random.usize(..5), build_capacity(build_node_size(random.i64(2..9)))),
            (10, _) => cluster.set_quota(random.i64(6..30)),
            _ => cluster.advance_seconds(random.i64(1..3)),
        }
    }
    let get_placement = |action| match action {
        Action::CreateDriver { job_id, sequence, node, run, .. } => {
            Some((job_id, Role::Driver(sequence), node, run.spec.driver.clone()))
        }
        Action::CreateExecutor(it) => Some((it.job_id, Role::Executor(it.executor_id), it.node, it.size)),
        _ => None,
    };
    cluster.actions.into_iter().filter_map(get_placement).collect()
}

#[test]
fn grouping_equal_jobs_changes_no_decision() {
    for seed in 0..40 {
        let grouped = list_placements(seed, false);
        assert!(grouped.len() > 5, "seed {seed} places too little to show anything");
        assert_eq!(grouped, list_placements(seed, true), "seed {seed}");
    }
}

#[test]
fn a_change_of_the_pool_reaches_every_status_at_a_limited_rate() {
    let mut cluster = Cluster::new(&[]);
    let jobs = [(); 500].map(|()| cluster.submit_job(build_driver_only_run(4)));
    cluster.advance_seconds(30);
    cluster.actions.clear();
    cluster.set_capacity(0, build_capacity(build_node_size(2)));
    for _ in 0..60 {
        cluster.advance_seconds(1);
        assert!(cluster.actions.drain(..).count() <= 51);
    }
    for job in [jobs[0], jobs[250], jobs[499]] {
        assert!(cluster.wait_for_message(job).ends_with("the largest offers 2 cores and 16Gi"));
    }
}
