//! Properties that hold for any input.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spark_standalone_api::{ExecutorResources, Resources};
use spark_standalone_controller::*;
use spark_standalone_job_config::RunSpec;

use crate::cluster::*;
use crate::fixtures::*;

/// It generates an elastic executor in place of one with 0 cores.
fn generate_executor() -> impl Strategy<Value = ExecutorResources> {
    (0..4i64, 512..6000i64).prop_map(|(cores, memory_mb)| ExecutorResources {
        pod: Resources { memory_mb, ..build_pod_size(cores.max(1)) },
        elastic_cpu_millis: (cores == 0).then_some(1000),
    })
}

fn generate_node_size() -> impl Strategy<Value = Resources> {
    (0..12i64, 0..16_000i64).prop_map(|(cores, memory_mb)| Resources { memory_mb, ..build_node_size(cores) })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn nothing_is_overcommitted_and_everything_is_released(
        workers in vec(generate_node_size(), 1..5),
        quota in 2..40i64,
        steps in vec((0..8u8, any::<prop::sample::Index>(), generate_executor(), 1..6u32), 1..40),
        spread: bool,
    ) {
        let mut cluster = Cluster::with_settings(&[], |settings| (settings.spread_out_apps, settings.spread_out_drivers) = (spread, spread));
        workers.iter().enumerate().for_each(|(index, size)| cluster.set_capacity(index, build_capacity(size.clone())));
        cluster.set_quota(quota);
        let mut jobs = vec![cluster.submit_job(build_elastic_run())];
        for (step, job_index, resources, count) in steps {
            let job = *job_index.get(&jobs);
            let executor = cluster.list_executor_pods(job).map(|(id, _)| id).next();
            match (step, executor) {
                (0..=1, _) => jobs.push(cluster.submit_job(enable_supervision(RunSpec { executor: Some(resources), ..build_run(count, 1) }))),
                (2..=3, _) => drop(cluster.register_driver(job, None)),
                (4, Some(id)) => cluster.exit_executor(job, id, 1),
                (5, _) if cluster.get_driver_node(job).is_some() => cluster.exit_driver(job, i32::from(count > 2)),
                (6, _) => cluster.edit_run(job, |run| run.executor_limit = Some(count)),
                _ => cluster.advance_seconds(i64::from(count) * 20),
            }
            let running = || cluster.pods.values().filter(|pod| pod.phase == Phase::Running);
            for (index, size) in workers.iter().enumerate() {
                let used = running().filter(|pod| pod.node == format_node_name(index)).fold(Resources::default(), |sum, pod| sum.plus(&pod.size));
                let mut nodes = cluster.controller.scheduler().list_nodes();
                let allocated = &nodes.find(|node| node.name == format_node_name(index)).unwrap().allocated;
                prop_assert!(used.fits_in(allocated) && allocated.fits_in(size), "{used:?} {allocated:?} {size:?}");
            }
            prop_assert!(cluster.count_allocated_cores() <= quota);
        }
        jobs.into_iter().for_each(|job| cluster.edit_spec(job, |spec| spec.kill_request = "now".into()));
        prop_assert!(cluster.controller.scheduler().list_nodes().all(|node| node.allocated == Resources::default()));
    }
}
