//! A pod's Spark container as a local process, in a temporary directory that stands for its image and its volumes.
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use spark_standalone_api::{JobSpec, names};
use spark_standalone_job_config::pods::{
    Executor, LauncherSettings, MasterAddress, PodContext, build_driver_pod, build_driver_secret_data,
    build_executor_pod, build_executor_secret_data,
};
use spark_standalone_job_config::{Plan, RequestedSize, resolve};
use spark_standalone_launch_protocol::{PodConfig, RoleConfig, variables};
use tempfile::TempDir;

use crate::server::{Server, wait_until};
use crate::worker::LAUNCHERS;

pub const AUTH_SECRET: &str = "s3cret";
/// Strings that a shell would split, expand or evaluate.
pub const SHELL_SENSITIVE_STRINGS: &[&str] =
    &["two words", "", "it's \"so\"", "a\nb\n", "é", "$(touch evaluated) `touch evaluated` $$", "*", "x{{CORES}}"];

static LAUNCHER_DIGESTS: LazyLock<Vec<String>> = LazyLock::new(|| LAUNCHERS.compute_digests().unwrap());

pub fn resolve_plan(yaml: &str) -> Plan {
    let mut job: JobSpec = serde_yaml::from_str(yaml).unwrap();
    job.image.get_or_insert("spark".into());
    job.main_application_file.get_or_insert("local:///app.jar".into());
    resolve("pi", &BTreeMap::new(), &job, None, &Default::default()).unwrap()
}

pub fn build_executor(plan: &Plan) -> Executor {
    let size = plan.executor_size(&RequestedSize::default());
    Executor { id: 7, app_id: Some("app-1".into()), profile: 0, cores: 2, size }
}

pub fn build_command() -> spark_rpc::Command {
    let arguments = "--executor-id {{EXECUTOR_ID}} --hostname {{HOSTNAME}} --cores {{CORES}} --app-id {{APP_ID}} \
        --worker-url {{WORKER_URL}} --resourceProfileId {{RESOURCE_PROFILE_ID}}";
    let arguments = arguments.split(' ').map(String::from).collect();
    spark_rpc::Command { main_class: "Backend".into(), arguments, ..Default::default() }
}

pub struct Container {
    pub master: Server,
    pub context: PodContext,
    /// Replaces the timeout of a driver that has one.
    pub watchdog_timeout: Duration,
    pub bootstrap_timeout_seconds: u32,
    env: Vec<(String, String)>,
    root: TempDir,
    process: Option<Child>,
}

impl Container {
    /// Both `java` and `spark-submit` record their arguments and environment, and then run the shell code `jvm`.
    /// The Master responds with `run`.
    pub fn new(jvm: &str) -> Self {
        let master = Server::start(200, "run");
        let address = MasterAddress { host: "localhost".into(), rpc_port: 7077, http_port: master.port };
        let launcher = LauncherSettings { master: address, digests: LAUNCHER_DIGESTS.clone(), archives_enabled: false };
        let context = PodContext {
            namespace: "jobs".into(),
            job_name: "pi".into(),
            job_uid: "abcdef-1".into(),
            driver_pod_sequence: 3,
            launcher: Arc::new(launcher),
            ..PodContext::default()
        };
        let container = Self {
            master,
            context,
            watchdog_timeout: Duration::from_secs(40),
            bootstrap_timeout_seconds: 20,
            env: Vec::new(),
            root: TempDir::new().unwrap(),
            process: None,
        };
        let program = format!("printf '%s\\0' \"$@\" >arguments\ncat /proc/$$/environ >environment\n{jvm}");
        container.write_program("bin/java", &program);
        container.write_program("bin/spark-submit", &program);
        container.write_file("conf/spark-defaults.conf", "spark.driver.extraClassPath /image.jar");
        container.write_file("conf/spark-env.sh", "HADOOP_CONF_DIR=/image/hadoop\n");
        fs::create_dir(container.get_path("scratch")).unwrap();
        container
    }

