//! A submission over RPC, which arrives as the command that would start Spark's DriverWrapper.
use std::collections::BTreeMap;

use spark_rpc::DriverDescription;
use spark_standalone_job_config::submission::DriverRequest;

const WRAPPER_CLASS: &str = "org.apache.spark.deploy.worker.DriverWrapper";

/// Recovers the submission from the command and the sizes in `description`.
pub fn parse_driver_description(
    description: DriverDescription,
    spark_version: String,
) -> Result<DriverRequest, String> {
    let DriverDescription { jar_url, cores, memory_mb, supervise, command, resources } = description;
    let (WRAPPER_CLASS, [_worker_url, _user_jar, main_class, arguments @ ..]) =
        (command.main_class.as_str(), command.arguments.as_slice())
    else {
        return Err(format!("the command must be spark-submit's: {WRAPPER_CLASS}, a worker URL, a jar and a class"));
    };
    // The other JVM options, the class path and the library path each duplicate a property.
    let pairs = command.java_opts.iter().filter_map(|option| option.strip_prefix("-D")?.split_once('='));
    // spark-submit shortens this timeout for its own calls, and would pass it to the driver.
    let pairs = pairs.filter(|pair| pair.0.starts_with("spark.") && *pair != ("spark.rpc.askTimeout", "10s"));
    let mut properties: BTreeMap<_, _> = pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();

    // A description always has sizes. Spark's defaults are dropped, so that the namespace's defaults apply.
    let explicit_sizes = [
        (cores != 1).then(|| ("spark.driver.cores".to_owned(), cores.to_string())),
        (memory_mb != 1024).then(|| ("spark.driver.memory".to_owned(), format!("{memory_mb}m"))),
    ];
    let amounts =
        resources.iter().map(|(name, amount)| (format!("spark.driver.resource.{name}.amount"), amount.to_string()));
    for (key, value) in explicit_sizes.into_iter().flatten().chain(amounts) {
        properties.entry(key).or_insert(value);
    }
    properties.insert("spark.driver.supervise".into(), supervise.to_string());
    Ok(DriverRequest {
        spark_version,
        main_file: jar_url,
        main_class: main_class.clone(),
        arguments: arguments.to_vec(),
        properties,
        environment: command.environment,
    })
}
