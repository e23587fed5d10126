//! `Scheduler::evaluate`: the result of a request if some allocations were released.

use std::sync::Arc;

use fastrand::Rng;
use spark_standalone_scheduler::*;

use crate::cluster::*;

/// The result of an evaluation: the pods as text, such as `Driver@w0:1 Hold@w1:2`, or the reason.
fn evaluate(cluster: &mut Cluster, job: JobId, released: &[Arc<PodAllocation>]) -> Result<String, PendingKind> {
    match cluster.scheduler.evaluate(job, released).expect("a job with a request") {
        Evaluation::Fits(pods) => Ok(format_pods(&pods)),
        Evaluation::Pending(kind) => Err(kind),
    }
}

fn format_pods<'a>(pods: impl IntoIterator<Item = &'a PodAllocation>) -> String {
    pods.into_iter().map(|pod| format!("{:?}@{}:{}", pod.role, pod.node, pod.size.cores)).collect::<Vec<_>>().join(" ")
}

fn list_executors(cluster: &Cluster, job: JobId, node: &str) -> Vec<Arc<PodAllocation>> {
    cluster.get_executors(job).iter().filter(|it| &*it.node == node).map(|it| it.info().clone()).collect()
}

#[test]
fn an_admission_fits_only_if_both_the_driver_and_the_first_executor_do() {
    let mut cluster = Cluster::new(&[3, 3]);
    let victim = cluster.start_job(unbounded_job(1));
    let job = cluster.submit_job(fixed_job(1, 2));
    let [on_w0, on_w1] = ["w0", "w1"].map(|node| list_executors(&cluster, victim, node));
    assert_eq!(evaluate(&mut cluster, job, &[]), Err(PendingKind::InsufficientResources));
    assert_eq!(evaluate(&mut cluster, job, &on_w0), Err(PendingKind::InsufficientResources));
    assert_eq!(evaluate(&mut cluster, job, &on_w1).unwrap(), "Driver@w1:1 Hold@w1:2");
    assert_eq!(evaluate(&mut cluster, job, &[&on_w0[..1], &on_w1[..2]].concat()).unwrap(), "Driver@w0:1 Hold@w1:2");
    assert_eq!(cluster.scheduler.get_pending_kind(job), Some(PendingKind::InsufficientResources));
}

#[test]
fn an_executor_request_gets_as_many_executors_as_fit() {
    let mut cluster = Cluster::new(&[4, 8]);
    let victim = cluster.start_job(fixed_job(8, 1));
    let job = cluster.start_job(fixed_job(3, 2));
    let released = list_executors(&cluster, victim, "w1");
    assert_eq!(cluster.get_executors(job).len(), 1);
    assert_eq!(evaluate(&mut cluster, job, &released[..1]), Err(PendingKind::InsufficientResources));
    assert_eq!(evaluate(&mut cluster, job, &released[..2]).unwrap(), "Executor@w1:2");
    assert_eq!(evaluate(&mut cluster, job, &released).unwrap(), "Executor@w1:2 Executor@w1:2");
}

#[test]
fn a_release_frees_quota() {
    let mut cluster = Cluster::new(&[8]);
    cluster.set_quota(4);
    let victim = cluster.start_job(fixed_job(3, 1));
    let job = cluster.submit_job(driver_only_job(2));
    let released = list_executors(&cluster, victim, "w0");
    assert_eq!(evaluate(&mut cluster, job, &released[..1]), Err(PendingKind::InsufficientQuota));
    assert_eq!(evaluate(&mut cluster, job, &released[..2]).unwrap(), "Driver@w0:2");
}

#[test]
fn a_release_lifts_anti_affinity_only_during_the_evaluation() {
    let mut cluster = Cluster::with_zones(&[("a", 8)]);
    let victim = cluster.start_job(JobSpec { executor_topology: Arc::new(build_pod("cache")), ..fixed_job(1, 1) });
    let driver_topology = Arc::new(build_anti_affine_pod("driver", HOSTNAME, "cache"));
    let job = cluster.submit_job(JobSpec { driver_topology, ..driver_only_job(1) });
    let released = list_executors(&cluster, victim, "w0");
    assert_eq!(evaluate(&mut cluster, job, &released).unwrap(), "Driver@w0:1");
    assert_eq!(evaluate(&mut cluster, job, &[]), Err(PendingKind::InterPodRule(InterPodRule::AntiAffinity)));
}

#[test]
fn a_reservation_restricts_only_the_requests_after_its_owner() {
    let mut cluster = Cluster::new(&[4]);
    let victim = cluster.start_job(fixed_job(3, 1));
    let [owner, later] = [3, 1].map(|cores| cluster.submit_job(driver_only_job(cores)));
    cluster.advance_seconds(60);
    let released = list_executors(&cluster, victim, "w0");
    assert_eq!(evaluate(&mut cluster, owner, &released).unwrap(), "Driver@w0:3");
    assert_eq!(evaluate(&mut cluster, later, &released), Err(PendingKind::NodesReserved));
}

