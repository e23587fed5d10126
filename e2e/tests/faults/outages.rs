//! Losing the operator, the API server or every Worker pod kills no job.

use std::time::{Duration, Instant};

use e2e::local::LocalCluster;
use e2e::{Fields, Job, Manifest, Namespace, Pod, operator, wait};

/// Longer than the watchdog's patience and the worker timeout.
const OUTAGE: Duration = Duration::from_secs(90);

#[test]
#[ignore = "needs a cluster"]
fn jobs_run_end_and_start_while_both_replicas_are_down() {
    let namespace = Namespace::new("no-operator");
    let ending = namespace.submit(Manifest::idle("ending"));
    let late = namespace.submit(Manifest::steps("late", &["wait=start", "context", "shuffle=1000"]));
    let steady = Steady::start(&namespace);
    let (ending_driver, late_driver) = (ending.at_gate("end"), late.at_gate("start"));

    let outage = operator::stop();
    let start = Instant::now();
    late_driver.open("start");
    ending_driver.open("end");
    ending_driver.wait_stopped();
    let applied = namespace.submit(Manifest::steps("applied", &[]));
    wait::until("the late driver to give up", || late_driver.log().contains("All masters are unresponsive"));
    wait::out(start, OUTAGE);
    let back = Instant::now();
    drop(outage);

    assert_eq!(ending.succeeds().number("attempts"), 1);
    wait::measured("outcome recorded after the operator is scaled up", back);
    assert_eq!(ending.driver(), ending_driver);

    // It is not supervised, so it runs again only if the failure is not held against it.
    late.relaunched_at_gate(&late_driver, "start").open("start");
    steady.assert_completes_undisturbed();
    applied.succeeds();
    late.succeeds();
    late.assert_result(1000);
}

#[test]
#[ignore = "needs a cluster"]
fn a_job_runs_on_while_the_api_server_is_down() {
    let cluster = LocalCluster::required();
    let namespace = Namespace::new("no-api");
    let steady = Steady::start(&namespace);

    let outage = cluster.stop_api_server();
    wait::out(Instant::now(), OUTAGE);
    let back = Instant::now();
    drop(outage);
    let applied = namespace.submit(Manifest::steps("applied", &[]));
    applied.driver();
    wait::measured("scheduling after the API server is started", back);
    applied.wait("a bound driver pod", |_| applied.pods("driver").iter().any(|pod| !pod.node.is_empty()));
    wait::measured("binding after the API server is started", back);
    applied.wait_state("RUNNING");
    wait::measured("a running driver after the API server is started", back);

    applied.succeeds();
    steady.assert_completes_undisturbed();
}

#[test]
#[ignore = "needs a cluster"]
fn a_job_runs_on_when_every_worker_pod_is_deleted() {
    let namespace = Namespace::new("no-workers");
    let steady = Steady::start(&namespace);

    let workers = operator::workers();
    let start = Instant::now();
    workers.iter().for_each(Pod::delete);
    workers.iter().for_each(Pod::wait_stopped);
    let applied = namespace.submit(Manifest::steps("applied", &[]));
    applied.driver();
    wait::measured("scheduling after every Worker pod is deleted", start);

    applied.succeeds();
    steady.assert_completes_undisturbed();
    // The builds of the new Workers would otherwise load the machine during the next test.
    operator::archives(1);
}

/// A supervised job in mid-shuffle, which should notice nothing.
struct Steady {
    job: Job,
    pods: [Pod; 2],
}

impl Steady {
    fn start(namespace: &Namespace) -> Self {
        let job = namespace.submit(Manifest::steps("steady", &["context", "held_shuffle=1000"]).supervised());
        Self { pods: [job.busy_executors(1).remove(0), job.driver()], job }
    }

    fn assert_completes_undisturbed(self) {
        self.pods.iter().for_each(Pod::assert_undisturbed);
        assert_eq!(self.job.pods("executor"), self.pods[..1]);
        self.job.release_shuffle(1000);
        assert_eq!(self.job.succeeds().number("attempts"), 1);
    }
}
