//! Secrets that are deleted or never stored, and executor pods that are refused.

use e2e::{Fields, Job, Manifest, Namespace, json, operator, wait};

fn get_secret_reference(job: &Job) -> String {
    format!("secret/{}-{:.8}", job.name, job.object().text("metadata.uid"))
}

#[test]
#[ignore = "needs a cluster"]
fn a_running_job_outlasts_a_refused_executor_and_a_deleted_secret() {
    let namespace = Namespace::enforcing("refused", "baseline");
    let set_level = |level: &str| {
        let label = format!("pod-security.kubernetes.io/enforce={level}");
        namespace.kubectl(&["label", "--overwrite", "namespace", &namespace.name, &label]);
    };
    let unrestricted = json!({"executor": {"securityContext": {"allowPrivilegeEscalation": true}}});
    let manifest = Manifest::steps("job", &["context", "wait=start", "shuffle=1000", "wait=end"]);
    let job = namespace.submit(manifest.supervised().executors(2).with(unrestricted));
    let (driver, executors) = (job.at_gate("start"), job.executors(2));

    set_level("restricted");
    executors[1].delete();
    job.says(&["refused", "PodSecurity"]);
    executors[0].assert_undisturbed();

    let secret = get_secret_reference(&job);
    let data = namespace.get(&secret)["data"].clone();
    namespace.kubectl(&["delete", &secret]);
    set_level("baseline");
    job.new_executor(&executors);
    assert_eq!(namespace.get(&secret)["data"], data);

    executors[0].delete();
    driver.open("start");
    assert_eq!(job.finish().number("attempts"), 1);
    job.assert_result(1000);
}

#[test]
#[ignore = "needs a cluster"]
fn a_secret_that_is_lost_with_the_leader_costs_only_an_attempt() {
    let namespace = Namespace::new("unreadable");
    let job = namespace.submit(Manifest::steps("job", &["shuffle=1000", "wait=end"]).supervised());
    let (driver, executor) = (job.at_gate("end"), job.executors(1).remove(0));
    let secret = get_secret_reference(&job);
    let outage = operator::stop();
    namespace.kubectl(&["delete", &secret]);
    drop(outage);

    job.says(&["Secret", "cannot be read"]);
    namespace.submit(Manifest::idle("other")).finish();
    driver.assert_undisturbed();
    executor.delete();
    job.relaunched_at_gate(&driver, "end");
    assert_eq!(job.finish().number("attempts"), 2);
    job.assert_result(1000);
}

#[test]
#[ignore = "needs a cluster"]
fn an_interrupted_submission_gets_no_pod_and_fails_with_that_cause() {
    let namespace = Namespace::new("interrupted");
    // What a replica leaves when it dies between its two writes.
    let mount = json!({"name": "job-submission", "path": "/var/run/spark-submission"});
    let job = namespace.submit(Manifest::idle("job").with(json!({"driver": {"secrets": [mount]}})));
    job.says(&["job-submission", "not been stored yet"]);
    wait::until("the job to fail", || {
        assert_eq!(job.pods("driver"), []);
        job.state() == "FAILED"
    });
    assert!(job.fails("Invalid").text("message").contains("the submission was interrupted"));
}
