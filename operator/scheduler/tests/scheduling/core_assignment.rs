//! `assign_cores` against a direct implementation of Spark's algorithm.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spark_standalone_api::{ExecutorResources, Resources};
use spark_standalone_scheduler::{CoreDemand, assign_cores};

use crate::cluster::{node_size, pod_size};

/// Spark's assignment, one grant at a time and without optimization.
fn assign_cores_naively(nodes: &[Resources], demand: &CoreDemand<'_>, spread_out: bool) -> Vec<i64> {
    let Resources { cores: step, memory_mb, .. } = demand.executor.pod;
    let (mut cores, mut executors) = (vec![0; nodes.len()], vec![0; nodes.len()]);
    let mut try_grant = |index: usize| {
        let is_new_executor = demand.executor.elastic_cpu_millis.is_none() || executors[index] == 0;
        let has_cores =
            demand.max_cores - cores.iter().sum::<i64>() >= step && nodes[index].cores - cores[index] >= step;
        let can_add_executor = nodes[index].memory_mb - executors[index] * memory_mb >= memory_mb
            && executors.iter().sum::<i64>() < demand.max_executors;
        let is_granted = has_cores && (can_add_executor || !is_new_executor);
        cores[index] += step * i64::from(is_granted);
        executors[index] += i64::from(is_granted && is_new_executor);
        is_granted
    };
    let mut has_granted = true;
    while std::mem::take(&mut has_granted) {
        for index in 0..nodes.len() {
            while try_grant(index) {
                has_granted = true;
                if spread_out {
                    break;
                }
            }
        }
    }
    cores
}

/// A value of 0 for `cores` generates an elastic executor.
fn generate_executor() -> impl Strategy<Value = ExecutorResources> {
    (0..4i64, 512..6000i64).prop_map(|(cores, memory_mb)| ExecutorResources {
        pod: Resources { memory_mb, ..pod_size(cores.max(1)) },
        elastic_cpu_millis: (cores == 0).then_some(1000),
    })
}

fn generate_node() -> impl Strategy<Value = Resources> {
    (0..12i64, 0..16_000i64).prop_map(|(cores, memory_mb)| Resources { memory_mb, ..node_size(cores) })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn assignment_equals_the_reference_implementation(
        nodes in vec(generate_node(), 0..8),
        executor in generate_executor(),
        max_cores in 0..60i64,
        max_executors in 0..12i64,
        spread_out: bool,
    ) {
        let demand = CoreDemand { executor: &executor, max_cores, max_executors, quota: Resources::unlimited() };
        let expected = assign_cores_naively(&nodes, &demand, spread_out);
        prop_assert_eq!(assign_cores(nodes, demand, spread_out), expected);
    }
}
