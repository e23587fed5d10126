//! Where the chart's pods run. Nodes here are simulated: they are Node objects with no kubelet.

use e2e::command::{kubectl, kubectl_command, must, run};
use e2e::operator::{self, NAMESPACE};
use e2e::{Fields, Pod, Undo, Value, chart, json, wait};

fn render_objects(values: &Value) -> Vec<Value> {
    let text = must(chart::render(values));
    text.split("\n---\n").map(|document| serde_yaml::from_str(document).expect("YAML")).collect()
}

/// The pods of the Master, the Workers and `helm test`.
fn render_pods(values: &Value) -> [Value; 3] {
    let objects = render_objects(values);
    [("Deployment", "master"), ("DaemonSet", "worker"), ("Pod", "helm-test")].map(|(kind, name)| {
        let is_match = |object: &&Value| object["kind"] == kind && object.text("metadata.name").ends_with(name);
        let object = objects.iter().find(is_match).expect(name);
        object.pointer("/spec/template").unwrap_or(object).clone()
    })
}

fn get_node_terms(pod: &Value) -> &Value {
    pod.at("spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms")
}

#[test]
#[ignore = "needs a cluster"]
fn each_pod_selects_the_platforms_of_its_images_unless_the_values_say_otherwise() {
    let [operator, spark] = [json!(["amd64"]), json!(["amd64", "arm64"])]
        .map(|values| json!({"key": "kubernetes.io/arch", "operator": "In", "values": values}));
    let expected = [json!([operator]), json!([spark, operator]), json!([spark, operator])];
    for (pod, requirements) in render_pods(&json!({})).iter().zip(expected) {
        assert_eq!(pod.at("spec.nodeSelector"), &json!({"kubernetes.io/os": "linux"}));
        assert_eq!(get_node_terms(pod), &json!([{"matchExpressions": requirements}]));
    }

    let pool = json!({"key": "pool", "operator": "Exists"});
    let name = json!([{"key": "metadata.name", "operator": "In", "values": ["a"]}]);
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [pool]}, {"matchFields": name}]});
    let [master, worker, ..] = render_pods(&json!({
        "image": {"architectures": []},
        "nodeSelector": {"kubernetes.io/os": "other"},
        "worker": {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}},
    }));
    assert_eq!(master.at("spec.nodeSelector"), &json!({"kubernetes.io/os": "other"}));
    assert!(get_node_terms(&master).is_null());
    let expected = json!([{"matchExpressions": [pool, spark]}, {"matchExpressions": [spark], "matchFields": name}]);
    assert_eq!(get_node_terms(&worker), &expected);
}

#[test]
#[ignore = "needs a cluster"]
fn no_pod_gets_a_sidecar_and_callers_sidecars_pass_tcp_through() {
    for pod in render_pods(&json!({})) {
        assert_eq!(pod.at("metadata.labels")["sidecar.istio.io/inject"], "false", "{}", pod["metadata"]);
    }
    let service = render_objects(&json!({})).into_iter().find(|object| object["kind"] == "Service").expect("a Service");
    assert_eq!(service.items("spec.ports").iter().map(|port| port.text("appProtocol")).collect::<Vec<_>>(), ["tcp"; 2]);
}

#[test]
#[ignore = "needs a cluster"]
fn helm_refuses_a_kubernetes_that_lacks_the_charts_fields() {
    let render_for = |version: &str| {
        let chart = e2e::project_file("charts/spark-standalone-operator");
        run(std::process::Command::new("helm").args(["template", "--kube-version", version]).arg(chart), "")
    };
    assert!(render_for("v1.30.9").expect_err("a refusal").contains("kubeVersion"));
    must(render_for("v1.31.2-eks-7f9249a"));
}

/// The name, without its prefix, of the simulated node that a DaemonSet's pod was created for.
fn get_simulated_node(pod: &Pod) -> Option<String> {
    let node = get_node_terms(&pod.object)[0]["matchFields"][0]["values"][0].as_str()?;
    Some(node.strip_prefix("simulated-")?.to_owned())
}

#[test]
#[ignore = "needs a cluster"]
fn a_worker_goes_to_a_tainted_gpu_node_and_not_to_a_platform_without_spark_images() {
    const LABEL: &str = "simulated-platform";
    let list_nodes_with_worker =
        || -> Vec<String> { operator::workers().iter().filter_map(get_simulated_node).collect() };
    let _nodes = Undo::new(|| {
        kubectl(&["delete", "nodes", "--selector", LABEL]);
        // Nothing else deletes a DaemonSet's unbound pod once its node is gone.
        wait::until("the DaemonSet to drop the simulated nodes", || {
            let pods = operator::workers();
            let orphans: Vec<_> = pods.iter().filter(|pod| get_simulated_node(pod).is_some()).collect();
            for pod in &orphans {
                kubectl(&["-n", NAMESPACE, "delete", "pod", &pod.name, "--force", "--ignore-not-found"]);
            }
            orphans.is_empty()
        });
        operator::settle();
    });
    let gpu_taint = json!([{"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}]);
    // The DaemonSet controller sees the nodes in this order, so it has decided on the others before the GPU node.
    for (name, os, architecture, taints) in [
        ("windows", "windows", "amd64", json!([])),
        ("s390x", "linux", "s390x", json!([])),
        ("gpu", "linux", "amd64", gpu_taint),
    ] {
        let name = format!("simulated-{name}");
        let labels = json!({LABEL: "true", "kubernetes.io/os": os, "kubernetes.io/arch": architecture});
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}});
        must(run(&mut kubectl_command(&["create", "-f", "-"]), &node.to_string()));
        // This replaces the not-ready taint that admission has added.
        kubectl(&["patch", "node", &name, "--type=merge", "-p", &json!({"spec": {"taints": taints}}).to_string()]);
    }
    wait::until("a Worker for the GPU node", || list_nodes_with_worker().contains(&"gpu".to_owned()));
    assert_eq!(list_nodes_with_worker(), ["gpu"]);
}
