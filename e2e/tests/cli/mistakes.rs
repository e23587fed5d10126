//! A new user's mistakes. Each must be answered with its cause and a next step.

use std::time::Duration;

use e2e::{Fields, Value, wait};

use crate::shell::{Shell, has};

struct Mistake {
    name: &'static str,
    /// What follows `kubectl spark submit`.
    submit: &'static str,
    /// The content of `NAME.py`.
    script: &'static str,
    cause: &'static [&'static str],
    step: &'static str,
}

const fn mistake(
    name: &'static str,
    submit: &'static str,
    script: &'static str,
    cause: &'static [&'static str],
    step: &'static str,
) -> Mistake {
    Mistake { name, submit, script, cause, step }
}

/// Jobs that stay as they are until someone acts.
#[rustfmt::skip]
const STUCK: &[Mistake] = &[
    mistake("executor-option", "-c spark.executor.extraJavaOptions=-javaagent:/opt/agent.jar executor-option.py",
        "import pyspark\npyspark.SparkContext().range(1).count()",
        &["executor", "missing : /opt/agent.jar"], "spark.executor.extraJavaOptions"),
    mistake("wrong-tag", "--image localhost/spark:typo hello.py", "", &["localhost/spark:typo"], "name and tag"),
    mistake("no-account", "--service-account etl hello.py", "", &["\"etl\" not found"], "create that service account"),
    mistake("no-secret", "-c spark.kubernetes.driver.secrets.db=/db hello.py", "", &["\"db\" not found"], "create the Secret"),
    mistake("no-variable", "-c spark.kubernetes.driver.secretKeyRef.KEY=db:key hello.py", "",
        &["\"db\" not found"], "create the Secret"),
    mistake("too-big", "--executor-memory 500g hello.py", "", &["700Gi", "the largest offers"], "less memory"),
    mistake("no-node", "-c spark.kubernetes.node.selector.disk=ssd hello.py", "", &["no Worker matches"], "nodeSelector"),
];

#[rustfmt::skip]
const FAILING: &[Mistake] = &[
    mistake("laptop-path", "--master local laptop-path.py",
        "from pyspark.sql import SparkSession\nSparkSession.builder.getOrCreate().read.csv('/home/me/data.csv')",
        &["PATH_NOT_FOUND", "/home/me/data.csv", "(laptop-path.py, line 2)"], "do not see your machine's files"),
    mistake("no-connector", "--master local no-connector.py",
        "import pyspark\npyspark.SparkContext().textFile('s3a://bucket/data').count()",
        &["S3AFileSystem not found"], "hadoop-aws"),
    mistake("task-error", "--master local task-error.py",
        "import pyspark\npyspark.SparkContext().range(1).map(lambda n: 1 / n).collect()",
        &["ZeroDivisionError: division by zero (task-error.py, line 2)"], "kubectl spark logs"),
    mistake("syntax", "syntax.py", "import sys\nprint 'hello'", &["SyntaxError", "(syntax.py, line 2)"], "correct that line"),
    mistake("no-module", "no-module.py", "import my_utils", &["No module named 'my_utils'"], "--py-files"),
    mistake("no-argument", "no-argument.py",
        "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('date')\nparser.parse_args()",
        &["code 2", "arguments are required: date"], "after the file's name"),
    mistake("read-only", "read-only.py", "open('/report.csv', 'w')", &["Permission denied: '/report.csv'"], "mounted volume"),
    mistake("no-file", "local:///app/main.py", "", &["can't open file '/app/main.py'"], "correct the path"),
    mistake("no-jar", "--class a.Main local:///app/etl.jar", "", &["a.Main", "/app/etl.jar does not exist"], "correct the path"),
    mistake("no-class", "--class Main empty.jar", "", &["Failed to load class Main"], "with its package"),
    mistake("no-package", "--packages a:typo:1 --files ivy.xml -c spark.jars.ivySettings=/mnt/spark-files/ivy.xml hello.py", "",
        &["unresolved dependency: a#typo;1"], "group:artifact:version"),
    mistake("driver-option", "--driver-java-options '-XX:+UseG1GC -XX:+UseParallelGC' hello.py", "",
        &["Multiple garbage collectors selected"], "JVM options"),
    mistake("python-memory", "python-memory.py", "rows = b'x' * 2**31", &["killed", "memory"], "spark.driver.memoryOverhead"),
    mistake("heap", "heap.py",
        "from pyspark import SparkContext\nSparkContext._ensure_initialized()\nSparkContext._jvm.java.util.ArrayList(10**9)",
        &["OutOfMemoryError: Java heap space"], "--driver-memory"),
    mistake("no-spark", "-c spark.kubernetes.driverEnv.SPARK_HOME=/spark hello.py", "", &["code 127"], "Spark in SPARK_HOME"),
    mistake("image-name", "--image 'My Spark' hello.py", "", &["InvalidImageName"], "name and tag"),
    mistake("evicted", "evicted.py", "import time\nprint('ready', flush=True)\ntime.sleep(600)", &["was evicted"], "supervise"),
];

