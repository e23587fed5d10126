//! Jobs that the release starts and the working tree must complete.

use std::time::{Duration, UNIX_EPOCH};

use e2e::command::kubectl;
use e2e::local::{LocalCluster, SharedFolder};
use e2e::{Client, Fields, Job, Manifest, Namespace, Node, Pod, Session, Undo, json, programs, wait};

const ROW_COUNT: u64 = 1000;
const SHUFFLE: &str = "shuffle=1000";
/// No node has this label until the queued job is to run.
const NODE_LABEL: &str = "e2e-upgrade";
const PASSWORD: &str = "property-51c0de";
const VARIABLE: &str = "variable-93af27";

pub struct Workload<'a> {
    namespace: &'a Namespace,
    /// In the middle of a shuffle.
    running: Job,
    /// Has a SparkContext with one executor.
    supervised: Job,
    /// Supervised, and writes heartbeats to the shared directory.
    fenced: Job,
    /// Supervised, from `spark-submit --deploy-mode cluster`, with a `-submission` Secret.
    submitted: Job,
    queued: Job,
    suspended: Job,
    /// The schedule's first run. Its driver creates its SparkContext only after the upgrade.
    scheduled: Job,
    client_job: Job,
    client: Client,
    client_driver: Session,
}

impl<'a> Workload<'a> {
    pub fn start_jobs(namespace: &'a Namespace, shared_directory: &SharedFolder) -> Self {
        namespace.add_jar();
        let base_url = namespace.serve_programs();
        let client = Client::named("client").start(namespace);
        let submitter = client.run(&format!(
            "SPARK_E2E_TEXT={VARIABLE} spark-submit --deploy-mode cluster --supervise --name submitted --class Report \
                --conf spark.e2e.password={PASSWORD} {base_url}/shuffle.jar wait"
        ));
        let finished = namespace.submit(Manifest::steps("finished", &[SHUFFLE]));
        let fenced = namespace.submit(shared_directory.beating_job("fenced", &["wait=end", SHUFFLE]));
        let queued = Manifest::steps("queued", &[SHUFFLE]).with(json!({"nodeSelector": {NODE_LABEL: "true"}}));
        let queued = namespace.submit(queued);
        let suspended = namespace.submit(Manifest::steps("suspended", &[SHUFFLE]).with(json!({"suspend": true})));
        create_schedule(namespace, Manifest::steps("run", &["wait=end", SHUFFLE]));
        submitter.succeeds();
        assert_completes(&finished, 1);

        let client_driver =
            client.run(&format!("spark-submit --name notebook /jobs/steps.py context wait=end {SHUFFLE}"));
        let running = namespace.submit(Manifest::steps("running", &["context", &format!("held_{SHUFFLE}")]));
        let supervised =
            namespace.submit(Manifest::steps("supervised", &["context", "wait=end", SHUFFLE]).supervised());
        running.busy_executors(1);
        client_driver.prints("WAITING end");
        let [submitted, scheduled, client_job] =
            ["submitted", "scheduled", "notebook"].map(|name| namespace.application(name));
        for job in [&supervised, &fenced, &submitted, &scheduled] {
            job.at_gate("end");
        }
        for job in [&supervised, &client_job] {
            job.executors(1);
            job.wait_state("RUNNING");
        }
        queued.wait_state("SUBMITTED");
        suspended.wait("the suspension", |status| status.at("record.suspended") == true);
        Self {
            namespace,
            running,
            supervised,
            fenced,
            submitted,
            queued,
            suspended,
            scheduled,
            client_job,
            client,
            client_driver,
        }
    }

    /// The term of the leader that last wrote the running job's record.
    pub fn get_leader_term(&self) -> i64 {
        self.running.status().number("record.writer")
    }

    pub fn wait_for_new_term(&self, previous_term: i64) {
        self.running.wait("a record from the new leader", |status| status.number("record.writer") != previous_term);
    }

