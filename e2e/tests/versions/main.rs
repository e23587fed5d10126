//! The newest patch of every supported Spark, and every supported Java. Needs `e2e/client-tools install`.

mod java;

use std::process::Command;

use e2e::command::{must, run};
use e2e::local::LocalCluster;
use e2e::{Client, Fields, Manifest, Namespace, Value, chart, json, programs, project_file, tools, wait};

const COUNT: u64 = 1000;

#[test]
#[ignore = "needs a cluster"]
fn spark_3_5() {
    assert_built_in("3.5.10");
    scales("3.5.10");
    fails_when_main_throws("3.5.10");
}

#[test]
#[ignore = "needs a cluster"]
fn spark_4_0() {
    assert_built_in("4.0.5");
    scales("4.0.5");
    fails_when_main_throws("4.0.5");
}

#[test]
#[ignore = "needs a cluster"]
fn spark_4_1() {
    assert_built_in("4.1.4");
    scales("4.1.4");
    fails_when_main_throws("4.1.4");
}

#[test]
#[ignore = "needs a cluster"]
fn spark_4_2() {
    assert_built_in("4.2.1");
    scales("4.2.1");
    fails_when_main_throws("4.2.1");
}

#[test]
#[ignore = "needs a cluster"]
fn spark_4_3() {
    assert_built_in("4.3.0");
    scales("4.3.0");
    fails_when_main_throws("4.3.0");
}

/// `ForeignBuild.java` makes a build that the built-in entries refuse.
#[test]
#[ignore = "needs a cluster"]
fn an_entry_in_the_charts_values_adds_a_build() {
    let mut entry = entry_from_jars("4.3.0");
    entry["checkExistence"] = json!("42");
    let _values = chart::upgrade(json!({"sparkVersions": [entry]}));
    let namespace = Namespace::new("added-build");
    namespace.add_jar();
    let jar = "/jobs/shuffle.jar";
    let foreign = json!({"sparkConf": {"spark.driver.extraClassPath": jar, "spark.executor.extraClassPath": jar}});
    let job = namespace.submit(Manifest::jar("job", &[&COUNT.to_string()]).with(foreign));
    job.succeeds();
    job.assert_result(COUNT);
}

fn entry_from_jars(version: &str) -> Value {
    let spark = tools::unpack_spark(version);
    let mut command = Command::new("spark-standalone");
    let printed = must(run(command.args(["spark-version", version]).arg(spark.path().join("jars")), ""));
    let [entry]: [Value; 1] = serde_yaml::from_str(&printed).expect("a list of one entry");
    entry
}

fn assert_built_in(version: &str) {
    let entry = entry_from_jars(version);
    let release = entry.text("sparkVersion");
    assert!(version.starts_with(&format!("{release}.")), "{entry}");
    let built_in = std::fs::read_to_string(project_file("operator/spark-rpc/src/versions.yaml")).expect("the entries");
    let families: Vec<Value> = serde_yaml::from_str(&built_in).expect("a list of entries");
    let family = families.iter().find(|family| version.starts_with(family.text("sparkVersion"))).expect("a family");
    assert_eq!((&entry["checkExistence"], &entry["singletons"]), (&family["checkExistence"], &family["singletons"]));

    let mut suids = family["suids"].clone();
    for (class, suid) in family["releases"][release].as_object().expect("a built-in release") {
        assert_eq!(&entry["releases"][release][class], suid, "{class}");
        if let Some(usual) = suids.get_mut(class) {
            *usual = suid.clone();
        }
    }
    assert_eq!(entry["suids"], suids);
}

/// Runs a shuffle with dynamic allocation, from no executor and back to none.
fn scales(version: &str) {
    let image = LocalCluster::required().spark_image(version);
    let namespace = Namespace::new("versions");
    // So the Master must tell the version, and look it up in the local cluster's values.
    let annotations = json!({"sparkstandalone.io/executor-image": "default"});
    let client = Client::named("client").image(&image).with(json!({"metadata": {"annotations": annotations}}));
    let client = client.start(&namespace);
    let submit = client.run(&format!(
        "spark-submit --name scaling --executor-cores 1 --conf spark.dynamicAllocation.enabled=true \
            --conf spark.dynamicAllocation.executorIdleTimeout=2s \
            --conf spark.dynamicAllocation.shuffleTracking.timeout=2s \
            /jobs/steps.py context wait=start shuffle={COUNT} wait=end"
    ));
    assert_eq!(submit.prints("VERSION "), version);
    let job = namespace.application("scaling");
    job.wait_state("RUNNING");
    assert_eq!(job.pods("executor"), []);

    client.pod.open("start");
    assert_eq!(job.executors(1)[0].image(), image);
    assert_eq!(submit.prints("RESULT "), programs::shuffle_result(COUNT));
    wait::until("the idle executor to go", || job.pods("executor").is_empty());
    assert_eq!(job.state(), "RUNNING");

    client.pod.open("end");
    submit.succeeds();
    job.succeeds();
}

fn fails_when_main_throws(version: &str) {
    let image = LocalCluster::required().spark_image(version);
    let namespace = Namespace::new("open-threads");
    namespace.add_jar();
    let job = namespace.submit(programs::build_open_threads_job("throws", "throw").with(json!({"image": image})));
    programs::assert_fails_with_exception(&job);
}
