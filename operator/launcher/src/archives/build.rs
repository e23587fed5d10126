//! Builds one image's archives, for a driver and an executor, by running `Warmup.java`.
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use spark_standalone_launch_protocol::spec::decode_list;
use spark_standalone_launch_protocol::{ArchiveIndex, variables};

use super::fingerprint::compute_fingerprint;
use crate::environment::Environment;
use crate::supervisor::{adopt_orphans, kill_descendants};

/// On a node that jobs keep busy, a failed build is better than a failed `helm upgrade --wait`.
const BUILD_TIMEOUT: Duration = Duration::from_secs(240);
const REQUIRED_MEMORY_KIB: u64 = 2 * 1024 * 1024;
const MEMORY_TIMEOUT: Duration = Duration::from_secs(60);
const DRIVER_PORT: u16 = 7079;
const FAILURE_MESSAGE: &str =
    "no archives were built, so JVMs of this image start without one; see this container's log";

/// Writes the archives and their index to `output_directory`, each named by its digest, and writes the index's digest
/// to `message_file`. A failed build only slows jobs down, so it is not an error, and the Worker still starts.
pub fn build_archives(output_directory: &Path, message_file: &Path) -> Result<()> {
    let output_directory = std::path::absolute(output_directory)?;
    let (work_directory, digest_file) = (output_directory.join("work"), output_directory.join("index-digest"));
    // The kubelet restarts a container that was killed. The directory then exists, so the build is not repeated.
    if fs::create_dir(&work_directory).is_ok() {
        match run_with_timeout(Build::new(output_directory, work_directory.clone())) {
            Ok(digest) => fs::write(&digest_file, digest)?,
            Err(error) => eprintln!("Error: {error:#}"),
        }
    }
    if fs::remove_dir_all(&work_directory).is_ok() {
        fs::create_dir(work_directory)?;
    }
    let message = fs::read_to_string(digest_file).unwrap_or_else(|_| FAILURE_MESSAGE.to_owned());
    println!("{message}");
    fs::write(message_file, message).with_context(|| format!("cannot write {}", message_file.display()))
}

fn run_with_timeout(build: Build) -> Result<String> {
    adopt_orphans()?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(build.run()));
    let result = receiver.recv_timeout(BUILD_TIMEOUT);
    kill_descendants();
    result.map_err(|_| anyhow!("the build did not finish within {} s", BUILD_TIMEOUT.as_secs()))?
}

struct Build {
    environment: Environment,
    output_directory: PathBuf,
    work_directory: PathBuf,
}

impl Build {
    fn new(output_directory: PathBuf, work_directory: PathBuf) -> Self {
        let mut environment = Environment::from_process();
        environment.set_default("SPARK_HOME", "/opt/spark");
        environment.set("SPARK_CONF_DIR", "/nonexistent");
        // Every port is on the pod's loopback address. The secret only makes Spark load its authentication classes.
        environment.set("SPARK_LOCAL_IP", "127.0.0.1");
        environment.set(variables::AUTH_SECRET, "warmup");
        Self { environment, output_directory, work_directory }
    }

    /// Returns the digest of the index.
    fn run(&self) -> Result<String> {
        self.require_dynamic_archives()?;
        wait_for_memory()?;
        let (class_path, default_driver_options) = self.query_spark_launcher()?;
        self.compile_workload(&class_path)?;
        self.run_workload(&class_path, &default_driver_options)?;
        let jar_entries = fs::read_to_string(self.work_directory.join("jar-entries"))?;
        let index = ArchiveIndex {
            driver_digest: self.publish_file("driver.jsa")?,
            executor_digest: self.publish_file("executor.jsa")?,
            fingerprint: compute_fingerprint(self.environment.get_path("SPARK_HOME"), &self.environment.find_java()),
            driver_class_path: class_path.join(":"),
            default_driver_options,
            jar_entries: jar_entries.lines().map(String::from).collect(),
        };
        fs::write(self.work_directory.join("index"), serde_json::to_vec(&index)?)?;
        self.publish_file("index")
    }

    fn create_java_command(&self) -> Command {
        let mut command = self.environment.create_command(self.environment.find_java());
        command.current_dir(&self.work_directory).stdin(Stdio::null());
        command.args(["-Xmx512m", "-XX:+UseSerialGC", "-Xlog:disable"]);
        command
    }

    /// The static archive of older JVMs is no alternative: Java 11 needs several CPU minutes to dump Spark's classes.
    fn require_dynamic_archives(&self) -> Result<()> {
        let java = self.environment.find_java();
        let flags = self.create_java_command().args(["-XX:+PrintFlagsFinal", "-version"]).output();
        let flags = flags.with_context(|| format!("cannot run {}", java.display()))?;
        ensure!(
            String::from_utf8_lossy(&flags.stdout).contains("ArchiveClassesAtExit"),
            "{} lacks -XX:ArchiveClassesAtExit: CDS archives need HotSpot from Java 13 or later",
            java.display()
        );
        Ok(())
    }

