//! How drivers end, and which of them come back.

use e2e::{Fields, Manifest, Namespace, Pod, json, wait};

/// The reason that status gives for an ending, and how to bring it about.
type Ending = (&'static str, fn(&Pod));

const ENDINGS: [Ending; 3] =
    [("DriverFailed", |driver| driver.exit_at("end", 3)), ("PodDeleted", Pod::delete), ("Evicted", Pod::evict)];

#[test]
#[ignore = "needs a cluster"]
fn a_supervised_driver_is_relaunched_until_it_succeeds() {
    let namespace = Namespace::new("relaunch");
    let job = namespace.submit(Manifest::idle("job").supervised());
    let mut driver = job.at_gate("end");
    let driver_id = job.status()["driverId"].clone();

    for (number, (reason, end)) in (1..).zip(ENDINGS) {
        end(&driver);
        let next = job.relaunched_at_gate(&driver, "end");
        assert!(driver.refresh().is_none_or(|old| old.has_ended()), "{driver:?} still runs beside {next:?}");
        let status = job.status();
        let ended = status.items("lastAttempts").iter().find(|attempt| attempt["number"] == number);
        let ended = ended.unwrap_or_else(|| panic!("attempt {number} is not recorded: {status:#}"));
        assert_eq!((ended.text("reason"), ended.text("node")), (reason, driver.node.as_str()));
        driver = next;
    }

    for status in [job.finish(), job.companion().succeeds()] {
        assert_eq!(status.number("attempts"), 4);
        assert_eq!(status["driverId"], driver_id);
    }
}

#[test]
#[ignore = "needs a cluster"]
fn an_unsupervised_driver_fails_with_the_cause() {
    let namespace = Namespace::new("fail");
    let jobs = ENDINGS.map(|(reason, _)| namespace.submit(Manifest::idle(&reason.to_lowercase())));

    for (job, (reason, end)) in jobs.iter().zip(ENDINGS) {
        end(&job.at_gate("end"));
        let status = job.fails(reason);
        assert_eq!(status.number("attempts"), 1);
        assert_ne!(status.text("applicationState.errorMessage"), "");
        assert!(status.has_condition("conditions", "Stalled"), "{status:#}");
        job.companion().fails(reason);
    }
    assert_eq!(jobs[0].status()["lastAttempts"][0]["exitCode"], 3);
    assert_eq!(jobs[0].driver().phase(), "Failed", "the pod is kept for its log");
}

#[test]
#[ignore = "needs a cluster"]
fn a_killed_job_never_comes_back() {
    let namespace = Namespace::new("kill");
    let running = namespace.submit(Manifest::idle("running").supervised());
    let queued = namespace.submit(Manifest::idle("queued").with(json!({"driver": {"cores": 1000}})));
    let driver = running.at_gate("end");
    queued.says(&["no Worker"]);

    for job in [&running, &queued] {
        job.kill();
        job.fails("Killed");
    }
    running.companion().wait_state("KILLED");
    driver.wait_stopped();
    wait::stays("no attempt follows", || running.pods("driver").iter().all(|pod| *pod == driver));
    assert_eq!(running.fails("Killed").number("attempts"), 1);
}

#[test]
#[ignore = "needs a cluster"]
fn a_hand_applied_driver_owns_the_application_it_registers() {
    let namespace = Namespace::new("bare");
    let driver = namespace.submit(Manifest::steps("bare", &["context", "shuffle=1000", "wait=end"]).bare_driver());
    let pod = driver.at_gate("end");
    driver.assert_result(1000);

    let application = driver.companion();
    assert_eq!(pod.printed("CONTEXT"), [application.wait_state("RUNNING").text("sparkApplicationId")]);
    let owner = application.object()["metadata"]["ownerReferences"][0]["uid"].clone();
    assert_eq!(&owner, driver.object().at("metadata.uid"));

    driver.finish();
    application.succeeds();
    driver.delete();
    namespace.wait_empty();
}

#[test]
#[ignore = "needs a cluster"]
fn an_unknown_spark_build_is_named_in_the_status_and_the_log() {
    let namespace = Namespace::new("foreign");
    namespace.add_jar();
    let foreign = json!({"sparkConf": {"spark.driver.extraClassPath": "/jobs/shuffle.jar"}});
    let status = namespace.submit(Manifest::jar("job", &["10"]).with(foreign)).fails("Invalid");

    let cause = "RpcEndpointVerifier$CheckExistence has the unknown serialVersionUID 42";
    assert!(status.text("message").contains(cause), "{status:#}");
    assert!(e2e::operator::leader().log().contains(cause));
}
