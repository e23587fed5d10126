//! Jobs whose code, data and event logs are on S3, with the S3 connector from `deps.packages`.

use std::process::Command;
use std::time::Duration;

use e2e::command::{must, run_with_input};
use e2e::local::LocalCluster;
use e2e::{Fields, Manifest, Namespace, Pod, Value, json, operator, project_file, spark3_image, wait};
use tempfile::TempDir;

use crate::recipe::load_recipe;
use crate::s3_server::{ACCESS_KEY, S3Server, SECRET_KEY};
use crate::server::Server;
use crate::tools::{get_directory, read_job_jar, send_request};
use crate::warnings::assert_expected_warnings;

/// A job resolves and copies several hundred MB of packages, which takes over two minutes on two idle cores.
const JOB_TIMEOUT: Duration = Duration::from_secs(600);
const REPOSITORY_PORT: &str = "8081";
const REGIONS: [&str; 3] = ["east", "north", "west"];
const ORDER_COUNT: usize = 1000;

#[test]
#[ignore = "needs a cluster"]
fn a_jar_on_s3_writes_and_reads_parquet() {
    let fixture = Fixture::start("parquet");
    let s3 = &fixture.s3;
    s3.put_object("jobs/etl.jar", read_job_jar("plain.jar"));
    s3.put_object("jobs/settings.txt", "from-file");
    s3.put_object("jobs/resources.tar", create_tar("archived.txt", "from-archive"));

    let driver = fixture.run_job(load_recipe("parquet").with(json!({
        "mainClass": "ParquetTotals",
        "deps": {"archives": ["s3a://lake/jobs/resources.tar#unpacked"]},
    })));

    assert_eq!(driver.printed("DEPENDENCIES"), ["from-file from-archive"]);
    let totals: String = s3.list_keys("data/totals/part-", ".csv").iter().map(|key| s3.get_text(key)).collect();
    assert_eq!(totals.lines().collect::<Vec<_>>(), compute_totals(ORDER_COUNT));
    for region in REGIONS {
        let keys = s3.list_keys(&format!("data/orders/region={region}/"), ".parquet");
        assert_eq!(keys.len(), 1, "{region}: {keys:?}");
        assert!(s3.get_object(&keys[0]).ends_with(b"PAR1"), "{} has no Parquet footer", keys[0]);
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_python_file_on_s3_updates_a_delta_table() {
    let fixture = Fixture::start("delta");
    let s3 = &fixture.s3;
    for (key, file) in [("jobs/main.py", "delta_totals.py"), ("jobs/lib/order_filters.py", "order_filters.py")] {
        s3.put_object(key, std::fs::read(project_file("e2e/tests/data/programs").join(file)).expect("a program"));
    }

    // The defaults of 200 and 50 partitions would take minutes on two cores.
    let partitions = json!({"spark.sql.shuffle.partitions": 1, "spark.databricks.delta.snapshotPartitions": 1});
    let driver = fixture.run_job(load_recipe("delta").with(json!({"image": spark3_image(), "sparkConf": partitions})));

    assert_eq!(driver.printed("DEPENDENCIES"), ["id > 900"]);
    assert_eq!(driver.printed("VERSION-0"), [compute_totals(ORDER_COUNT).join(" ")]);
    assert_eq!(driver.printed("VERSION-1"), [compute_totals(900).join(" ")]);
    let operations: Vec<_> = (s3.list_keys("data/orders/_delta_log/", ".json").iter())
        .flat_map(|key| parse_json_lines(&s3.get_text(key)))
        .filter_map(|action| action["commitInfo"]["operation"].as_str().map(str::to_owned))
        .collect();
    assert_eq!(operations, ["WRITE", "DELETE"]);
}

/// A namespace with S3 credentials, a bucket with `data/orders.csv`, and a Maven repository with the connectors.
struct Fixture {
    namespace: Namespace,
    s3: S3Server,
    repository_url: String,
    _repository: Server,
    _log_directory: TempDir,
}

impl Fixture {
    fn start(topic: &str) -> Self {
        let address = LocalCluster::required().address();
        let log_directory = tempfile::tempdir().expect("a temporary directory");
        let mut command = Command::new("python3");
        command.args(["-m", "http.server", REPOSITORY_PORT, "--bind", &address, "--directory"]);
        let mut repository =
            Server::start("repository", log_directory.path(), command.arg(get_directory("repository")));
        let repository_url = format!("http://{address}:{REPOSITORY_PORT}");
        repository.wait_until("the Maven repository", || send_request(&repository_url, &[], &[]).is_ok());

        let s3 = S3Server::start(&address);
        let orders = (1..=ORDER_COUNT).map(|id| format!("{id},{},{}\n", get_region(id), get_amount(id)));
        s3.put_object("data/orders.csv", orders.collect::<String>());
        s3.put_object("events/.keep", "");

        let namespace = Namespace::new(topic);
        operator::archives(1);
        let credentials = json!({"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY});
        namespace.apply(
            &json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s3"}, "stringData": credentials}),
        );
        Self { namespace, s3, repository_url, _repository: repository, _log_directory: log_directory }
    }

    /// Runs `recipe` against this fixture's servers, checks its event log, and returns its driver pod.
    fn run_job(&self, recipe: Manifest) -> Pod {
        let variables = json!({
            "AWS_EC2_METADATA_DISABLED": "true",
            // Replaces the public repositories, which Spark searches first, with an empty one.
            "DEFAULT_ARTIFACT_REPOSITORY": format!("{}/empty/", self.repository_url),
        });
        let job = self.namespace.submit(recipe.with(json!({
            "deps": {"repositories": [self.repository_url]},
            "hadoopConf": {"fs.s3a.endpoint": self.s3.endpoint},
            "sparkConf": {"spark.eventLog.compress": false},
            "driver": {"envVars": variables},
            "executor": {"envVars": variables},
        })));
        wait::within(JOB_TIMEOUT, "the job to end", || {
            job.status().has_condition("conditions", "Finished").then_some(())
        });
        job.succeeds();
        assert_expected_warnings(&job);
        let driver = job.driver();
        assert!(!driver.log().contains(SECRET_KEY), "the driver's log contains the secret key");
        self.assert_event_log_is_complete(&driver.printed("APPLICATION")[0]);
        driver
    }

    fn assert_event_log_is_complete(&self, application_id: &str) {
        // The key of an incomplete log ends with `.inprogress`.
        let keys = self.s3.list_keys("events/", application_id);
        let text: String = keys.iter().map(|key| self.s3.get_text(key)).collect();
        assert!(!text.contains(SECRET_KEY), "the event log contains the secret key");
        let events = parse_json_lines(&text);
        for expected in ["SparkListenerExecutorAdded", "SparkListenerTaskEnd", "SparkListenerApplicationEnd"] {
            assert!(events.iter().any(|event| event["Event"] == expected), "no {expected} in {keys:?}");
        }
    }
}

fn get_region(order_id: usize) -> &'static str {
    REGIONS[order_id % REGIONS.len()]
}

fn get_amount(order_id: usize) -> usize {
    order_id * 37 % 101
}

/// Returns `region,total` for each region, over the orders up to `last_order_id`.
fn compute_totals(last_order_id: usize) -> [String; 3] {
    REGIONS.map(|region| {
        let total: usize = (1..=last_order_id).filter(|id| get_region(*id) == region).map(get_amount).sum();
        format!("{region},{total}")
    })
}

fn parse_json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).expect("one JSON value in each line")).collect()
}

fn create_tar(file_name: &str, content: &str) -> Vec<u8> {
    let directory = tempfile::tempdir().expect("a temporary directory");
    std::fs::write(directory.path().join(file_name), content).expect("a writable directory");
    must(run_with_input(Command::new("tar").args(["-c", file_name]).current_dir(&directory), &[]))
}
