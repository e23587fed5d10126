//! A job's Spark properties: the defaults, then `sparkConf`, then the fields that map to a property.
use std::collections::BTreeMap;
use std::fmt::Display;

use serde_json::{Value, json};

use super::{FieldError, MIN_ABOVE_MAX, ValidationReport, is_local_master, parse_process_argument};
use crate::Defaults;
use spark_standalone_api::value::amount_text;
use spark_standalone_api::{JobSpec, Scalar};

/// Fields under `spec`, and the property that each one sets.
const FIELDS: &[(&str, &str)] = &[
    ("driver.cores", "spark.driver.cores"),
    ("driver.memory", "spark.driver.memory"),
    ("driver.memoryOverhead", "spark.driver.memoryOverhead"),
    ("driver.coreRequest", "spark.kubernetes.driver.request.cores"),
    ("driver.coreLimit", "spark.kubernetes.driver.limit.cores"),
    ("driver.javaOptions", "spark.driver.extraJavaOptions"),
    ("executor.cores", "spark.executor.cores"),
    ("executor.memory", "spark.executor.memory"),
    ("executor.memoryOverhead", "spark.executor.memoryOverhead"),
    ("executor.coreRequest", "spark.kubernetes.executor.request.cores"),
    ("executor.coreLimit", "spark.kubernetes.executor.limit.cores"),
    ("executor.javaOptions", "spark.executor.extraJavaOptions"),
    ("executor.instances", "spark.executor.instances"),
    ("totalExecutorCores", "spark.cores.max"),
    ("memoryOverheadFactor", "spark.driver.memoryOverheadFactor"),
    ("memoryOverheadFactor", "spark.executor.memoryOverheadFactor"),
    ("dynamicAllocation.enabled", "spark.dynamicAllocation.enabled"),
    ("dynamicAllocation.initialExecutors", "spark.dynamicAllocation.initialExecutors"),
    ("dynamicAllocation.minExecutors", "spark.dynamicAllocation.minExecutors"),
    ("dynamicAllocation.maxExecutors", "spark.dynamicAllocation.maxExecutors"),
    ("dynamicAllocation.shuffleTrackingEnabled", SHUFFLE_TRACKING),
    ("dynamicAllocation.shuffleTrackingTimeout", "spark.dynamicAllocation.shuffleTracking.timeout"),
    ("deps.jars", "spark.jars"),
    ("deps.files", "spark.files"),
    ("deps.pyFiles", "spark.submit.pyFiles"),
    ("deps.archives", "spark.archives"),
    ("deps.packages", "spark.jars.packages"),
    ("deps.excludePackages", "spark.jars.excludes"),
    ("deps.repositories", "spark.jars.repositories"),
];

/// Suffixes of properties whose value is a number, so that it does not matter if YAML has turned 0.10 into 0.1.
const NUMERIC_SUFFIXES: &[&str] =
    &["fraction", "factor", "ratio", "multiplier", "quantile", "threshold", "amount", "cores"];

const SHUFFLE_TRACKING: &str = "spark.dynamicAllocation.shuffleTracking.enabled";

pub(super) struct Property {
    pub value: String,
    /// The path of the setting that it came from, for error messages.
    pub field: String,
}

pub(super) struct Properties(BTreeMap<String, Property>);

impl Properties {
    pub fn collect(name: &str, job: &JobSpec, defaults: &Defaults, report: &mut ValidationReport) -> Self {
        let mut properties = Self(BTreeMap::new());
        properties.set_default("spark.app.name", name);
        properties.add("jobDefaults.sparkConf", "", &defaults.properties(), report);
        properties.add("spec.sparkConf", "", &job.spark_conf, report);
        properties.add("spec.hadoopConf", "spark.hadoop.", &job.hadoop_conf, report);
        let spec = json!(job);
        for (field, key) in FIELDS {
            let value = match field.split('.').fold(&spec, |value, step| &value[step]) {
                Value::Array(items) => {
                    items.iter().map(|item| format_dependency(field, item)).collect::<Vec<_>>().join(",")
                }
                Value::Null => continue,
                value => amount_text(value),
            };
            if !value.is_empty() {
                let field = format!("spec.{field}");
                properties.insert((*key).to_owned(), parse_process_argument(&field, &value.into()), field, report);
            }
        }
        properties
    }

