//! The jobs that are timed. Their sources are in `e2e/bench/jobs`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use e2e::command::{must, run};
use e2e::project_file;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Job {
    Jar,
    Python,
    Sql,
    Dynamic,
    Long,
}

pub type Properties = BTreeMap<String, String>;

impl Job {
    pub fn title(self) -> &'static str {
        match self {
            Self::Jar => "A small jar job, from submission to its result",
            Self::Python => "A PySpark job, from submission to its result",
            Self::Sql => "A SQL job, from submission to its result",
            Self::Dynamic => "Dynamic allocation, from the request for a second executor to its result",
            Self::Long => "A CPU-bound job, once its executors have started",
        }
    }

    pub fn file(self) -> &'static str {
        if self == Self::Python { "words.py" } else { "jobs.jar" }
    }

    pub fn class(self) -> Option<&'static str> {
        match self {
            Self::Jar => Some("Sum"),
            Self::Dynamic => Some("Grow"),
            Self::Python => None,
            Self::Sql => Some("Orders"),
            Self::Long => Some("Crunch"),
        }
    }

    pub fn result(self) -> &'static str {
        match self {
            Self::Jar | Self::Dynamic => "10",
            Self::Python => "2000",
            Self::Sql => "4950000",
            Self::Long => "8000000000-30000000-45000000",
        }
    }

    /// Two executors of one core, or the second on demand. All else is each contestant's default.
    pub fn properties(self) -> Properties {
        let counts: &[_] = if self == Self::Dynamic {
            &[
                ("spark.dynamicAllocation.enabled", "true"),
                ("spark.dynamicAllocation.minExecutors", "1"),
                ("spark.dynamicAllocation.shuffleTracking.enabled", "true"),
                ("spark.dynamicAllocation.schedulerBacklogTimeout", "1h"),
            ]
        } else {
            &[("spark.executor.instances", "2"), ("spark.cores.max", "2")]
        };
        let all = counts.iter().chain(&[("spark.executor.cores", "1"), ("spark.app.name", "bench")]);
        all.map(|(key, value)| (key.to_string(), value.to_string())).collect()
    }
}

/// Puts every job's file into `folder`.
pub fn build(spark_home: &Path, folder: &Path) {
    let sources = project_file("e2e/bench/jobs");
    let (jars, classes) = (spark_home.join("jars/*"), folder.join("classes"));
    let mut javac = Command::new("javac");
    javac.current_dir(&sources).args(["-proc:none", "-cp"]).arg(jars).arg("-d").arg(&classes);
    must(run(javac.args(["Clock.java", "Sum.java", "Grow.java", "Orders.java", "Crunch.java"]), ""));
    must(run(Command::new("jar").current_dir(folder).args(["--create", "--file=jobs.jar", "-C", "classes", "."]), ""));
    fs::copy(sources.join("words.py"), folder.join("words.py")).expect("words.py");
}
