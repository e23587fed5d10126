//! Volumes that take time to provision, and that are available on some nodes only.

use e2e::local::LocalCluster;
use e2e::{Fields, Manifest, Namespace, Node, Value, json, wait};

use crate::{apply_cluster_object, wait_for_first_driver};

fn build_on_demand_properties(role: &str, storage_class: &str) -> Value {
    let prefix = format!("spark.kubernetes.{role}.volumes.persistentVolumeClaim.data");
    let settings = [
        ("options.claimName", "OnDemand"),
        ("options.storageClass", storage_class),
        ("options.sizeLimit", "1Gi"),
        ("mount.path", "/data"),
    ];
    json!({"sparkConf": Value::from_iter(settings.map(|(name, value)| (format!("{prefix}.{name}"), value)))})
}

#[test]
#[ignore = "needs a cluster"]
fn on_demand_volumes_are_bound_for_the_first_pod() {
    LocalCluster::required();
    let namespace = Namespace::new("on-demand");
    let manifest = Manifest::steps("job", &["context", "wait=end"])
        .with(build_on_demand_properties("driver", "immediate"))
        .with(build_on_demand_properties("executor", "wait-for-first-consumer"));
    let job = namespace.submit(manifest);
    let driver = wait_for_first_driver(&job);
    let executor = job.executors(1).remove(0);
    assert_eq!(executor.executor_id(), 0);
    for pod in [driver, executor] {
        pod.exec(&["touch", "/data/file"]).unwrap();
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_goes_where_its_volume_or_its_storage_class_allows() {
    LocalCluster::required();
    let namespace = Namespace::new("volume-zones");
    let (node, _) = Node::two();
    let topology = json!({"matchLabelExpressions": [{"key": "kubernetes.io/hostname", "values": [node.name]}]});
    let class = json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": namespace.name},
        "provisioner": "sparkstandalone.io/local",
        "allowedTopologies": [topology],
    });
    let _class = apply_cluster_object(&namespace, &class);
    let requests = json!({"requests": {"storage": "1Gi"}});
    let claim = json!({"storageClassName": namespace.name, "accessModes": ["ReadWriteOnce"], "resources": requests});
    namespace.apply(
        &json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": claim}),
    );
    wait::until("the claim to be bound", || namespace.get("pvc/data").text("status.phase") == "Bound");

    let cordon = node.cordon();
    let manifests = [
        Manifest::idle("bound").mounting("data", json!({"persistentVolumeClaim": {"claimName": "data"}})),
        Manifest::idle("on-demand").with(build_on_demand_properties("driver", &namespace.name)),
    ];
    let jobs = manifests.map(|manifest| namespace.submit(manifest.executors(0)));
    for job in &jobs {
        job.says(&["that the job's volumes require"]);
    }
    drop(cordon);
    for job in &jobs {
        assert_eq!(wait_for_first_driver(job).node, node.name);
    }
}