    fn add(&mut self, parent: &str, prefix: &str, entries: &BTreeMap<String, Scalar>, report: &mut ValidationReport) {
        for (key, value) in entries {
            // The text after `=` is the intended value, which may be secret.
            if let Some((name, _)) = key.split_once(['=', '\0']) {
                let cause = "a property's name cannot contain = or NUL; write name: value";
                report.add_error(FieldError::new(format!("{parent}[{name}]"), cause));
                continue;
            }
            let field = format!("{parent}[{key}]");
            let key = key.trim();
            let is_amount =
                value.0.is_f64() && NUMERIC_SUFFIXES.iter().any(|suffix| key.to_lowercase().ends_with(suffix));
            let value = if is_amount { Ok(amount_text(&value.0)) } else { parse_process_argument(&field, value) };
            let name = key.strip_prefix(prefix).unwrap_or(key);
            self.insert(format!("{prefix}{name}"), value, field, report);
        }
    }

    fn insert(&mut self, key: String, value: Result<String, FieldError>, field: String, report: &mut ValidationReport) {
        match value {
            Ok(value) => drop(self.0.insert(key, Property { value, field })),
            Err(error) => report.add_error(error),
        }
    }

    /// Removes the properties that the operator controls. A conflicting value gives a warning if
    /// the job's result and security do not depend on it, and an error otherwise.
    pub fn check_reserved(&mut self, master: Option<&str>, report: &mut ValidationReport) {
        let uses_operator_master = master.is_none();
        let mut retained = BTreeMap::new();
        for (key, property) in std::mem::take(&mut self.0) {
            let value = property.value.trim();
            let is_true = value.eq_ignore_ascii_case("true");
            let mut ignore = |reason: &str| report.add_warning(format!("{} is ignored: {reason}", property.field));
            let cause = match key.as_str() {
                "spark.master" if master == Some(value) => continue,
                "spark.submit.deployMode" if uses_operator_master || value == "client" => continue,
                "spark.authenticate" if uses_operator_master && is_true => continue,
                "spark.authenticate.enableSaslEncryption" if !is_true => continue,
                "spark.driver.supervise" if !is_true => continue,
                "spark.master" if uses_operator_master && value.starts_with("k8s://") => {
                    ignore("the operator is the master");
                    continue;
                }
                "spark.master" => "the operator is the master; to use another, set spec.master in a SparkDriver",
                "spark.remote" => "a job runs its own driver; connect to a Spark Connect server from a plain pod",
                "spark.submit.deployMode" => "the driver always runs in its pod; remove this property",
                "spark.driver.supervise" => "set spec.supervise instead",
                "spark.driver.host" if uses_operator_master => {
                    ignore("the operator sets this to the driver pod's address");
                    continue;
                }
                "spark.shuffle.service.enabled" if uses_operator_master && is_true => {
                    "there is no shuffle service; remove this, and dynamic allocation tracks shuffle files instead"
                }
                "spark.ssl.rpc.enabled" if uses_operator_master && is_true => {
                    "the Master does not speak TLS; encrypt the pod network"
                }
                "spark.network.crypto.authEngineVersion" if uses_operator_master && value != "1" => {
                    "the Master speaks only version 1; remove this property"
                }
                "spark.network.crypto.cipher" if uses_operator_master && value != "AES/CTR/NoPadding" => {
                    "the Master speaks only AES/CTR/NoPadding; remove this property"
                }
                "spark.authenticate.enableSaslEncryption" if uses_operator_master => {
                    "the Master does not support SASL encryption; set spark.network.crypto.enabled"
                }
                key if uses_operator_master && key.starts_with("spark.authenticate") => {
                    ignore("the operator authenticates every attempt with a secret of its own");
                    continue;
                }
                "spark.driver.extraJavaOptions" | "spark.executor.extraJavaOptions" if value.contains("-Xmx") => {
                    "Spark does not allow -Xmx here; set the heap with memory"
                }
                key if !key.starts_with("spark.") => {
                    ignore("Spark reads only spark.*; see hadoopConf");
                    continue;
                }
                _ => {
                    retained.insert(key, property);
                    continue;
                }
            };
            report.add_error(FieldError::new(property.field, cause));
        }
        self.0 = retained;
        // With a local master Spark generates a secret, so the driver's ports reject unauthenticated peers.
        if master.is_none_or(is_local_master) {
            self.set_default("spark.authenticate", "true");
        }
    }

