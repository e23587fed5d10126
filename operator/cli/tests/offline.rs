//! What the plugin does without a cluster: manifests, plans and completion.

use std::process::Command;

use serde_json::{Value, json};

struct Output {
    exit_code: i32,
    stdout: String,
    stderr: String,
}

/// Runs in a directory with a few files, and with no kubeconfig.
fn run_plugin(arguments: &[&str]) -> Output {
    let directory = tempfile::tempdir().unwrap();
    std::fs::create_dir(directory.path().join("lib")).unwrap();
    let conf = "spark.executor.memory 2g\nspark.a file\nspark.b=file\n";
    let big = "x".repeat(1 << 20);
    let files =
        [("job.py", "1"), ("lib/job.py", "2"), ("lib/a.jar", "a"), ("lib/b b.jar", "b"), ("big", &big), ("conf", conf)];
    for (name, content) in files {
        std::fs::write(directory.path().join(name), content).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubectl-spark"));
    let output =
        command.args(arguments).current_dir(&directory).env_clear().env("HOME", directory.path()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output { exit_code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn split_arguments(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn render_manifest(line: &str) -> Value {
    let output = run_plugin(&split_arguments(&format!("submit --dry-run -o json {line}")));
    assert_eq!(output.exit_code, 0, "{}", output.stderr);
    serde_json::from_str(&output.stdout).unwrap()
}

#[test]
fn a_flag_wins_over_conf_which_wins_over_a_file() {
    let job = render_manifest(
        "--executor-memory 4G -c spark.executor.memory=3g --conf spark.a=x=y --properties-file conf --supervise \
         --num-executors 1 --num-executors=3 --driver-java-options -Dx=1 --class a.B --job-name etl -n team \
         --master spark://old:7077 --deploy-mode cluster s3a://bucket/etl.jar --class -- -v",
    );
    let spec = json!({
        "mode": "cluster", "mainApplicationFile": "s3a://bucket/etl.jar", "mainClass": "a.B", "supervise": true,
        "arguments": ["--class", "--", "-v"], "executor": {"memory": "4096m", "instances": 3},
        "sparkConf": {"spark.a": "x=y", "spark.b": "file", "spark.driver.extraJavaOptions": "-Dx=1"},
    });
    assert_eq!((&job["spec"], &job["metadata"]), (&spec, &json!({"name": "etl", "namespace": "team"})));
    assert_eq!(render_manifest("--master local[2] local:///a.py")["spec"]["master"], "local[2]");
}

#[test]
fn local_files_and_passwords_go_in_secrets() {
    let line = "--jars lib/*.jar,https://host/c.jar --archives file:lib/a.jar#env -c spark.db.password=hunter2 \
                -c spark.kubernetes.driver.secretKeyRef.TOKEN=db:token job.py";
    let list = render_manifest(line);
    assert_eq!(list, render_manifest(line));
    let [files, _private, job] = &list["items"].as_array().unwrap()[..] else { panic!("{list:#}") };
    let deps = json!({
        "jars": ["/mnt/spark-files/a.jar", "/mnt/spark-files/b b.jar", "https://host/c.jar"],
        "archives": ["/mnt/spark-files/a.jar#env"],
    });
    assert_eq!(job["spec"]["deps"], deps);
    assert_eq!(files["data"], json!({"file-0": "YQ==", "file-1": "Yg==", "file-2": "MQ=="}));
    assert_eq!(job["spec"]["sparkConf"], json!({"spark.kubernetes.driver.secretKeyRef.TOKEN": "db:token"}));
}

#[test]
fn credentials_in_any_property_stay_out_of_the_spec() {
    let list = render_manifest(
        "-c spark.kubernetes.driverEnv.DB_PASSWORD=hunter2 -c spark.kubernetes.driverEnv.REGION=north \
         -c spark.kubernetes.authenticate.oauthToken=hunter2 -c spark.authenticate.secret=hunter2 \
         https://me:p@hunter2@host/job.py",
    );
    let [submission, environment, job] = &list["items"].as_array().unwrap()[..] else { panic!("{list:#}") };
    assert_eq!(job["spec"]["mainApplicationFile"], "https://host/job.py");
    assert_eq!(job["spec"]["sparkConf"], json!({"spark.kubernetes.driverEnv.REGION": "north"}));
    assert_eq!(submission["data"]["properties"], "");
    assert_eq!(environment["data"], json!({"variable-0": "aHVudGVyMg=="}));
    let reference = json!({"name": environment["metadata"]["name"], "key": "variable-0"});
    assert_eq!(job["spec"]["driver"]["envSecretKeyRefs"], json!({"DB_PASSWORD": reference}));
}

#[test]
fn yaml_quotes_what_kubectl_would_read_as_something_else() {
    let yaml = run_plugin(&split_arguments("submit --dry-run local:///a.py no 3.10 010")).stdout;
    assert!(["- \"no\"", "- \"3.10\"", "- \"010\""].iter().all(|item| yaml.contains(item)), "{yaml}");
}

#[test]
fn invalid_input_is_reported_before_any_request() {
    for (line, code, expected) in [
        ("submit missing.py", 1, "local:///"),
        ("submit --py-files lib job.py", 1, "zip it"),
        ("submit --py-files lib/job.py job.py", 1, "two different files are named job.py"),
        ("submit --files big job.py", 1, "exceed 1 MiB"),
        ("submit --executor-memory 2 job.py", 1, "at least 450m"),
        ("submit --executor-cores 0.5 job.py", 1, "whole number"),
        ("submit --master yarn job.py", 1, "remove --master"),
        ("submit --properties-file nowhere job.py", 1, "cannot read nowhere"),
        ("submit --conf spark.a job.py", 2, "name=value"),
        ("submit --num-executor 2 job.py", 2, "--num-executors"),
        ("submit --queue etl job.py", 2, "--queue is not supported: it names a YARN queue"),
        ("submit --keytab=a.keytab job.py", 2, "spark.kerberos.keytab"),
        ("submit --kill driver-1", 2, "kubectl spark kill"),
        ("submit --driver-memory 1m --executor-cores 0 job.py", 1, "450m\n       spec.sparkConf[spark.executor.cores]"),
        ("submit --dry-run job.py --context prod", 0, "--context follows the file"),
        ("list", 1, "no cluster is configured"),
    ] {
        let output = run_plugin(&split_arguments(line));
        assert!(
            output.exit_code == code && output.stderr.contains(expected),
            "{line}: {} {}",
            output.exit_code,
            output.stderr
        );
    }
}

#[test]
fn plan_places_as_the_scheduler_does() {
    for (flags, code, cores_by_worker) in [
        ("--num-executors 3 --executor-cores 2", 0, vec![2, 2, 2]),
        ("--num-executors 3 --executor-cores 2 --pack", 0, vec![6]),
        ("--total-executor-cores 7", 0, vec![2, 2, 3]),
        ("--num-executors 9 --executor-cores 4", 3, vec![4, 8, 8]),
        ("--num-executors 9 --executor-memory 6g", 3, vec![2, 2, 2]),
        ("--num-executors 9 --executor-memory 6g job.py", 3, vec![1, 1, 1]),
        ("-c spark.dynamicAllocation.enabled=true -c spark.dynamicAllocation.maxExecutors=3", 0, vec![1, 1, 1]),
        ("--executor-cores 9", 3, vec![]),
        ("--total-executor-cores 5 --executor-cores 2", 0, vec![2, 2]),
        ("-c spark.dynamicAllocation.enabled=true --executor-cores 4", 0, vec![4, 8, 8]),
        ("--master local[2]", 0, vec![]),
        ("-c spark.kubernetes.node.selector.disk=ssd", 3, vec![]),
    ] {
        let output = run_plugin(&split_arguments(&format!(
            "plan --workers 3 --worker-cores 8 --worker-memory 16g -o json {flags}"
        )));
        let plan: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{flags}: {}", output.stderr));
        let mut cores = std::collections::BTreeMap::<_, i64>::new();
        for pod in plan["executors"].as_array().unwrap() {
            *cores.entry(pod["worker"].as_str()).or_default() += pod["size"]["cores"].as_i64().unwrap();
        }
        let mut cores: Vec<_> = cores.into_values().collect();
        cores.sort_unstable();
        assert_eq!((output.exit_code, cores), (code, cores_by_worker), "{flags}: {plan:#}");
    }
}

#[test]
fn completion_offers_commands_flags_values_and_files() {
    assert!(run_plugin(&split_arguments("__complete st")).stdout.starts_with("status\t"));
    assert!(run_plugin(&split_arguments("__complete submit --num")).stdout.starts_with("--num-executors\t"));
    assert_eq!(run_plugin(&split_arguments("__complete list -o w")).stdout, "wide\n:4\n");
    assert_eq!(run_plugin(&split_arguments("__complete submit jo")).stdout, ":0\n");
}
