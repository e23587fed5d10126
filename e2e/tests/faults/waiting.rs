//! No deadlock, no starvation, and no wait without an end.

use std::time::{Duration, Instant};

use e2e::command::{get, kubectl};
use e2e::{Fields, Manifest, Namespace, Node, Pod, chart, json, operator, wait};

#[test]
#[ignore = "needs a cluster"]
fn ten_jobs_whose_drivers_would_fill_the_pool_all_complete() {
    let namespace = Namespace::new("deadlock");
    namespace.add_jar();
    let start = Instant::now();
    let submit = |number| Manifest::jar(&format!("job-{number}"), &["1000"]).with(json!({"driver": {"cores": 2}}));
    let jobs: Vec<_> = (0..10).map(|number| namespace.submit(submit(number))).collect();

    // A dozen JVMs start at once, so even the first result can outlast the usual patience.
    wait::within(Duration::from_secs(600), "the first job to end", || {
        std::thread::sleep(Duration::from_secs(2));
        matches!(jobs[0].state().as_str(), "COMPLETED" | "FAILED").then_some(())
    });
    for job in &jobs {
        assert_eq!(job.succeeds().number("attempts"), 1);
        job.assert_result(1000);
    }
    wait::measured("ten jobs whose drivers would fill the pool", start);
}

#[test]
#[ignore = "needs a cluster"]
fn a_stream_of_small_jobs_does_not_starve_a_big_one() {
    let _values = chart::upgrade(json!({"scheduling": {"overtakeSeconds": 10}}));
    let namespace = Namespace::new("starvation");
    let (node, other) = Node::two();
    let mut small_jobs = (0..).map(|number| Manifest::idle(&format!("small-{number}")).occupying(&node, 3));
    let mut next_small = || namespace.submit(small_jobs.next().expect("an endless stream"));
    let mut running = next_small();
    running.at_gate("end");
    let start = Instant::now();
    let big = namespace.submit(Manifest::idle("big").occupying(&node, 8));
    big.queues();

    // Each small job starts before the last one ends, so the node never empties by itself.
    let mut passed = 0;
    let held = wait::some("a small job to be held back", || {
        let small = next_small();
        let status = small.wait("a start or a reservation", |status| {
            status.text("applicationState.state") == "RUNNING" || status.text("message").contains("reserved")
        });
        if status.text("applicationState.state") != "RUNNING" {
            return Some(small);
        }
        std::mem::replace(&mut running, small).finish();
        passed += 1;
        None
    });
    assert!(passed > 0, "no small job used the idle room");

    // Only the Worker that the big job needs is reserved.
    namespace.submit(Manifest::steps("elsewhere", &[]).occupying(&other, 3)).succeeds();
    running.finish();
    big.driver();
    wait::measured("wait of a big job with overtakeSeconds 10", start);
    assert_eq!(held.pods("driver"), []);
    big.finish();
    held.finish();
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_never_starts_fails_at_the_deadline() {
    let _values = chart::upgrade(json!({"scheduling": {"startDeadlineSeconds": 10}}));
    let namespace = Namespace::new("deadline");
    let start = Instant::now();
    let job = namespace.submit(Manifest::idle("job").mounting("absent", json!({"configMap": {"name": "absent"}})));
    let driver = job.driver();

    job.fails("StartFailed");
    wait::measured("failure with startDeadlineSeconds 10", start);
    assert!(start.elapsed() >= Duration::from_secs(9), "the pod was not given its time");
    // Otherwise the failed job would run as soon as its ConfigMap appeared.
    driver.wait_stopped();
}

#[test]
#[ignore = "needs a cluster"]
fn a_placement_miss_moves_the_pod_and_counts_no_failure() {
    let namespace = Namespace::enforcing("miss", "privileged");
    let (node, _) = Node::two();
    // Host ports are left to kube-scheduler.
    let ports = json!([{"containerPort": 8123, "hostPort": 8123}]);
    let container =
        json!({"name": "main", "image": e2e::spark_image(), "command": ["sleep", "infinity"], "ports": ports});
    namespace.start_pod("obstacle", &[], json!({"nodeSelector": node.selector(), "containers": [container]}));

    let cordons = node.cordon_others();
    let job = namespace.submit(Manifest::idle("job").with(json!({"driver": {"ports": ports}})));
    job.says(&["free ports"]);
    let start = Instant::now();
    drop(cordons);
    job.wait_state("RUNNING");
    wait::measured("start after a placement miss", start);

    assert_ne!(job.at_gate("end").node, node.name);
    assert_eq!(job.finish().number("attempts"), 1);
}

#[test]
#[ignore = "needs a cluster"]
fn deleting_a_namespace_under_a_running_job_frees_its_room() {
    let (doomed, neighbour) = (Namespace::new("doomed"), Namespace::new("neighbour"));
    let (node, _) = Node::two();
    let replicas = operator::replicas();
    let job = doomed.submit(Manifest::steps("job", &["context", "wait=end"]).supervised().occupying(&node, 8));
    job.executors(1);
    let queued = neighbour.submit(Manifest::idle("queued").occupying(&node, 8));
    queued.queues();

    let start = Instant::now();
    kubectl(&["delete", "namespace", &doomed.name, "--wait=false"]);
    queued.driver();
    wait::measured("room freed after a namespace is deleted", start);
    queued.finish();
    wait::until("the namespace to go", || get(&["namespace", &doomed.name]).is_null());
    replicas.iter().for_each(Pod::assert_undisturbed);
}
