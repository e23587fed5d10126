//! Converts spark-submit's properties to the fields of a spec, without the namespace's defaults and limits.
use std::collections::BTreeMap;

use super::DriverRequest;
use spark_standalone_api::{Dependencies, JobSpec, RoleSpec, size};

/// The properties that list files for the driver to fetch.
pub const FILE_LISTS: [&str; 4] = ["spark.jars", "spark.files", "spark.submit.pyFiles", "spark.archives"];

/// A name for Kubernetes, short enough to take a suffix.
pub fn slugify(app_name: &str) -> String {
    let words: Vec<_> = app_name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug = format!("{:.40}", words.join("-")).trim_end_matches('-').to_ascii_lowercase();
    if slug.is_empty() { "spark".into() } else { slug }
}

/// The spec that runs the request's main file, class, arguments and properties.
///
/// A value that its field could not hold stays in `sparkConf`, where [`crate::resolve()`] reports it.
pub fn build_job_spec(request: &DriverRequest) -> Result<JobSpec, String> {
    let mut properties = Properties(request.properties.clone());
    properties.0.retain(|key, _| !["spark.master", "spark.submit.deployMode"].contains(&key.as_str()));
    let supervise = properties.0.remove("spark.driver.supervise").map(|text| text.trim().to_lowercase().parse());
    let supervise = supervise.transpose().map_err(|_| "spark.driver.supervise must be true or false")?;
    let [mut jars, files, py_files, archives] = FILE_LISTS.map(|key| properties.take_list(key));
    // spark-submit adds the main file to the jars, and will again in the driver's pod.
    jars.retain(|jar| *jar != request.main_file);
    let deps = Dependencies {
        jars,
        files,
        py_files,
        archives,
        packages: properties.take_list("spark.jars.packages"),
        exclude_packages: properties.take_list("spark.jars.excludes"),
        repositories: properties.take_list("spark.jars.repositories"),
    };
    Ok(JobSpec {
        main_application_file: Some(request.main_file.clone()),
        main_class: Some(request.main_class.clone()).filter(|class| !class.is_empty()),
        arguments: request.arguments.iter().map(|argument| argument.as_str().into()).collect(),
        deps: Some(deps).filter(|deps| *deps != Dependencies::default()),
        supervise: supervise.filter(|on| *on),
        driver: properties.take_role("driver"),
        executor: RoleSpec {
            instances: properties.take_count("spark.executor.instances"),
            ..properties.take_role("executor")
        },
        total_executor_cores: properties.take_count("spark.cores.max"),
        spark_conf: properties.0.into_iter().map(|(key, value)| (key, value.into())).collect(),
        ..JobSpec::default()
    })
}

/// The properties that no field has taken yet.
struct Properties(BTreeMap<String, String>);

impl Properties {
    fn take<T>(&mut self, key: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let value = parse(self.0.get(key)?.trim())?;
        self.0.remove(key);
        Some(value)
    }

    fn take_count(&mut self, key: &str) -> Option<u32> {
        self.take(key, |text| text.parse::<i32>().ok().filter(|count| *count > 0)?.try_into().ok())
    }

    fn take_list(&mut self, key: &str) -> Vec<String> {
        let list = self.0.remove(key).unwrap_or_default();
        list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
    }

    fn take_role(&mut self, role: &str) -> RoleSpec {
        let memory = |text: &str| Some(format!("{}m", size::parse_mebibytes(text).ok()?).into());
        RoleSpec {
            cores: self.take_count(&format!("spark.{role}.cores")).map(Into::into),
            memory: self.take(&format!("spark.{role}.memory"), memory),
            ..RoleSpec::default()
        }
    }
}
