//! Filling an empty pool with one-core executors, beside the code of Spark's Master.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use e2e::command::{must, run as execute};
use spark_standalone_api::Resources;
use spark_standalone_controller::*;
use spark_standalone_job_config::RunSpec;
use spark_standalone_scheduler::*;

use super::workload::{
    build_fixed_executor, build_job_event, build_node_size, build_pod_size, build_registration, build_spec,
    format_node_name, start_controller,
};
use super::{WORKER_COUNT, measure_time};
use crate::report::{Samples, figure, table};

/// Workers and the application's core cap.
type Case = (usize, i64);

const FULL: Case = (WORKER_COUNT, 16 * WORKER_COUNT as i64);
/// Warms the JVM up. Its cap ends within a round, so the placements agree only if the order of grants does.
const WARM_UP: Case = (1_000, 12_345);
const CASES: [Case; 6] = [WARM_UP, WARM_UP, WARM_UP, WARM_UP, WARM_UP, FULL];

pub fn run(runs: usize) {
    let home = e2e::tools::unpack_spark("4.3.0");
    let [mut spark_times, mut decision, mut end_to_end] = [(); 3].map(|()| Samples::default());
    for run in 1..=runs {
        eprintln!("fill, run {run} of {runs}");
        for (case, (spark_time, expected)) in CASES.into_iter().zip(measure_spark(home.path())) {
            let ((decided, decision_time), (created, end_to_end_time)) =
                (measure_assignment(case), measure_controller(case));
            assert_eq!(expected.iter().sum::<i64>(), case.1, "Spark did not use the whole cap");
            assert!(decided == expected && created == expected, "the placement differs from Spark's");
            if case == FULL {
                spark_times.push(spark_time);
                decision.push(decision_time);
                end_to_end.push(end_to_end_time);
            }
        }
    }
    let rows = [
        ("Spark 4.3.0: the placement decision", &spark_times),
        ("Operator: the placement decision", &decision),
        ("Operator: from the registration to the last create-pod action", &end_to_end),
    ];
    table(
        "Filling 10,000 simulated Workers of 16 cores with one-core executors",
        &["What", "ms", "Times as fast as Spark's decision"],
        rows.map(|(name, times)| {
            vec![name.to_owned(), times.to_string(), figure(spark_times.median() / times.median())]
        }),
    );
}

/// The time and the cores on each Worker, for each of `CASES`.
fn measure_spark(home: &Path) -> [(f64, Vec<i64>); CASES.len()] {
    let tools = must(execute(Command::new(e2e::project_file("e2e/cluster")).arg("path"), ""));
    let mut java = Command::new(Path::new(tools.trim()).join("java"));
    java.arg("-cp").arg(home.join("jars/*")).arg(e2e::project_file("e2e/bench/src/scheduling/Fill.java"));
    let output = must(execute(java.args(CASES.map(|(workers, cap)| format!("{workers},{cap}"))), ""));
    let responses = output.lines().map(|line| serde_json::from_str(line).expect("JSON from Fill.java"));
    responses.collect::<Vec<_>>().try_into().expect("a response for each case")
}

fn measure_assignment((workers, cores): Case) -> (Vec<i64>, f64) {
    let (free, executor) = (vec![build_node_size(); workers], build_fixed_executor(build_pod_size(1, 1)));
    let demand = CoreDemand {
        executor: &executor,
        max_cores: cores,
        max_executors: Resources::UNLIMITED,
        quota: Resources::unlimited(),
    };
    measure_time(|| assign_cores(free, demand, true))
}

/// The job is a client's, so that no driver takes a core.
fn measure_controller((workers, cores): Case) -> (Vec<i64>, f64) {
    let (mut controller, job) = (start_controller(0), JobId(0));
    for index in 0..workers {
        let capacity =
            NodeCapacity { available: build_node_size(), allocatable: build_node_size(), ..NodeCapacity::default() };
        controller.handle_event(
            Event::NodeUpdated(
                format_node_name(index),
                NodeView { health: Health::Reachable, capacity: Some(capacity) },
            ),
            0,
        );
    }
    let run = RunSpec {
        hash: spark_standalone_api::stored::CLIENT_SPEC_HASH.into(),
        deploy_mode: spark_standalone_api::DeployMode::Client,
        max_cores: Some(cores as u32),
        ..RunSpec::default()
    };
    controller.handle_event(build_job_event(job, build_spec("jobs", run), None), 0);
    controller.poll(0);
    controller.handle_event(Event::StatusSaved(job), 0);
    let (actions, time) = measure_time(|| {
        controller
            .register_driver(job, 0, build_registration(build_fixed_executor(build_pod_size(1, 1)), None), 0)
            .expect("a live client");
        controller.poll(0);
        controller.handle_event(Event::StatusSaved(job), 0);
        controller.poll(0)
    });
    let mut granted = BTreeMap::new();
    for action in actions {
        if let Action::CreateExecutor(executor) = action {
            *granted.entry(executor.node).or_default() += executor.size.cores;
        }
    }
    // Spark was given the Workers in the order of preference, where ties go to the last name.
    (granted.into_values().rev().collect(), time)
}
