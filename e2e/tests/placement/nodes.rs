//! Workers, taints, preemption, runtime classes and CPU limits.

use e2e::command::{get, kubectl, kubectl_command, must, run};
use e2e::{Fields, Manifest, Namespace, Node, Undo, chart, json, operator, wait};

use crate::{apply_cluster_object, wait_for_first_driver};

/// The node advertises an extended resource with no device behind it, which stands in for a GPU.
#[test]
#[ignore = "needs a cluster"]
fn a_gpu_job_tolerates_the_taint_of_its_resource() {
    let namespace = Namespace::new("gpu-taint");
    let (node, _) = Node::two();
    let name = node.name.clone();
    let advertise = move |count: Option<&str>| {
        let patch =
            json!({"status": {"capacity": {"example.com/gpu": count}, "allocatable": {"example.com/gpu": count}}});
        kubectl(&["patch", "node", &name, "--subresource=status", "--type=merge", "-p", &patch.to_string()]);
    };
    advertise(Some("1"));
    let _resource = Undo::new(move || advertise(None));
    let _taint = node.add_taint("example.com/gpu=present:NoSchedule");

    let driver = json!({"gpu": {"name": "example.com/gpu", "quantity": 1}});
    let job = namespace.submit(Manifest::idle("job").executors(0).with(json!({"driver": driver})));
    assert_eq!(wait_for_first_driver(&job).node, node.name);
}

#[test]
#[ignore = "needs a cluster"]
fn a_driver_preempts_a_pod_of_lower_priority_only_if_no_node_has_free_capacity() {
    let namespace = Namespace::new("preemption");
    let (node, other_node) = Node::two();
    let metadata = json!({"name": namespace.name});
    let class =
        json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": metadata, "value": -10});
    let _class = apply_cluster_object(&namespace, &class);
    // Each node has 2 CPUs, and so holds one pod of this size.
    let container = json!({
        "name": "main",
        "image": e2e::spark_image(),
        "command": ["sleep", "infinity"],
        "resources": {"requests": {"cpu": "1100m"}},
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
    });
    let spec = json!({"nodeSelector": node.selector(), "priorityClassName": namespace.name, "containers": [container]});
    let pause_pod = namespace.start_pod("pause", &[], spec);

    let submit =
        |name| namespace.submit(Manifest::idle(name).executors(0).with(json!({"driver": {"coreRequest": "1100m"}})));
    assert_eq!(wait_for_first_driver(&submit("first")).node, other_node.name);
    pause_pod.assert_undisturbed();
    assert_eq!(wait_for_first_driver(&submit("second")).node, node.name);
    pause_pod.wait_stopped();
}

#[test]
#[ignore = "needs a cluster"]
fn a_runtime_class_selects_the_node_and_adds_its_overhead() {
    let namespace = Namespace::new("runtime-class");
    let (node, _) = Node::two();
    let class = json!({
        "apiVersion": "node.k8s.io/v1",
        "kind": "RuntimeClass",
        "metadata": {"name": namespace.name},
        "handler": "runc",
        "overhead": {"podFixed": {"cpu": "1100m"}},
        "scheduling": {"nodeSelector": node.selector()},
    });
    let _class = apply_cluster_object(&namespace, &class);
    let driver = json!({"template": {"spec": {"runtimeClassName": namespace.name}}});
    let submit = |name| namespace.submit(Manifest::idle(name).executors(0).with(json!({"driver": driver})));
    assert_eq!(wait_for_first_driver(&submit("first")).node, node.name);
    submit("second").queues();
}

#[test]
#[ignore = "needs a cluster"]
fn a_default_job_gets_a_cpu_limit_where_its_namespace_requires_one() {
    let limit_range = json!({"limits": [{"type": "Container", "default": {"cpu": "10m"}}]});
    for (kind, spec) in [("ResourceQuota", json!({"hard": {"limits.cpu": "4"}})), ("LimitRange", limit_range)] {
        let namespace = Namespace::new("cpu-limit");
        namespace.apply(&json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "policy"}, "spec": spec}));
        wait::until("the quota to take effect", || {
            kind == "LimitRange" || !namespace.get("quota/policy").at("status.used").is_null()
        });
        let driver = wait_for_first_driver(&namespace.submit(Manifest::idle("job")));
        assert_eq!(driver.object.items("spec.containers")[0].text("resources.limits.cpu"), "1", "{kind}");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_leader_schedules_without_the_right_to_list_optional_resources() {
    let namespace = Namespace::new("forbidden-watch");
    let mut role = get(&["clusterrole/spark-master-observe"]);
    role["metadata"]["resourceVersion"].take();
    let rules = role.items("rules").to_vec();
    let set_rules = move |rules: &[e2e::Value]| {
        let mut role = role.clone();
        role["rules"] = json!(rules);
        // Another field manager would conflict with the next `helm upgrade`.
        let mut apply = kubectl_command(&["apply", "--server-side", "--field-manager=helm", "-f", "-"]);
        must(run(&mut apply, &role.to_string()));
        // The next leader starts its watches under these rules.
        drop(e2e::operator::stop());
    };
    let is_required =
        |rule: &&e2e::Value| rule["apiGroups"][0] == "sparkstandalone.io" || rule["resources"][0] == "nodes";
    set_rules(&rules.iter().filter(is_required).cloned().collect::<Vec<_>>());
    let _rules = Undo::new(move || set_rules(&rules));
    wait_for_first_driver(&namespace.submit(Manifest::idle("job").executors(0)));
}

#[test]
#[ignore = "needs a cluster"]
fn a_node_without_a_worker_takes_no_new_work() {
    let namespace = Namespace::new("workers");
    let (kept, other) = Node::two();
    let submit = |name| namespace.submit(Manifest::idle(name).occupying(&other, 1));
    let running = submit("running");
    let driver = running.at_gate("end");

    let one_worker = chart::upgrade(json!({"worker": {"nodeSelector": kept.selector()}}));
    assert_eq!(operator::workers().len(), 1);
    let queued = submit("queued");
    queued.says(&["no Worker matches"]);
    wait::stays("the job has no pod", || queued.pods("driver").is_empty());
    assert_eq!(queued.state(), "SUBMITTED");
    drop(one_worker);
    assert_eq!(queued.at_gate("end").node, other.name);

    driver.assert_undisturbed();
    assert_eq!(running.finish().number("attempts"), 1);
    // The new Workers build their archives, which would time out beside the jobs of the next tests.
    operator::archives(1);
}
