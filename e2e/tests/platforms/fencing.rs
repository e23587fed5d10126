//! Only a driver's own pod can report that its JVM has exited.

use e2e::command::{kubectl, kubectl_command, must, run};
use e2e::local::LocalCluster;
use e2e::{Fields, Manifest, Namespace, Node, Pod, operator, wait};

/// Polls as the driver's watchdog does, which keeps its timeout from permitting a relaunch, and then reports a stop.
fn report_stopped(replica: &Pod, driver: &Pod, query: &str) {
    let labels = driver.object.at("metadata.labels");
    let [job_uid, serial] =
        ["job-uid", "attempt"].map(|key| labels[format!("sparkstandalone.io/{key}")].as_str().expect(key));
    let proxy = format!("/api/v1/namespaces/{}/pods/{}:6066/proxy", replica.namespace, replica.name);
    let (namespace, pod_uid) = (&driver.namespace, driver.object.text("metadata.uid"));
    let attempt = format!("{proxy}/v1/attempts/{namespace}/{job_uid}/{serial}/{pod_uid}");
    kubectl(&["get", "--raw", &attempt]);
    must(run(&mut kubectl_command(&["create", "--raw", &format!("{attempt}/stopped{query}"), "-f", "-"]), ""));
}

/// The pod is force-deleted while its kubelet is stopped and its launcher is paused, so neither reports anything.
#[test]
#[ignore = "needs a cluster"]
fn a_stop_report_permits_a_relaunch_only_with_the_pods_token() {
    let cluster = LocalCluster::required();
    let namespace = Namespace::new("stop-token");
    let job = namespace.submit(Manifest::idle("fenced").supervised());
    let driver = job.at_gate("end");
    let token = must(driver.exec(&["cat", "/var/run/spark-standalone/stop-token"]));
    let leader = operator::leader();
    let standby = operator::replicas().into_iter().find(|replica| *replica != leader).expect("a standby");
    // It cannot be resumed by name once its pod is deleted. The restarted kubelet kills it.
    std::mem::forget(cluster.pause(&driver));
    let node = Node::all().into_iter().find(|node| node.name == driver.node).expect("the driver's node");
    let _stopped_kubelet = cluster.stop_kubelet(&node);
    namespace.kubectl(&["delete", "pod", &driver.name, "--force"]);
    job.wait("the attempt to end", |status| !status.at("record.attempt.ending").is_null());

    for query in ["", &format!("?token={}", "0".repeat(token.len()))] {
        report_stopped(&leader, &driver, query);
        wait::stays("no second driver pod", || job.pods("driver").is_empty());
    }
    wait::until("a second driver pod", || {
        report_stopped(&standby, &driver, &format!("?token={token}"));
        !job.pods("driver").is_empty()
    });
}