    /// Whether dynamic allocation is on. If so, shuffle tracking replaces the shuffle service.
    pub fn prepare_dynamic_allocation(&mut self, master: Option<&str>, report: &mut ValidationReport) -> bool {
        if !report.unwrap_or_record(self.parse_bool("spark.dynamicAllocation.enabled")) {
            return false;
        }
        let min = report.unwrap_or_record(self.parse_count("spark.dynamicAllocation.minExecutors", 0));
        let max = report.unwrap_or_record(self.parse_count("spark.dynamicAllocation.maxExecutors", 1));
        if min.zip(max).is_some_and(|(min, max)| min > max) {
            report.add_error(self.build_error("spark.dynamicAllocation.minExecutors", MIN_ABOVE_MAX));
        }
        if master.is_none() {
            self.set_default(SHUFFLE_TRACKING, "true");
        }
        true
    }

    pub fn parse<T, E: Display>(
        &self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>, FieldError> {
        let Some(property) = self.0.get(key) else { return Ok(None) };
        parse(property.value.trim()).map(Some).map_err(|cause| FieldError::new(&property.field, cause))
    }

    pub fn parse_bool(&self, key: &str) -> Result<bool, FieldError> {
        let flag = self.parse(key, |text| text.to_lowercase().parse().map_err(|_| "must be true or false"))?;
        Ok(flag.unwrap_or(false))
    }

    /// A count that fits the `int` in which Spark keeps it.
    pub fn parse_count(&self, key: &str, minimum: u32) -> Result<Option<u32>, FieldError> {
        let hint = if key.ends_with(".cores") { "; for a fraction of a CPU set coreRequest" } else { "" };
        self.parse(key, |text| {
            let count = text.parse().ok().filter(|count| (minimum..=i32::MAX as u32).contains(count));
            count.ok_or_else(|| format!("must be a whole number, at least {minimum}{hint}"))
        })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|property| property.value.as_str())
    }

    pub fn list_with_prefix<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a Property)> {
        self.0.iter().filter_map(move |(key, property)| Some((key.strip_prefix(prefix)?, property)))
    }

    /// Has no effect if `key` is not set.
    pub fn replace_value(&mut self, key: &str, value: String) {
        if let Some(property) = self.0.get_mut(key) {
            property.value = value;
        }
    }

    pub fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    fn set_default(&mut self, key: &str, value: &str) {
        self.0.entry(key.to_owned()).or_insert_with(|| Property { value: value.to_owned(), field: key.to_owned() });
    }

    pub fn build_error(&self, key: &str, cause: impl Display) -> FieldError {
        FieldError::new(self.0.get(key).map_or(key, |property| &property.field), cause)
    }

    /// The properties for Spark, without those for Kubernetes if they have been translated.
    pub fn into_values(self, translated: bool) -> BTreeMap<String, String> {
        let for_spark = self.0.into_iter().filter(|(key, _)| !(translated && key.starts_with("spark.kubernetes.")));
        for_spark.map(|(key, property)| (key, property.value)).collect()
    }
}

/// An entry of `deps`. Spark does not distribute a `local:` file, so it becomes a `file:` that the driver serves.
fn format_dependency(field: &str, entry: &Value) -> String {
    let url = amount_text(entry);
    // A directory on the Python path cannot be served.
    let is_served = matches!(field, "deps.files" | "deps.archives")
        || (field == "deps.pyFiles" && [".py", ".zip", ".egg"].iter().any(|suffix| url.ends_with(suffix)));
    match url.strip_prefix("local:") {
        Some(path) if is_served => format!("file:{path}"),
        _ => url,
    }
}