    /// Each result comes from executors that the new version started from the release's Secret.
    pub fn complete_running_jobs(&self) {
        for job in [&self.running, &self.client_job] {
            let executors = job.executors(1);
            executors[0].delete();
            job.new_executor(&executors);
            executors[0].wait_stopped();
        }
        let old_executors = self.supervised.executors(1);
        self.supervised.edit(json!({"executor": {"instances": 2}}));
        let new_executor = self.supervised.new_executor(&old_executors);
        let registration = format!("with ID {}", new_executor.executor_id());
        let driver = self.supervised.driver();
        self.supervised.wait("the new executor to register", |_| driver.log().contains(&registration));
        old_executors[0].assert_undisturbed();

        driver.open("end");
        self.client.pod.open("end");
        self.running.release_shuffle(ROW_COUNT);
        assert_completes(&self.running, 1);
        assert_completes(&self.supervised, 1);
        assert_eq!(self.client_driver.prints("RESULT "), programs::shuffle_result(ROW_COUNT));
        self.client_driver.succeeds();
        self.client_job.succeeds();
        self.relaunch_submitted_driver();
    }

    fn relaunch_submitted_driver(&self) {
        let old_driver = self.submitted.driver();
        old_driver.delete();
        let driver = self.submitted.relaunched_at_gate(&old_driver, "end");
        assert!(driver.printed("PROPERTY").contains(&format!("spark.e2e.password={PASSWORD}")), "{}", driver.log());
        assert!(driver.printed("ENV").contains(&format!("SPARK_E2E_TEXT={VARIABLE}")), "{}", driver.log());
        driver.end_report();
        assert_eq!(self.submitted.succeeds().number("attempts"), 2);
    }

    pub fn complete_waiting_jobs(&self) {
        kubectl(&["label", "nodes", "--all", "--overwrite", &format!("{NODE_LABEL}=true")]);
        let _label = Undo::new(|| drop(kubectl(&["label", "nodes", "--all", &format!("{NODE_LABEL}-")])));
        self.suspended.edit(json!({"suspend": false}));
        self.scheduled.driver().open("end");
        for job in [&self.queued, &self.suspended, &self.scheduled] {
            assert_completes(job, 1);
        }
        let next_run = wait::some("the schedule's next run", || {
            let name = self.namespace.get("sscron/scheduled").text("status.lastRunName").to_owned();
            (name != self.scheduled.name).then(|| self.namespace.job(&Manifest::idle(&name)))
        });
        next_run.at_gate("end");
        self.namespace.kubectl(&["delete", "sscron/scheduled", "--wait=false"]);
    }

    /// Supersedes a driver of the release, and returns its pod once its JVM has stopped. Its kubelet is stopped
    /// meanwhile, so only its watchdog can do that.
    pub fn fence_driver(&self, cluster: &LocalCluster, shared_directory: &SharedFolder) -> Pod {
        let driver = self.fenced.driver();
        let get_heartbeat_age = || {
            let last_heartbeat = Duration::from_secs_f64(shared_directory.heartbeats(&self.fenced.name).0[0].last);
            (UNIX_EPOCH + last_heartbeat).elapsed().unwrap_or_default()
        };
        let _kubelet_outage = cluster.stop_kubelet(&Node { name: driver.node.clone() });
        wait::until("a heartbeat from the old driver", || get_heartbeat_age() < Duration::from_secs(1));
        self.namespace.kubectl(&["delete", "pod", &driver.name, "--force", "--grace-period=0"]);
        wait::until("the old driver's heartbeats to stop", || get_heartbeat_age() > Duration::from_secs(5));
        driver
    }

    pub fn complete_fenced_job(&self, old_driver: &Pod, shared_directory: &SharedFolder) {
        let driver = self.fenced.relaunched_at_gate(old_driver, "end");
        driver.open("end");
        assert_completes(&self.fenced, 2);
        let heartbeats = shared_directory.heartbeats(&self.fenced.name);
        heartbeats.assert_one_at_a_time();
        assert!(heartbeats.0.iter().map(|attempt| &attempt.pod).eq([&old_driver.name, &driver.name]), "{heartbeats:?}");
    }
}

/// While a run is unfinished, `Forbid` lets no other start, so a second run would be a duplicate.
fn create_schedule(namespace: &Namespace, Manifest(job): Manifest) {
    namespace.apply(&json!({
        "apiVersion": job["apiVersion"],
        "kind": "ScheduledSparkApplication",
        "metadata": {"name": "scheduled"},
        "spec": {"schedule": "@every 5s", "concurrencyPolicy": "Forbid", "template": job["spec"]},
    }));
}

#[track_caller]
fn assert_completes(job: &Job, expected_attempts: i64) {
    assert_eq!(job.succeeds().number("attempts"), expected_attempts, "{job:?}");
    job.assert_result(ROW_COUNT);
}