#[test]
fn duplicate_and_stale_allocations_free_nothing() {
    let mut cluster = Cluster::new(&[2]);
    let [finished, running, _, job] = [1, 1, 1, 2].map(|cores| cluster.submit_job(driver_only_job(cores)));
    let [stale, live] = [finished, running].map(|job| cluster.list_allocations(job));
    cluster.finish_job(finished);
    let released = [&live[..], &live, &stale].concat();
    assert_eq!(evaluate(&mut cluster, job, &released), Err(PendingKind::InsufficientResources));
}

#[test]
fn a_job_without_a_request_has_no_evaluation() {
    let mut cluster = Cluster::new(&[4]);
    let satisfied = cluster.start_job(fixed_job(1, 1));
    assert_eq!([satisfied, JobId(9)].map(|job| cluster.scheduler.evaluate(job, &[])), [None, None]);
}

fn build_random_cluster(random: &mut Rng) -> Cluster {
    let mut cluster = Cluster::with_settings(&[], |settings| {
        (settings.spread_out_apps, settings.spread_out_drivers) = (random.bool(), random.bool());
    });
    (0..4).for_each(|index| cluster.set_node_in_zone(index, ["a", "b"][index % 2], random.i64(2..8)));
    cluster.set_quota(random.i64(10..40));
    cluster
}

fn generate_job(random: &mut Rng) -> JobSpec {
    let executor_topology = Arc::new(build_anti_affine_pod("exclusive", HOSTNAME, "exclusive"));
    let specs = [
        driver_only_job(random.i64(1..5)),
        fixed_job(random.i64(1..5), random.i64(1..4)),
        JobSpec { max_cores: Some(random.i64(1..9)), ..elastic_job() },
        JobSpec { executor_topology, ..fixed_job(2, 1) },
    ];
    random.choice(specs).unwrap()
}

#[test]
fn an_evaluation_predicts_the_pass_after_the_release() {
    let mut counts_by_outcome = [0; 3];
    for seed in 0..500 {
        let random = &mut Rng::with_seed(seed);
        let mut cluster = build_random_cluster(random);
        let mut jobs = Vec::new();
        while cluster.scheduler.pending_count() == 0 {
            jobs.push(cluster.start_job(generate_job(random)));
        }
        let job = jobs.pop().unwrap();
        let Some(victim) = random.choice(jobs) else { continue };
        let (is_admitted, executor_count) = (cluster.get_driver_node(job).is_some(), cluster.get_executors(job).len());
        let evaluation = cluster.scheduler.evaluate(job, &cluster.list_allocations(victim)).unwrap();
        cluster.finish_job(victim);
        let new_executors = cluster.get_executors(job)[executor_count..].iter().map(|executor| &**executor);
        let outcome = match evaluation {
            Evaluation::Pending(kind) => {
                assert_eq!(cluster.scheduler.get_pending_kind(job), Some(kind), "seed {seed}");
                assert_eq!(cluster.get_driver_node(job).is_some(), is_admitted, "seed {seed}");
                assert_eq!(new_executors.len(), 0, "seed {seed}");
                0
            }
            Evaluation::Fits(pods) if is_admitted => {
                assert_eq!(format_pods(new_executors), format_pods(&pods), "seed {seed}");
                1
            }
            Evaluation::Fits(pods) => {
                assert_eq!(cluster.get_driver_node(job), Some(&*pods[0].node), "seed {seed}");
                2
            }
        };
        counts_by_outcome[outcome] += 1;
    }
    assert!(counts_by_outcome.iter().all(|count| *count >= 20), "an outcome is rare: {counts_by_outcome:?}");
}

/// The allocations and pending reasons after each step of a seeded sequence of events.
fn record_states(seed: u64, evaluates: bool) -> Vec<String> {
    let (random, evaluation_random) = (&mut Rng::with_seed(seed), &mut Rng::with_seed(!seed));
    let mut cluster = build_random_cluster(random);
    let (mut jobs, mut states) = (vec![cluster.start_job(generate_job(random))], Vec::new());
    for _ in 0..40 {
        match random.u8(..10) {
            0..=2 => jobs.push(cluster.start_job(generate_job(random))),
            3 => jobs.push(cluster.submit_job(generate_job(random))),
            4..=6 => cluster.finish_job(jobs[random.usize(..jobs.len())]),
            7 => cluster.set_health(random.usize(..5), Health::Deleted),
            8 => cluster.set_node_in_zone(random.usize(..5), "a", random.i64(2..8)),
            _ => cluster.advance_seconds(25),
        }
        let allocations: Vec<_> = jobs.iter().flat_map(|job| cluster.list_allocations(*job)).collect();
        for job in jobs.iter().filter(|_| evaluates) {
            let released: Vec<_> = allocations.iter().filter(|_| evaluation_random.bool()).cloned().collect();
            cluster.scheduler.evaluate(*job, &released);
        }
        states.extend(cluster.scheduler.list_nodes().map(|node| format!("{node:?}")));
        states.extend(jobs.iter().map(|job| format!("{:?}", cluster.scheduler.get_pending_status(*job))));
    }
    states
}

#[test]
fn evaluations_change_no_state_and_no_later_decision() {
    for seed in 0..30 {
        assert!(record_states(seed, true) == record_states(seed, false), "seed {seed}");
    }
}
