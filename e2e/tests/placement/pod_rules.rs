//! Pod affinity, pod anti-affinity and topology spread.

use e2e::{Job, Manifest, Namespace, Node, Pod, Value, json};

use crate::wait_for_first_driver;

const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";

fn build_affinity(kind: &str, labels: Value) -> Value {
    let term = json!({"topologyKey": HOSTNAME_LABEL, "labelSelector": {"matchLabels": labels}});
    json!({kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})
}

/// Waits for `count` executors, and asserts that no executor pod before them was withdrawn.
#[track_caller]
fn wait_for_first_executors(job: &Job, count: u32) -> Vec<Pod> {
    let executors = job.executors(count as usize);
    assert!(executors.iter().all(|executor| executor.executor_id() < count), "{executors:?}");
    executors
}

#[test]
#[ignore = "needs a cluster"]
fn executors_with_affinity_to_the_driver_start_on_its_node() {
    let namespace = Namespace::new("affinity");
    let executor = json!({"affinity": build_affinity("podAffinity", json!({"team": "near"}))});
    let manifest = Manifest::steps("job", &["context", "wait=end"]).executors(2);
    let job = namespace.submit(manifest.with(json!({"driver": {"labels": {"team": "near"}}, "executor": executor})));
    let driver = wait_for_first_driver(&job);
    assert!(wait_for_first_executors(&job, 2).iter().all(|executor| executor.node == driver.node));
}

#[test]
#[ignore = "needs a cluster"]
fn anti_affinity_on_spark_app_name_gives_one_executor_per_node() {
    let namespace = Namespace::new("anti-affinity");
    let executor = json!({"affinity": build_affinity("podAntiAffinity", json!({"spark-app-name": "job", "spark-role": "executor"}))});
    let manifest = Manifest::steps("job", &["context", "wait=end"]).executors(3);
    let job = namespace.submit(manifest.with(json!({"executor": executor})));
    let executors = wait_for_first_executors(&job, 2);
    assert_ne!(executors[0].node, executors[1].node);
    job.says(&["waiting for executors", "pod anti-affinity for the executor"]);
    assert_eq!(job.pods("executor").len(), 2);
}

#[test]
#[ignore = "needs a cluster"]
fn foreign_pods_count_for_anti_affinity_and_topology_spread() {
    let namespace = Namespace::new("foreign-pods");
    let (node, other_node) = Node::two();
    let affinity = build_affinity("podAntiAffinity", json!({"team": "noisy"}));
    let foreign_spec = json!({"nodeSelector": node.selector(), "affinity": affinity});
    let foreign_pod = namespace.start_pod("foreign", &["sleep", "infinity"], foreign_spec);

    let manifest = Manifest::idle("noisy").executors(0).occupying(&node, 1);
    let noisy = namespace.submit(manifest.with(json!({"driver": {"labels": {"team": "noisy"}}})));
    noisy.says(&["no Worker satisfies pod anti-affinity for the driver"]);

    let constraint = json!({
        "topologyKey": HOSTNAME_LABEL,
        "maxSkew": 1,
        "minDomains": 2,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"plain": "foreign"}},
    });
    let driver =
        json!({"labels": {"plain": "foreign"}, "template": {"spec": {"topologySpreadConstraints": [constraint]}}});
    let spread_nodes = ["first", "second", "third"].map(|name| {
        wait_for_first_driver(&namespace.submit(Manifest::idle(name).executors(0).with(json!({"driver": driver})))).node
    });
    assert_eq!(spread_nodes[0], other_node.name);
    assert_ne!(spread_nodes[1], spread_nodes[2]);

    foreign_pod.delete();
    assert_eq!(wait_for_first_driver(&noisy).node, node.name);
}
