//! Jobs on the HDFS and YARN cluster of their `hadoopConfigMap`. Their jar has the site files of another cluster.

use e2e::local::LocalCluster;
use e2e::{Fields, Job, Manifest, Namespace, Pod, json, operator, spark3_image, wait};

use crate::hadoop_servers::HadoopCluster;
use crate::recipe::load_recipe;
use crate::tools::{import_foreign_image, read_job_jar};
use crate::warnings::assert_expected_warnings;

const GATE: &str = "count";

#[test]
#[ignore = "needs a cluster"]
fn two_concurrent_jobs_each_use_the_hdfs_of_their_config_map() {
    let address = LocalCluster::required().address();
    let clusters = [("east", 9100), ("west", 9200)]
        .map(|(name, first_port)| HadoopCluster::start_hdfs(name, &address, first_port));
    let namespace = Namespace::new("hdfs");
    let jobs = [(&clusters[0], import_foreign_image()), (&clusters[1], spark3_image())].map(|(cluster, image)| {
        cluster.write_file("/jobs/job.jar", read_job_jar("foreign.jar"));
        (cluster, submit_word_count(&namespace, cluster, load_recipe("hdfs").with(json!({"image": image}))))
    });

    let drivers = jobs.each_ref().map(|(cluster, job)| {
        let driver = job.at_gate(GATE);
        assert_uses_only(cluster, &driver);
        driver
    });
    drivers.iter().for_each(Pod::assert_undisturbed);
    drivers.iter().for_each(|driver| driver.open(GATE));
    for (cluster, job) in &jobs {
        job.succeeds();
        assert_word_counts(cluster);
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_supervised_driver_is_relaunched_and_completes_on_the_yarn_of_its_config_map() {
    let local_cluster = LocalCluster::required();
    let mut cluster = HadoopCluster::start_hdfs("east", &local_cluster.address(), 9100);
    cluster.start_yarn();
    let namespace = Namespace::new("yarn");
    operator::archives(1);
    let recipe = load_recipe("yarn").with(json!({"image": import_foreign_image()}));
    let job = submit_word_count(&namespace, &cluster, recipe);

    let first_driver = job.at_gate(GATE);
    assert_uses_only(&cluster, &first_driver);
    let first_id = first_driver.printed("APPLICATION").remove(0);
    local_cluster.kill(&first_driver);

    let second_driver = job.relaunched_at_gate(&first_driver, GATE);
    let second_id = second_driver.printed("APPLICATION").remove(0);
    let list_running_ids = || -> Vec<String> {
        let applications = cluster.list_applications();
        let running = applications.iter().filter(|application| application.number("finishedTime") == 0);
        running.map(|application| application.text("id").to_owned()).collect()
    };
    assert_ne!(first_id, second_id);
    wait::until("YARN to end the killed driver's application", || list_running_ids() == [second_id.as_str()]);
    assert_eq!(job.pods("executor"), []);

    second_driver.open(GATE);
    job.succeeds();
    assert_expected_warnings(&job);
    assert_word_counts(&cluster);
    wait::until("YARN to end the second application", || list_running_ids().is_empty());
    let applications = cluster.list_applications();
    assert_eq!(applications.len(), 2, "{applications:#?}");
    let report = applications.iter().find(|application| application["id"] == second_id).expect("the second report");
    assert_eq!([report.text("state"), report.text("finalStatus")], ["FINISHED", "SUCCEEDED"], "{report:#}");
}

/// Writes the input to `cluster`, creates its ConfigMap, and submits `recipe` under the cluster's name.
fn submit_word_count(namespace: &Namespace, cluster: &HadoopCluster, mut recipe: Manifest) -> Job {
    cluster.write_file("/data/input", format!("cluster {0}\n{0} {0}\n", cluster.name).repeat(500));
    let config_map = format!("hadoop-{}", cluster.name);
    let data = cluster.get_client_configuration();
    namespace.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": config_map}, "data": data}));
    recipe.0["metadata"]["name"] = json!(cluster.name);
    namespace.submit(recipe.with(json!({
        "mainClass": "WordCount",
        "hadoopConfigMap": config_map,
        "volumes": [{"name": "gates", "emptyDir": {}}],
        "driver": {"volumeMounts": [{"name": "gates", "mountPath": "/gates"}]},
    })))
}

/// Asserts that both roles read the site files and the file system of `cluster`, and no property of another cluster.
#[track_caller]
fn assert_uses_only(cluster: &HadoopCluster, driver: &Pod) {
    let expected = format!(
        "core-site={0} hdfs-site={0} yarn-site={0} hive-site=null foreign-only=null file-system={0}",
        cluster.name
    );
    assert_eq!([driver.printed("DRIVER"), driver.printed("EXECUTOR")], [[expected.as_str()]; 2]);
}

#[track_caller]
fn assert_word_counts(cluster: &HadoopCluster) {
    assert_eq!(cluster.read_file("/data/output/part-00000"), format!("cluster=500\n{}=1500\n", cluster.name));
}
