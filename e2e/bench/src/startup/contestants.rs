//! The ways to run a job that are compared, and how each is given one.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;

use e2e::command::{kubectl_command, must, run};
use e2e::{Value, json, spark_image};

use super::jobs::{Job, Properties};
use super::{Arena, standalone};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Contestant {
    Manifest,
    Rest,
    Submit,
    Untuned,
    StandaloneRest,
    StandaloneSubmit,
    StandaloneClient,
    Kubernetes,
    TunedStandalone,
}
use Contestant::*;

/// Options that mean what the JVM does anyway. The operator then leaves out its own on these subjects.
const STOCK_OPTIONS: &str =
    "-XX:+TieredCompilation -XX:InitialRAMPercentage=1.5625 -Xshare:auto -Dio.netty.jfr.enabled=true";

impl Contestant {
    /// The first is what the others are compared with.
    pub fn entered_for(job: Job) -> &'static [Self] {
        match job {
            Job::Jar => &[
                Manifest,
                Rest,
                Submit,
                Untuned,
                StandaloneRest,
                StandaloneSubmit,
                StandaloneClient,
                Kubernetes,
                TunedStandalone,
            ],
            // Spark's Master runs no Python driver for spark-submit.
            Job::Python => &[Manifest, StandaloneClient, Kubernetes],
            Job::Sql => &[Manifest, StandaloneRest, StandaloneClient, Kubernetes],
            Job::Dynamic => &[Manifest, StandaloneRest, Kubernetes],
            Job::Long => &[Manifest, Untuned],
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Manifest => "Operator, `kubectl create`",
            Rest => "Operator, REST",
            Submit => "Operator, `spark-submit`",
            Untuned => "Operator, `kubectl create`, stock JVM settings",
            StandaloneRest => "Spark standalone, REST",
            StandaloneSubmit => "Spark standalone, `spark-submit`",
            StandaloneClient => "Spark standalone, `spark-submit` in client mode",
            Kubernetes => "Spark `k8s://`",
            TunedStandalone => "Spark standalone, REST, with the operator's JVM tuning",
        }
    }

    /// Returns when the program that submits has ended, which for some is after the job has.
    pub fn submit(self, job: Job, arena: &Arena) {
        let mut properties = job.properties();
        let url = format!("{}/files/{}", arena.clock.url, job.file());
        let path = arena.folder.join(job.file()).display().to_string();
        let spark_submit = |master: String, mode: &str, file: &str, properties: Properties| {
            let mut command = arena.spark.command("spark-submit");
            command.current_dir(&arena.folder).args(["--master", &master, "--deploy-mode", mode]);
            command.args(job.class().iter().flat_map(|class| ["--class", class]));
            command.args(properties.iter().flat_map(|(key, value)| ["--conf".to_owned(), format!("{key}={value}")]));
            must(run(command.args([file, &arena.clock.url]), ""));
        };
        if self == Untuned {
            properties.extend(java_options(STOCK_OPTIONS));
        }
        match self {
            Manifest | Untuned => create(job, &url, properties, arena),
            Rest => post(&format!("{}:6066", arena.operator), job, &url, properties, arena),
            Submit => spark_submit(format!("spark://{}:7077", arena.operator), "cluster", &url, properties),
            StandaloneRest | TunedStandalone => {
                if self == TunedStandalone {
                    properties.extend(arena.tuning.clone());
                }
                properties.insert("spark.master".into(), format!("spark://{}", standalone::RPC));
                post(standalone::REST, job, &path, properties, arena);
            }
            StandaloneSubmit => spark_submit(format!("spark://{}", standalone::RPC), "cluster", &path, properties),
            StandaloneClient => spark_submit(format!("spark://{}", standalone::RPC), "client", &path, properties),
            Kubernetes => {
                properties.extend(kubernetes_properties(arena));
                spark_submit(format!("k8s://https://{}:6443", arena.address), "cluster", &url, properties);
            }
        }
    }
}

fn java_options(options: &str) -> [(String, String); 2] {
    ["driver", "executor"].map(|role| (format!("spark.{role}.extraJavaOptions"), options.into()))
}

fn create(job: Job, url: &str, properties: Properties, arena: &Arena) {
    let spec = json!({
        "mainApplicationFile": url, "mainClass": job.class(), "arguments": [arena.clock.url], "sparkConf": properties,
    });
    let manifest = json!({
        "apiVersion": "sparkstandalone.io/v1alpha1", "kind": "SparkApplication",
        "metadata": {"generateName": "bench-"}, "spec": spec,
    });
    must(run(&mut kubectl_command(&["-n", &arena.ours.name, "create", "-f", "-"]), &manifest.to_string()));
}

fn post(address: &str, job: Job, file: &str, mut properties: Properties, arena: &Arena) {
    properties.extend([("spark.jars".into(), file.into()), ("spark.submit.deployMode".into(), "cluster".into())]);
    let request = json!({
        "action": "CreateSubmissionRequest", "clientSparkVersion": "4.3.0", "appResource": file,
        "mainClass": job.class(), "appArgs": [arena.clock.url], "environmentVariables": {}, "sparkProperties": properties,
    });
    let (body, mut reply) = (request.to_string(), String::new());
    let mut master = TcpStream::connect(address).expect("a REST server");
    let request = format!("POST /v1/submissions/create HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    master.write_all(request.as_bytes()).and_then(|()| master.read_to_string(&mut reply)).expect("a reply");
    let answer = reply.split_once("\r\n\r\n").and_then(|(_, body)| serde_json::from_str::<Value>(body).ok());
    assert!(answer.is_some_and(|answer| answer["success"] == true), "{reply}");
}

/// The same image and the same small CPU requests as the operator's pods have.
fn kubernetes_properties(arena: &Arena) -> Properties {
    let command = ["bash", "-c", &include_str!("../../jobs/entrypoint").replace('$', "$$"), "entrypoint"];
    let pod =
        json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "spark", "command": command}]}});
    let template: PathBuf = arena.folder.join("pod.json");
    std::fs::write(&template, pod.to_string()).expect("a pod template");
    let template = template.display().to_string();
    let properties = [
        ("namespace", arena.theirs.name.as_str()),
        ("container.image", &spark_image()),
        ("authenticate.driver.serviceAccountName", "spark"),
        ("submission.waitAppCompletion", "false"),
        ("driver.request.cores", "50m"),
        ("executor.request.cores", "50m"),
        ("driver.podTemplateFile", &template),
        ("executor.podTemplateFile", &template),
    ];
    properties.into_iter().map(|(key, value)| (format!("spark.kubernetes.{key}"), value.into())).collect()
}