    pub fn with_env(mut self, env: &[(&str, &str)]) -> Self {
        self.env.extend(env.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        self
    }

    pub fn start_driver(self, yaml: &str) -> Self {
        let plan = resolve_plan(yaml);
        self.start_driver_with_plan(&plan)
    }

    pub fn start_driver_with_plan(self, plan: &Plan) -> Self {
        let pod = build_driver_pod(plan, &self.context, 1);
        self.start_pod(&pod, &build_driver_secret_data(plan, 3, AUTH_SECRET))
    }

    pub fn start_executor(self, command: &spark_rpc::Command) -> Self {
        let plan = resolve_plan("{}");
        let pod = build_executor_pod(&plan, &self.context, &build_executor(&plan));
        self.start_pod(&pod, &build_executor_secret_data(3, command).unwrap())
    }

    /// Does what the kubelet would, with the paths of the volumes changed to the temporary directory.
    pub fn start_pod(mut self, pod: &Pod, secret: &BTreeMap<String, Vec<u8>>) -> Self {
        let spec = pod.spec.as_ref().unwrap();
        let volumes = spec.volumes.iter().flatten().filter(|volume| volume.name == names::LAUNCH_VOLUME);
        for item in volumes.filter_map(|volume| volume.secret.as_ref()?.items.as_ref()).flatten() {
            self.write_file(&format!("launch/{}", item.path), &secret[&item.key]);
        }
        let spark = &spec.containers[0];
        let expand = |text: &String| text.replace("$$", "$");
        let mut command: Vec<_> = spark.command.iter().flatten().map(expand).collect();
        command[4] = command[4].replace(names::SCRATCH_DIR, self.get_path("scratch").to_str().unwrap());
        command[6] = self.bootstrap_timeout_seconds.to_string();
        let values = spark.env.iter().flatten().filter_map(|it| Some((it.name.as_str(), expand(it.value.as_ref()?))));
        let values: BTreeMap<_, _> = values.collect();
        let process = Command::new(&command[0])
            .args(&command[1..])
            .current_dir(&self.root)
            .env_clear()
            .envs(&values)
            .env(variables::CONFIG, self.rewrite_config(&values[variables::CONFIG]))
            .envs([("PATH", "/usr/bin:/bin"), (variables::POD_IP, "127.0.0.1"), (variables::POD_UID, "pod-uid")])
            .envs([(variables::NODE_NAME, "node-1"), (variables::AUTH_SECRET, AUTH_SECRET)])
            .envs([("SPARK_HOME", self.root.path()), ("JAVA_HOME", self.root.path())])
            .envs(self.env.clone())
            .stderr(fs::File::create(self.get_path("stderr")).unwrap())
            .spawn();
        self.process = Some(process.unwrap());
        self
    }

    fn rewrite_config(&self, json: &str) -> String {
        let mut config: PodConfig = serde_json::from_str(json).unwrap();
        (config.launch_directory, config.scratch_directory) = (self.get_path("launch"), self.get_path("scratch"));
        if let RoleConfig::Driver(driver) = &mut config.role {
            driver.termination_log = self.get_path("termination-log");
            driver.submission_directory = self.get_path("submission");
            driver.watchdog_timeout = driver.watchdog_timeout.and(Some(self.watchdog_timeout));
        }
        json!(config).to_string()
    }

    /// Returns the temporary directory, which is also `SPARK_HOME`, `JAVA_HOME` and the working directory.
    pub fn get_root(&self) -> &str {
        self.root.path().to_str().unwrap()
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.get_path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_program(&self, name: &str, shell_code: &str) {
        self.write_file(name, format!("#!/bin/bash\n{shell_code}\n"));
        fs::set_permissions(self.get_path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Returns an empty string if the file does not exist.
    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.get_path(name)).unwrap_or_default()
    }

    pub fn read_list(&self, name: &str) -> Vec<String> {
        self.read_file(name).split_terminator('\0').map(String::from).collect()
    }

    pub fn has_started_jvm(&self) -> bool {
        self.get_path("arguments").exists()
    }

    /// Returns the JVM's argument after `option`.
    pub fn get_option(&self, option: &str) -> Option<String> {
        self.read_list("arguments").into_iter().skip_while(|argument| argument != option).nth(1)
    }

    /// Returns the value of a variable in the JVM's environment.
    pub fn get_variable(&self, name: &str) -> Option<String> {
        let assignments = self.read_list("environment");
        assignments.iter().find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }

    /// Returns the last value of `key` in the driver's properties file.
    pub fn get_property(&self, key: &str) -> Option<String> {
        let properties = self.read_file("scratch/spark.properties");
        properties.lines().rev().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.to_owned()))
    }

    pub fn send_signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.process.as_ref().unwrap()), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.process.as_mut().is_some_and(|process| process.try_wait().unwrap().is_none())
    }

    pub fn wait_for_file(&self, name: &str) {
        wait_until(&format!("{name} has content"), || !self.read_file(name).is_empty());
    }

    #[track_caller]
    pub fn assert_exits_with(mut self, expected_code: i32) -> Self {
        wait_until("the container exits", || !self.is_running());
        let status = self.process.as_mut().unwrap().wait().unwrap();
        assert_eq!(status.code(), Some(expected_code), "{status}: {}", self.read_file("stderr"));
        self
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if self.is_running() {
            self.send_signal(Signal::TERM);
        }
    }
}
