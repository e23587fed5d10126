//! What shortens a job's start: CDS archives, and the prestarted executor.

use e2e::{Fields, Manifest, Namespace, json, operator, spark3_image};

const COUNT: u64 = 1_000;

fn build_shuffle_job(name: &str, first_steps: &[&str]) -> Manifest {
    Manifest::steps(name, &[first_steps, &["context", &format!("shuffle={COUNT}"), "wait=end"]].concat())
}

#[test]
#[ignore = "needs a cluster"]
fn a_job_starts_from_archives_with_its_first_executors_pod_waiting() {
    let namespace = Namespace::new("archives");
    operator::archives(1);
    let without_options = json!({"driver": {"javaOptions": null}, "executor": {"javaOptions": null}});
    let job = namespace.submit(build_shuffle_job("plain", &["wait=start"]).with(without_options));
    let driver = job.at_gate("start");
    let prestarted =
        job.wait_some("the prestarted executor", |_| job.pods("executor").pop().filter(e2e::Pod::is_running));
    assert!(prestarted.stands_by());
    assert_eq!(job.status()["executors"]["running"].as_i64().unwrap_or(0), 0);

    driver.open("start");
    job.at_gate("end");
    job.assert_result(COUNT);
    assert_eq!(job.executors(1)[0], prestarted);
    assert!(driver.uses_archive() && prestarted.uses_archive());
    assert_eq!(job.finish().items("warnings"), [""; 0]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_driver_with_options_has_its_archive_and_another_spark_starts_cold() {
    let namespace = Namespace::new("cold");
    operator::archives(1);
    let extra_class_path = json!({"sparkConf": {"spark.driver.extraClassPath": "/jobs"}});
    let warm = namespace.submit(Manifest::idle("options").with(extra_class_path));
    let cold = namespace.submit(Manifest::idle("other").with(json!({"image": spark3_image()})));
    assert!(warm.at_gate("end").uses_archive());
    assert!(!cold.at_gate("end").uses_archive());
    warm.finish();
    assert!(cold.finish()["warnings"].to_string().contains("ArchiveImageMismatch"));
}

#[test]
#[ignore = "needs a cluster"]
fn a_program_that_names_its_own_executor_size_gets_that_size() {
    let namespace = Namespace::new("resized");
    let unnamed = json!({"executor": {"memory": null}});
    let job = namespace.submit(build_shuffle_job("resized", &["set=spark.executor.memory=600m"]).with(unnamed));
    job.at_gate("end");
    job.assert_result(COUNT);
    let executor = &job.executors(1)[0];
    assert_eq!(executor.executor_id(), 1, "the prestarted executor had the id 0");
    assert!(executor.exec(&["bash", "-c", "grep -a -e '-Xmx[6]00M' /proc/[0-9]*/cmdline -qs"]).is_ok());
    job.finish();
}
