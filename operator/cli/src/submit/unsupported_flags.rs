//! The flags of spark-submit that are refused, each with its alternative.

const KERBEROS: &str = "mount the keytab with -c spark.kubernetes.driver.secrets.SECRET=/DIRECTORY, and set \
    spark.kerberos.keytab and spark.kerberos.principal with -c";

/// Each flag's name and its alternative.
const ALTERNATIVES: &[(&str, &str)] = &[
    ("queue", "it names a YARN queue; remove it, and choose the job's namespace with -n"),
    ("principal", KERBEROS),
    ("keytab", KERBEROS),
    ("remote", "a job runs its own driver; use `pyspark --remote` for a Spark Connect server"),
    ("kill", "use `kubectl spark kill JOB`, which also takes a driver id"),
    ("status", "use `kubectl spark status JOB`, which also takes a driver id"),
];

/// Hidden arguments that fail to parse with any value, so that clap exits with its code for a usage error.
pub fn build_arguments() -> impl Iterator<Item = clap::Arg> {
    ALTERNATIVES.iter().map(|&(name, alternative)| {
        clap::Arg::new(name)
            .long(name)
            .hide(true)
            .num_args(0..=1)
            .default_missing_value("")
            .value_parser(Refusal(alternative))
    })
}

#[derive(Clone)]
struct Refusal(&'static str);

impl clap::builder::TypedValueParser for Refusal {
    type Value = String;

    fn parse_ref(
        &self,
        _: &clap::Command,
        flag: Option<&clap::Arg>,
        _: &std::ffi::OsStr,
    ) -> Result<String, clap::Error> {
        let name = flag.and_then(clap::Arg::get_long).unwrap_or_default();
        Err(clap::Error::raw(
            clap::error::ErrorKind::UnknownArgument,
            format!("--{name} is not supported: {}\n", self.0),
        ))
    }
}
