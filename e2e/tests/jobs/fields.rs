//! Each field of the spec takes effect, as seen from inside the driver and an executor.

use e2e::command::kubectl;
use e2e::{Fields, Manifest, Node, Pod, Undo, Value, json};

use crate::probe::{self, Fact, both};
use crate::support::{add_config_map, apply_all_but_job, list_spec_warnings, namespace, programs_volume, quick};

/// What `kubeflow.yaml` asks for.
const FACTS: &[Fact] = &[
    (r"shell:grep -zi ^-Xmx /proc/$PPID/cmdline | tr -d '\0'", "-Xmx512m", "-Xmx640M"),
    // The executor's request is its heap, three quarters of that, and its off-heap memory.
    ("shell:echo $MEMORY_REQUEST $MEMORY_LIMIT", "912 912", "1184 1536"),
    ("shell:echo $CPU_REQUEST $CPU_LIMIT", "100 2000", "200 1900"),
    // Only the driver has a discovery script.
    ("device:gpu", "7", "0"),
    both("property:greeting", "two words"),
    both("spark:spark.memory.fraction", "0.7"),
    both("hadoop:fs.probe.retries", "7"),
    both("user:", "analyst"),
    both("shell:echo $OVERRIDDEN $FROM_TEMPLATE $REGION $UNEXPANDED", "field 12 north $(OVERRIDDEN)"),
    both("shell:echo $PASSWORD $FROM_PROPERTY", "hunter2 hunter2"),
    both("shell:cat $GOOGLE_APPLICATION_CREDENTIALS", "gcp-key"),
    both("shell:cat /settings/REGION", "north"),
    both("shell:test -s /var/run/secrets/kubernetes.io/serviceaccount/token && echo $ACCOUNT", "runner"),
    both("shell:ls /scratch | grep -c blockmgr", "1"),
    ("shell:test -d /dependencies; echo $?", "0", "1"),
    both("resource:library.txt", "from deps.jars"),
    both("resource:package.txt", "from deps.packages"),
    both("file:note.txt", "from deps.files"),
    both("file:unpacked/packed.txt", "from deps.archives"),
    both("shell:ls /handover", "hook init"),
    both("shell:pgrep -cfx 'sleep 100[12]'", "2"),
    both("shell:id -G", "4000 5000"),
    both("shell:getent hosts warehouse | cut -d' ' -f1", "127.0.0.7"),
    both("shell:grep -o ndots:. /etc/resolv.conf", "ndots:4"),
];

#[test]
#[ignore = "needs a cluster"]
fn every_field_of_a_kubeflow_manifest_takes_effect_in_both_roles() {
    let (_, node) = Node::two();
    let _gpus = add_gpus(&node);
    let _class = add_priority_class();
    let namespace = namespace("fields");
    probe::install(&namespace);
    let manifest = apply_all_but_job(&namespace, "e2e/tests/jobs/kubeflow.yaml").expect("a job");
    let job = namespace.submit(probe::asking(manifest, FACTS));

    let driver = probe::assert_answers(&job, FACTS);
    for pod in [&driver, &job.executors(1)[0]] {
        assert_eq!(pod.node, node.name);
        assert_what_only_kubernetes_sees(pod);
    }
    // Both GPUs are taken, and a third is awaited rather than overbooked.
    let gpu = json!({"driver": {"gpu": {"name": "example.com/gpu", "quantity": 1}}});
    let third = namespace.submit(Manifest::idle("third").with(gpu));
    third.says(&["queued", "example.com/gpu"]);
    third.delete();

    assert_eq!(list_spec_warnings(&job.finish()), [""; 0]);
    assert_eq!(job.driver().phase(), "Succeeded", "the sidecars end with Spark");
}

fn assert_what_only_kubernetes_sees(pod: &Pod) {
    for (pointer, expected) in [
        ("/metadata/labels/team", json!("data")),
        ("/metadata/labels/from", json!("template")),
        ("/metadata/labels/shard", json!("3")),
        ("/metadata/annotations/prometheus.io~1scrape", json!("true")),
        ("/spec/imagePullSecrets", json!([{"name": "registry"}])),
        ("/spec/nodeSelector", json!({"kubernetes.io/os": "linux", "example.com/accelerator": "true"})),
        ("/spec/tolerations/0/key", json!("dedicated")),
        ("/spec/priority", json!(7)),
        ("/spec/terminationGracePeriodSeconds", json!(7)),
        ("/spec/containers/0/imagePullPolicy", json!("IfNotPresent")),
        ("/spec/containers/0/ports/0/containerPort", json!(8090)),
        ("/spec/containers/0/resources/limits/example.com~1gpu", json!("1")),
    ] {
        assert_eq!(pod.object.pointer(pointer), Some(&expected), "{pointer} of {pod:?}");
    }
    let required = pod.object.at("spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution");
    assert_eq!(required["nodeSelectorTerms"][0]["matchExpressions"][0]["key"], "kubernetes.io/hostname");
}

/// Advertises two GPUs, as a device plug-in would.
fn add_gpus(node: &Node) -> Undo {
    let name = node.name.clone();
    let set = move |count: Value, label: &str| {
        let gpus = json!({"example.com/gpu": count});
        let patch = json!({"status": {"capacity": gpus, "allocatable": gpus}}).to_string();
        kubectl(&["patch", "node", &name, "--subresource=status", "--type=merge", "-p", &patch]);
        kubectl(&["label", "node", &name, "--overwrite", label]);
    };
    set(json!("2"), "example.com/accelerator=true");
    Undo::new(move || set(Value::Null, "example.com/accelerator-"))
}

fn add_priority_class() -> Undo {
    let remove = || drop(kubectl(&["delete", "priorityclass", "e2e-jobs", "--ignore-not-found"]));
    remove();
    kubectl(&["create", "priorityclass", "e2e-jobs", "--value=7", "--preemption-policy=Never"]);
    Undo::new(remove)
}

#[test]
#[ignore = "needs a cluster"]
fn python_runs_under_an_arbitrary_uid_on_a_read_only_image() {
    let namespace = namespace("uid");
    add_config_map(&namespace, "library", json!({"shipped.py": "ORIGIN = 'from deps.pyFiles'"}));
    let memory = json!({"resourceFieldRef": {"resource": "requests.memory", "divisor": "1Mi"}});
    let role = json!({
        "memory": "1g",
        "podSecurityContext": {"runAsUser": 1_000_650_000, "runAsGroup": 0},
        "securityContext": {"readOnlyRootFilesystem": true},
        "env": [{"name": "MEMORY_MIB", "valueFrom": memory}],
    });
    let manifest = quick(Manifest::steps("job", &[]))
        .mounting("programs", programs_volume())
        .mounting("library", json!({"configMap": {"name": "library"}}))
        .with(json!({
            "mainApplicationFile": "local:///programs/python_probe.py",
            "deps": {"pyFiles": ["local:///library/shipped.py"]},
            "sparkConf": {"spark.executor.pyspark.memory": "512m"},
            "driver": role,
            "executor": role,
        }));
    let job = namespace.submit(manifest);

    job.succeeds();
    // Python's overhead is 0.4 of the heap.
    for (role, memory) in [("DRIVER", 1024 + 409), ("EXECUTOR", 1024 + 409 + 512)] {
        let expected = format!("uid=1000650000 read_only=True memory={memory} from deps.pyFiles");
        assert_eq!(job.driver().printed(role), [expected]);
    }
}
