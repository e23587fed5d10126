//! Where pods go, and what a job says while it waits.

use e2e::{Fields, Job, Manifest, Namespace, Node, chart, json, operator, wait};

#[test]
#[ignore = "needs a cluster"]
fn executors_spread_until_an_upgrade_consolidates_them() {
    let namespace = Namespace::new("placement");
    let (node, _) = Node::two();
    let submit = |name| {
        let manifest = Manifest::steps(name, &["context", "wait=work", "shuffle=1000"]);
        namespace.submit(manifest.executors(2).occupying(&node, 6))
    };

    let first = submit("first");
    let driver = first.at_gate("work");
    let spread = first.executors(2);
    assert_ne!(spread[0].node, spread[1].node);
    let second = submit("second");
    second.queues();

    let old_leader = operator::leader();
    let _values = chart::upgrade(json!({"scheduling": {"spreadOutApps": false}}));
    assert_ne!(operator::leader(), old_leader);
    let replicas = operator::replicas();
    assert_ne!(replicas[0].node, replicas[1].node, "the rollout left both replicas on one node");
    second.queues();
    driver.assert_undisturbed();
    assert_eq!(first.running_executors(), spread);

    driver.open("work");
    assert_eq!(first.succeeds().number("attempts"), 1);
    first.assert_result(1000);

    let consolidated = second.executors(2);
    assert_eq!(consolidated[0].node, consolidated[1].node);
    second.at_gate("work").open("work");
    second.succeeds();
    second.assert_result(1000);
}

#[test]
#[ignore = "needs a cluster"]
fn a_cordoned_node_takes_no_new_work() {
    let namespace = Namespace::new("cordon");
    let (_, other) = Node::two();
    let submit = |name| namespace.submit(Manifest::idle(name).occupying(&other, 1));
    let running = submit("running");
    let driver = running.at_gate("end");

    let cordon = other.cordon();
    let after_cordon = submit("after-cordon");
    assert_held_back(&after_cordon);
    drop(cordon);
    assert_eq!(after_cordon.at_gate("end").node, other.name);

    driver.assert_undisturbed();
    assert_eq!(running.finish().number("attempts"), 1);
}

#[test]
#[ignore = "needs a cluster"]
fn a_driver_waits_for_quota_for_its_first_executor_too() {
    let namespace = Namespace::new("quota");
    let set_quota = |memory: &str| {
        let spec = json!({"hard": {"requests.memory": memory}});
        namespace.apply(&json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": spec}));
    };
    // Each pod books 896Mi, so the driver alone would fit.
    set_quota("1Gi");
    wait::until("the quota to take effect", || !namespace.get("quota/q").at("status.used").is_null());

    let job = namespace.submit(Manifest::steps("job", &[]));
    job.says(&["quota"]);
    assert_held_back(&job);
    set_quota("2Gi");
    job.succeeds();
}

#[test]
#[ignore = "needs a cluster"]
fn deleting_a_running_job_frees_its_room() {
    let namespace = Namespace::new("delete");
    let (node, _) = Node::two();
    let first = namespace.submit(Manifest::idle("first").occupying(&node, 8).supervised());
    first.at_gate("end");
    let second = namespace.submit(Manifest::idle("second").occupying(&node, 8));
    second.queues();

    first.delete();
    second.at_gate("end");
    second.delete();
    namespace.wait_empty();
}

fn assert_held_back(job: &Job) {
    job.wait("a reason for waiting", |status| !status.text("message").is_empty());
    wait::stays("the job has no pod", || job.pods("driver").is_empty());
    assert_eq!(job.state(), "SUBMITTED");
}