/// Jobs that run at the same time. With a dozen JVMs on two cores, a driver takes over two minutes to start.
const BATCH_SIZE: usize = 3;

/// Looks for packages in an empty folder, so that the test needs no network.
const IVY: &str = r#"<ivysettings><settings defaultResolver="none"/><resolvers>
    <filesystem name="none"><artifact pattern="/none/[artifact].[ext]"/></filesystem></resolvers></ivysettings>"#;

#[test]
#[ignore = "needs a cluster"]
fn each_mistake_is_answered_with_its_cause_and_a_next_step() {
    let shell = Shell::new("cli-mistakes");
    shell.write("ivy.xml", IVY);
    shell.ok("jar --create --file empty.jar words.txt");
    let submit_job = |Mistake { name, submit, script, .. }: &Mistake| {
        shell.write(&format!("{name}.py"), script);
        shell.ok(&format!("kubectl spark submit --no-wait --properties-file spark.conf --job-name {name} {submit}"));
    };
    STUCK.iter().for_each(submit_job);

    let mut wrong = Vec::new();
    let mut judge = |mistake: &Mistake, status: &str| {
        let line = |label: &str| status.lines().find_map(|line| line.strip_prefix(label)).unwrap_or_default().trim();
        let (cause, step) = ([line("Cause:"), line("Message:")].concat(), line("Next:"));
        println!("{status}");
        if !(mistake.cause.iter().all(|words| cause.contains(words)) && step.contains(mistake.step)) {
            let log = shell.ok(&format!("kubectl spark logs {} --tail 60 || true", mistake.name));
            wrong.push(format!(
                "{} should say {:?} and {:?}:\n{status}{log}",
                mistake.name, mistake.cause, mistake.step
            ));
        }
    };
    // In reverse, so that the job with a JVM has time to start while the others make room.
    for mistake in STUCK.iter().rev() {
        let status = wait::within(Duration::from_secs(90), &format!("a next step for {}", mistake.name), || {
            let status = shell.ok(&format!("kubectl spark status {}", mistake.name));
            (status.contains("\nNext:") || status.contains("\nCause:")).then_some(status)
        });
        judge(mistake, &status);
        shell.ok(&format!("kubectl spark kill {}", mistake.name));
    }
    let mut jobs = Value::Null;
    for batch in FAILING.chunks(BATCH_SIZE) {
        batch.iter().for_each(submit_job);
        if batch.iter().any(|mistake| mistake.name == "evicted") {
            shell.start("kubectl spark logs evicted --follow").prints("ready");
            shell.namespace.pod("evicted-driver").unwrap().evict();
        }
        jobs = wait::some("every job to end", || {
            let list: Value = serde_json::from_str(&shell.ok("kubectl spark list -o json")).unwrap();
            list.items("items").iter().all(|job| job.has_condition("status.conditions", "Stalled")).then_some(list)
        });
    }
    for mistake in FAILING {
        judge(mistake, &shell.ok(&format!("kubectl spark status {}", mistake.name)));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));

    // Those who have only kubectl get the same answer, in the status and in an Event.
    let events = shell.ok("kubectl get events --field-selector type=Warning");
    for job in jobs.items("items").iter().filter(|job| FAILING.iter().any(|it| it.name == job.text("metadata.name"))) {
        has(job.text("status.message"), &[". Next: "]);
        has(&events, &[job.text("status.message")]);
    }
    has(&shell.ok("kubectl spark logs executor-option --executor failed"), &["/opt/agent.jar"]);
}
