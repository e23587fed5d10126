//! How a driver's JVM is started and how it ends.

use e2e::command::must;
use e2e::{Namespace, json, programs};

const PASSWORD: &str = "hunter2 $(HOME) ${HOME}";

#[test]
#[ignore = "needs a cluster"]
fn a_main_method_that_throws_fails_its_job_although_a_thread_is_open() {
    let namespace = Namespace::new("main-throws");
    namespace.add_jar();
    programs::assert_fails_with_exception(&namespace.submit(programs::build_open_threads_job("throws", "throw")));
}

#[test]
#[ignore = "needs a cluster"]
fn a_driver_outlives_its_main_method_and_no_command_line_shows_a_variable() {
    let namespace = Namespace::new("main-returns");
    namespace.add_jar();
    let properties =
        json!({"spark.kubernetes.driverEnv.DB_PASSWORD": PASSWORD, "spark.executorEnv.DB_PASSWORD": PASSWORD});
    let job =
        namespace.submit(programs::build_open_threads_job("returns", "return").with(json!({"sparkConf": properties})));
    job.at_gate("main").open("main");
    let driver = job.at_gate("end");
    assert_eq!(driver.printed("COUNT"), ["3"]);
    for pod in [&driver, &job.executors(1)[0]] {
        let read_all = |file: &str| must(pod.exec(&["bash", "-c", &format!("cat /proc/[0-9]*/{file}; true")]));
        assert!(read_all("environ").contains(&format!("DB_PASSWORD={PASSWORD}\0")), "{pod:?}");
        let command_lines = read_all("cmdline");
        assert!(command_lines.contains("tini") && !command_lines.contains("hunter2"), "{command_lines}");
    }
    job.finish();
}
