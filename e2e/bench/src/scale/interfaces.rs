//! Times each way in, one request at a time, on a pool that is otherwise at rest.

use std::process::Command;
use std::time::{Duration, Instant};

use e2e::command::{kubectl, must, run};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Figures;
use super::api::{PODS, SCHEDULES};
use super::driver::{self, Driver};
use super::nodes::{REGISTERS, running};
use super::operator::{HTTP_PORT, MACHINE, UI_PORT, http};
use super::pool::{self, Pool};
use crate::cluster::program;

/// The operator keeps its overview for this long. Each page is timed with a new one.
const OVERVIEW_LIFE: Duration = Duration::from_secs(1);
const DRIVER_POD: &str = "driver-pod CREATED";

/// Makes this process a labelled client pod, whose every request is identified and reviewed.
pub async fn become_client(pool: &Pool) {
    let containers = json!([{"name": "client", "image": "apache/spark:4.3.0"}]);
    let metadata = json!({"name": "client", "labels": {"sparkstandalone.io/client": "true"}});
    let pod = json!({"metadata": metadata, "spec": {"containers": containers, "nodeName": "node-0000"}});
    pool.api.call("POST", PODS, pod).await;
    pool.api.call("PATCH", &format!("{PODS}/client/status"), running("client", MACHINE)).await;
    kubectl(&["create", "rolebinding", "client", "--clusterrole=spark-submitter", "--serviceaccount=default:default"]);
}

/// Gives milliseconds. `prefix` keeps the jobs' names apart.
pub async fn measure(pool: &Pool, runs: usize, prefix: &str) -> Figures {
    let mut timer = Timer { pool, figures: Figures::default(), overview_made: Instant::now() };
    for run in 1..=runs {
        eprintln!("interfaces: the {prefix} pool, run {run} of {runs}");
        let name = format!("{prefix}-{run}");
        timer.manifest(&name).await;
        timer.page("The front page", UI_PORT, "/", "Running").await;
        timer.rest().await;
        timer.page("A job's page", UI_PORT, &format!("/jobs/default/{name}"), &name).await;
        timer.rpc().await;
        timer.page("`/json/`", UI_PORT, "/json/", "activeapps").await;
        timer.plug_in(&format!("{name}-cli")).await;
        timer.page("`/overview`, which `workers` and `plan` read", UI_PORT, "/overview", &name).await;
        timer.schedule(&format!("{name}-cron")).await;
        timer.page("`/metrics`", HTTP_PORT, "/metrics", "spark_master_cores_used").await;
    }
    timer.figures
}

struct Timer<'a> {
    pool: &'a Pool,
    figures: Figures,
    overview_made: Instant,
}