    /// Returns Spark's jars and the JVM options, as Spark's launcher gives them to a driver that has no settings.
    fn query_spark_launcher(&self) -> Result<(Vec<String>, Vec<String>)> {
        let wildcard = self.environment.format_jars_wildcard();
        let output = self
            .environment
            .create_command("bash")
            .args(["-c", r#"source "$SPARK_HOME/bin/load-spark-env.sh"; exec "$0" "$@""#])
            .arg(self.environment.find_java())
            .args(["-cp", &wildcard, "org.apache.spark.launcher.Main", "org.apache.spark.deploy.SparkSubmit", "a.jar"])
            .stderr(Stdio::inherit())
            .output()?;
        let words = decode_list(&output.stdout);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let (class_path, options) = match &words[..] {
            [_separator, _java, "-cp", class_path, heap, options @ .., _main_class, "a.jar"]
                if heap.starts_with("-Xmx") =>
            {
                (class_path, options)
            }
            _ => bail!("Spark's launcher printed an unexpected command: {words:?}"),
        };
        // Spark 4 names slf4j-api before the wildcard that includes it. Java 21 removes the duplicate when it writes
        // an archive, and then rejects the archive for that same class path.
        let mut jars = Vec::new();
        for entry in class_path.split(':').filter(|entry| entry.starts_with(wildcard.trim_end_matches('*'))) {
            let mut expanded = expand_wildcard(entry)?;
            expanded.retain(|jar| !jars.contains(jar));
            jars.extend(expanded);
        }
        Ok((jars, options.iter().map(|option| option.to_string()).collect()))
    }

    /// Not every image has javac, so this uses Spark's Janino.
    fn compile_workload(&self, jars: &[String]) -> Result<()> {
        fs::write(self.work_directory.join("Warmup.java"), include_str!("../../java/Warmup.java"))?;
        fs::create_dir(self.work_directory.join("classes"))?;
        let class_path = jars.join(":");
        let mut compiler = self.create_java_command();
        compiler.args(["-cp", &class_path, "org.codehaus.commons.compiler.samples.CompilerDemo", "-d", "classes"]);
        let status = compiler.args(["-classpath", &class_path, "Warmup.java"]).status()?;
        ensure!(status.success(), "compiling Warmup.java failed with {status}");
        Ok(())
    }

    /// The driver's local cluster has no Workers, and so starts no executor. That lets this one outlive the driver
    /// while it writes its archive.
    fn run_workload(&self, jars: &[String], default_options: &[String]) -> Result<()> {
        let create_recording_command = |role: &str, class_path: &str| {
            let mut command = self.create_java_command();
            command.args(["-cp", class_path, "-XX:TieredStopAtLevel=1", "-Dspark.authenticate=true"]);
            command.arg(format!("-XX:ArchiveClassesAtExit={role}.jsa")).args(default_options);
            command
        };
        let small_jar = jars.iter().find(|jar| jar.contains("/spark-tags")).context("spark-tags*.jar is missing")?;
        let mut driver = create_recording_command("driver", &jars.join(":"))
            .args(["org.apache.spark.deploy.SparkSubmit", "--master", "local-cluster[0,1,1024]"])
            .args(["--conf", "spark.driver.host=127.0.0.1", "--conf", &format!("spark.driver.port={DRIVER_PORT}")])
            .args(["--conf", "spark.sql.shuffle.partitions=2", "--conf", "spark.authenticate.secret=placeholder"])
            .args(["--jars", small_jar, "--class", "Warmup"])
            .arg(format!("local:{}/classes/", self.work_directory.display()))
            .stdout(Stdio::piped())
            .spawn()?;
        let mut executor = None;
        for line in BufReader::new(driver.stdout.take().expect("stdout is piped")).split(b'\n') {
            if let Some(app_id) = String::from_utf8_lossy(&line?).strip_prefix("APPLICATION ") {
                let mut command = create_recording_command("executor", &self.environment.format_jars_wildcard());
                command
                    .arg("org.apache.spark.executor.CoarseGrainedExecutorBackend")
                    .args(["--driver-url", &format!("spark://CoarseGrainedScheduler@127.0.0.1:{DRIVER_PORT}")])
                    .args(["--hostname", "127.0.0.1", "--app-id", app_id, "--executor-id", "0", "--cores", "1"])
                    .args(["--resourceProfileId", "0"]);
                executor = Some(command.spawn()?);
            }
        }
        let status = driver.wait()?;
        ensure!(status.success(), "the workload's driver failed with {status}");
        executor.context("the workload's driver printed no application ID")?.wait()?;
        Ok(())
    }

    /// Moves a file from the work directory to the output directory, and returns its digest, which is its new name.
    fn publish_file(&self, name: &str) -> Result<String> {
        let path = self.work_directory.join(name);
        let file = File::open(&path).with_context(|| format!("the workload did not write {name}"))?;
        let digest = blake3::Hasher::new().update_reader(file)?.finalize().to_string();
        fs::rename(path, self.output_directory.join(&digest))?;
        Ok(digest)
    }
}

/// Lists the jars of a class path entry in directory order, as `java` does.
fn expand_wildcard(entry: &str) -> Result<Vec<String>> {
    let Some(directory) = entry.strip_suffix("/*") else { return Ok(vec![entry.to_owned()]) };
    let paths = fs::read_dir(directory)?.flatten().map(|file| file.path().display().to_string());
    Ok(paths.filter(|path| path.to_ascii_lowercase().ends_with(".jar")).collect())
}

/// An init container's memory request stays reserved for the life of the pod, so the build requests almost none. It
/// starts only when the node has the memory available, so that it causes no memory pressure.
fn wait_for_memory() -> Result<()> {
    let deadline = Instant::now() + MEMORY_TIMEOUT;
    loop {
        let meminfo = fs::read_to_string("/proc/meminfo")?;
        let field = meminfo.split_whitespace().skip_while(|word| *word != "MemAvailable:").nth(1);
        let available_kib: u64 = field.and_then(|kib| kib.parse().ok()).unwrap_or(0);
        if available_kib >= REQUIRED_MEMORY_KIB {
            return Ok(());
        }
        ensure!(
            Instant::now() < deadline,
            "the node has {available_kib} KiB of memory available, and the build needs {REQUIRED_MEMORY_KIB} KiB"
        );
        thread::sleep(Duration::from_secs(2));
    }
}
