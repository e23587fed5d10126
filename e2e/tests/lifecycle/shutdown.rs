//! Stopping a job. Its driver may drain with its executors.

use e2e::{Job, Manifest, Namespace, json, programs, wait};

type StopRequest = (&'static str, fn(&Namespace, &Job));

const STOP_REQUESTS: [StopRequest; 5] = [
    ("edit", |_, job| job.edit(json!({"arguments": ["wait=end"], "driver": {"lifecycle": null}}))),
    ("kill", |_, job| job.kill()),
    ("suspend", |_, job| job.edit(json!({"suspend": true}))),
    ("delete", |_, job| job.delete()),
    ("foreground", |namespace, job| {
        namespace.kubectl(&["delete", "ssapp", &job.name, "--cascade=foreground", "--wait=false"]);
    }),
];

#[test]
#[ignore = "needs a cluster"]
fn executors_work_until_the_drivers_pre_stop_hook_has_ended() {
    let namespace = Namespace::new("drain");
    let hook = ["sh", "-c", "touch /gates/draining; until [ -e /gates/drained ]; do sleep 0.5; done"];
    let driver = json!({"terminationGracePeriodSeconds": 120, "lifecycle": {"preStop": {"exec": {"command": hook}}}});
    for (index, (name, request_stop)) in STOP_REQUESTS.into_iter().enumerate() {
        let manifest = Manifest::steps(name, &["context", "wait=stop", "shuffle=1000", "wait=end"]);
        // The watchdog must let a supervised driver drain too.
        let job = namespace.submit(manifest.with(json!({"driver": driver, "supervise": index % 2 == 1})));
        let (driver, executor) = (job.at_gate("stop"), job.executors(1).remove(0));

        request_stop(&namespace, &job);
        wait::until("the preStop hook to start", || driver.exec(&["test", "-e", "/gates/draining"]).is_ok());
        wait::stays("the executor runs", || executor.refresh().is_some_and(|pod| !pod.has_ended()));
        driver.open("stop");
        let result = wait::some(&format!("a result after {name}"), || driver.printed("RESULT").pop());
        assert_eq!(result, programs::shuffle_result(1000));
        assert_eq!(job.pods("executor"), std::slice::from_ref(&executor), "{name}");

        driver.open("drained");
        driver.wait_stopped();
        wait::until("the executor's pod to be deleted", || executor.refresh().is_none());
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_kill_on_the_companion_counts_after_a_kill_and_a_rerun() {
    let namespace = Namespace::new("kills");
    let job = namespace.submit(Manifest::idle("job"));
    let mut driver = job.at_gate("end");
    for (run_id, object) in [("second", job.clone()), ("third", job.companion())] {
        object.kill();
        job.fails("Killed");
        job.edit(json!({"runId": run_id}));
        wait::until("the next run", || job.state() != "FAILED");
        driver = job.relaunched_at_gate(&driver, "end");
    }
    job.annotate("sparkstandalone.io/kill-");
    wait::stays("the companion's old value kills nothing", || job.state() == "RUNNING");
}
