//! spark-submit refuses Python and R in standalone cluster mode, so REST users submit SparkSubmit itself, with its
//! command line as the arguments. Drivers here run SparkSubmit anyway, so that command line becomes the request.
use super::DriverRequest;

const SPARK_SUBMIT: &str = "org.apache.spark.deploy.SparkSubmit";

/// The spark-submit options that only set a property, each with that property.
pub const SUBMIT_OPTION_PROPERTIES: &[(&str, &str)] = &[
    ("--master", "spark.master"),
    ("--deploy-mode", "spark.submit.deployMode"),
    ("--name", "spark.app.name"),
    ("--jars", "spark.jars"),
    ("--files", "spark.files"),
    ("--py-files", "spark.submit.pyFiles"),
    ("--archives", "spark.archives"),
    ("--packages", "spark.jars.packages"),
    ("--exclude-packages", "spark.jars.excludes"),
    ("--repositories", "spark.jars.repositories"),
    ("--driver-cores", "spark.driver.cores"),
    ("--driver-memory", "spark.driver.memory"),
    ("--driver-java-options", "spark.driver.extraJavaOptions"),
    ("--driver-class-path", "spark.driver.extraClassPath"),
    ("--driver-library-path", "spark.driver.extraLibraryPath"),
    ("--executor-cores", "spark.executor.cores"),
    ("--executor-memory", "spark.executor.memory"),
    ("--num-executors", "spark.executor.instances"),
    ("--total-executor-cores", "spark.cores.max"),
    ("--principal", "spark.kerberos.principal"),
    ("--keytab", "spark.kerberos.keytab"),
];

/// Parses the arguments of a request whose main class is SparkSubmit. Any other request is returned unchanged.
pub(super) fn unwrap_spark_submit(mut request: DriverRequest) -> Result<DriverRequest, String> {
    if request.main_class != SPARK_SUBMIT {
        return Ok(request);
    }
    request.main_class.clear();
    let mut arguments = std::mem::take(&mut request.arguments).into_iter();
    // As in Spark, an option overrides --conf regardless of their order.
    let mut from_options = Vec::new();
    request.main_file = loop {
        let argument =
            arguments.next().ok_or("with SparkSubmit as the main class, appArgs must name the file to run")?;
        if !argument.starts_with('-') {
            break argument;
        }
        let (option, inline) =
            argument.split_once('=').map_or((&*argument, None), |(option, value)| (option, Some(value)));
        let mut value =
            || inline.map(String::from).or_else(|| arguments.next()).ok_or(format!("{option} needs a value"));
        match option {
            "--verbose" | "-v" => {}
            "--supervise" => from_options.push(("spark.driver.supervise".into(), "true".into())),
            "--class" => request.main_class = value()?,
            "--conf" | "-c" => {
                let setting = value()?;
                let (key, value) = setting.split_once('=').ok_or("--conf needs the form name=value")?;
                request.properties.insert(key.into(), value.into());
            }
            _ => match SUBMIT_OPTION_PROPERTIES.iter().find(|(known, _)| *known == option) {
                Some((_, key)) => from_options.push(((*key).to_owned(), value()?)),
                None => return Err(format!("the option {option} is not supported in appArgs; use sparkProperties")),
            },
        }
    };
    request.properties.extend(from_options);
    request.arguments = arguments.collect();
    Ok(request)
}