impl Timer<'_> {
    fn add(&mut self, name: &str, time: Duration) {
        self.figures.add(name, time.as_secs_f64() * 1000.0);
    }

    async fn time<T>(&mut self, name: &str, work: impl Future<Output = T>) -> T {
        let start = Instant::now();
        let result = work.await;
        self.add(name, start.elapsed());
        result
    }

    /// Times the answer to a submission, and the pod that follows from it.
    async fn submission<T>(&mut self, name: &str, stage: &str, work: impl Future<Output = T>) -> T {
        let (pods, start) = (self.pool.journal.count(stage), Instant::now());
        let result = self.time(&format!("{name}, to the answer"), work).await;
        let created = self.pool.journal.all_reach(stage, pods + 1).await;
        self.add(&format!("{name}, to the first pod"), created - start);
        result
    }

    async fn manifest(&mut self, name: &str) {
        let pool = self.pool;
        self.submission("Manifest", DRIVER_POD, pool.submit(name, &pool::spec(REGISTERS, 2))).await;
        let started = pool.journal.reaches("driver-pod Running", name).await;
        let executor = pool.journal.reaches("executor-pod CREATED", &format!("{name}/1")).await;
        self.add("A driver's start and registration, to its second executor's pod", executor - started);
    }

    async fn rest(&mut self) {
        let call = async |request: String, body: String| {
            let reply: Value = must(http(MACHINE, HTTP_PORT, &request, &body).await).parse().expect("JSON");
            assert_eq!(reply["success"], true, "{request}: {reply}");
            reply["submissionId"].as_str().expect("an id").to_owned()
        };
        let request = json!({
            "action": "CreateSubmissionRequest", "clientSparkVersion": "4.3.0", "mainClass": "Job",
            "appResource": "local:///opt/job.jar", "sparkProperties": {"spark.app.name": "rest"},
        });
        let create = call("POST /v1/submissions/create".to_owned(), request.to_string());
        let id = self.submission("REST create", DRIVER_POD, create).await;
        self.time("REST status", call(format!("GET /v1/submissions/status/{id}"), String::new())).await;
        self.time("REST kill", call(format!("POST /v1/submissions/kill/{id}"), String::new())).await;
    }

    async fn rpc(&mut self) {
        let id = self.submission("RPC submission", DRIVER_POD, driver::submit()).await;
        // The recorded driver takes most of a Worker.
        must(http(MACHINE, HTTP_PORT, &format!("POST /v1/submissions/kill/{id}"), "").await);
        let registration = Driver::register(MACHINE, None);
        let driver = self.submission("Client-mode registration", "executor-pod CREATED", registration).await;
        let nodes = self.pool.nodes.clone();
        tokio::spawn(async move { nodes.keep(driver).await });
    }

    async fn schedule(&mut self, name: &str) {
        let (pool, spec) = (self.pool, json!({"schedule": "@every 2s", "template": pool::spec("nothing", 0)}));
        let pods = pool.journal.count(DRIVER_POD);
        let schedule =
            pool.api.write("POST", SCHEDULES, pool::manifest("ScheduledSparkApplication", name, &spec)).await;
        let created: Timestamp = schedule.creation_timestamp.and_then(|time| time.parse().ok()).expect("a time");
        pool.journal.all_reach(DRIVER_POD, pods + 1).await;
        let since_tick = Timestamp::now().duration_since(created + Duration::from_secs(2));
        self.add("A schedule's tick, to the first pod", since_tick.try_into().expect("a pod after its tick"));
        pool.api.call("DELETE", &format!("{SCHEDULES}/{name}"), "").await;
    }

    /// `logs`, `ui`, `workers` and `plan` for the real pool need a kubelet, so `startup` times them.
    async fn plug_in(&mut self, name: &str) {
        let journal = &self.pool.journal;
        self.command(&format!("submit --no-wait --job-name={name} --class=Job local:///opt/job.jar"), name).await;
        journal.reaches("driver-pod Running", name).await;
        self.command(&format!("status {name}"), "running").await;
        self.command("list", name).await;
        self.command(&format!("kill {name}"), "killed").await;
        self.command(&format!("rerun --no-wait {name}"), name).await;
        self.command(
            "plan --workers=1000 --worker-cores=16 --worker-memory=64g --total-executor-cores=1000",
            "at once",
        )
        .await;
    }

    async fn command(&mut self, words: &str, expected: &str) {
        let name = format!("`kubectl spark {}`", words.split(' ').next().unwrap_or_default());
        let mut command = Command::new(program("kubectl-spark"));
        let output = self.time(&name, async { must(run(command.args(words.split(' ')), "")) }).await;
        assert!(output.contains(expected), "{words} printed {output:.2000}");
    }

    async fn page(&mut self, name: &str, port: u16, path: &str, expected: &str) {
        tokio::time::sleep_until((self.overview_made + OVERVIEW_LIFE).into()).await;
        let page = must(self.time(name, http(MACHINE, port, &format!("GET {path}"), "")).await);
        self.overview_made = Instant::now();
        assert!(page.contains(expected), "{path} lacks {expected}");
    }
}
