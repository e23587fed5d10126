//! Namespaces and manifests that use the folder `programs`.

use e2e::command::{kubectl_command, must, run};
use e2e::{Fields, Manifest, Namespace, Pod, Value, json, project_file, spark_image};

/// A namespace with the ConfigMap `programs`.
pub fn namespace(topic: &str) -> Namespace {
    let namespace = Namespace::new(topic);
    let programs = format!("--from-file={}", project_file("e2e/tests/jobs/programs").display());
    namespace.kubectl(&["create", "configmap", "programs", &programs]);
    namespace
}

pub fn programs_volume() -> Value {
    json!({"configMap": {"name": "programs", "defaultMode": 0o755}})
}

/// Runs one of the programs in a plain pod.
pub fn start_program(namespace: &Namespace, name: &str, command: &[&str]) -> Pod {
    let mut volume = programs_volume();
    volume["name"] = json!("programs");
    let container = json!({
        "name": "main",
        "image": spark_image(),
        "command": command,
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "programs", "mountPath": "/programs"}],
    });
    namespace.start_pod(name, command, json!({"volumes": [volume], "containers": [container]}))
}

pub fn add_config_map(namespace: &Namespace, name: &str, data: Value) {
    namespace.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}));
}

/// A driver that starts no JVM. Its steps are `wait=GATE`, `exit=CODE`, and `linger=SECONDS` after a SIGTERM.
pub fn stand_in(name: &str, steps: &[&str]) -> Manifest {
    let mut volume = programs_volume();
    volume["configMap"]["items"] = json!([{"key": "spark-submit", "path": "bin/spark-submit"}]);
    let home = json!({"driver": {"envVars": {"SPARK_HOME": "/stand-in"}}});
    Manifest::steps(name, steps).mounting("stand-in", volume).with(home)
}

/// The warnings in `status`, without those that depend on how the driver started.
pub fn list_spec_warnings(status: &Value) -> Vec<&str> {
    let warnings = status.items("warnings").iter().filter_map(Value::as_str);
    warnings.filter(|warning| !warning.contains("CDS archive") && !warning.contains("has not registered")).collect()
}

/// Short-lived JVMs start sooner without the optimising compiler.
pub fn quick(manifest: Manifest) -> Manifest {
    let role = json!({"envVars": {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}});
    manifest.with(json!({"driver": role, "executor": role}))
}

/// Applies the objects of a file, except for its job, which it gives back. kubectl reads the YAML.
pub fn apply_all_but_job(namespace: &Namespace, file: &str) -> Option<Manifest> {
    let text = std::fs::read_to_string(project_file(file)).expect("a manifest").replace("SPARK_IMAGE", &spark_image());
    let to_json = ["patch", "--local", "--type=merge", "--patch={}", "--filename=-", "--output=json"];
    let stream = must(run(&mut kubectl_command(&to_json), &text));
    let objects = serde_json::Deserializer::from_str(&stream).into_iter::<Value>().map(|it| it.expect("JSON"));
    let (mut jobs, others): (Vec<_>, Vec<_>) =
        objects.partition(|object| object["apiVersion"] == "sparkstandalone.io/v1alpha1");
    namespace.apply(&json!({"apiVersion": "v1", "kind": "List", "items": others}));
    jobs.pop().map(Manifest)
}
