//! `kubectl spark submit`.

mod create;
mod credentials;
mod files;
mod flags;
mod properties;
mod unsupported_flags;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use serde_json::json;
use spark_standalone_api::{
    DeployMode, JobKind, JobSpec, SparkApplication, SparkApplicationSpec, SparkDriver, SparkDriverSpec,
};
use spark_standalone_job_config::redaction::redact_url;
use spark_standalone_job_config::submission::{self, DriverRequest};
use spark_standalone_job_config::{Defaults, InvalidSpec, Plan, resolve};

use self::create::Manifests;
use self::credentials::extract_credentials;
use self::files::LocalFiles;
pub use self::flags::SparkFlags;
use crate::cluster::{Cluster, ClusterOptions};
use crate::follow::FollowOptions;
use crate::output::{self, DataFormat};

#[derive(clap::Args)]
pub struct Submit {
    /// The Spark image [default: the operator's]
    #[arg(long)]
    image: Option<String>,
    /// The job's exact name [default: the application's name and a suffix]
    #[arg(long, value_name = "NAME")]
    job_name: Option<String>,
    /// The service account of the driver and the executors
    #[arg(long, value_name = "NAME")]
    service_account: Option<String>,
    /// The Hadoop user to impersonate
    #[arg(long, value_name = "USER")]
    proxy_user: Option<String>,
    /// Print the manifest instead of running it; with =server the cluster checks it first
    #[arg(long, value_name = "WHERE", num_args = 0..=1, require_equals = true, default_missing_value = "client")]
    dry_run: Option<DryRun>,
    /// The format of that manifest [default: yaml]
    #[arg(short, long, requires = "dry_run")]
    output: Option<DataFormat>,
    #[command(flatten)]
    follow_options: FollowOptions,
    /// The jar, Python or R file, and its arguments. Local files, up to 1 MiB in all, are shipped with the job
    #[arg(required = true, trailing_var_arg = true, value_name = "FILE")]
    program: Vec<String>,
    #[command(flatten)]
    spark: SparkFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum DryRun {
    Client,
    Server,
}

impl Submit {
    pub async fn run(&self, options: &ClusterOptions) -> Result<ExitCode> {
        self.warn_of_late_flags();
        let mut manifests = self.build_manifests()?;
        if let Some(namespace) = &options.namespace {
            for object in manifests.secrets.iter_mut().chain([&mut manifests.job]) {
                object["metadata"]["namespace"] = json!(namespace);
            }
        }
        match self.dry_run {
            None => {
                let cluster = Cluster::new(options)?;
                return self.follow_options.follow_new_run(&cluster, manifests.create(&cluster).await?).await;
            }
            Some(DryRun::Server) => {
                let result = manifests.validate_on_server(&Cluster::new(options)?).await;
                result.context("the cluster would refuse the job")?;
            }
            Some(DryRun::Client) => {}
        }
        self.output.unwrap_or(DataFormat::Yaml).print(&manifests.into_document())?;
        Ok(ExitCode::SUCCESS)
    }

    fn build_manifests(&self) -> Result<Manifests> {
        let mut request = self.spark.build_request(&self.program)?;
        let files = LocalFiles::take_from(&mut request)?;
        let master = get_local_master(&request)?;
        // A printed manifest changes only when its input does.
        let content = (&files, &request.properties, &request.main_file, &request.arguments);
        let hash = match self.dry_run {
            Some(_) => BuildHasherDefault::<DefaultHasher>::default().hash_one(content),
            None => RandomState::new().hash_one(content),
        };
        let suffix = format!("{:06x}", hash >> 40);
        let name = self
            .job_name
            .clone()
            .unwrap_or_else(|| submission::format_job_name(&submission::resolve_app_name(&request), &suffix));
        // The Secrets of a deleted job with the same name may not have been garbage-collected yet.
        let prefix = if self.job_name.is_some() { format!("{name}-{suffix}") } else { name.clone() };

        let mut job = build_job_spec(&request)?;
        job.image.clone_from(&self.image);
        job.proxy_user.clone_from(&self.proxy_user);
        job.driver.service_account.clone_from(&self.service_account);
        // The operator's defaults are unknown here. A core request of 1m is valid under any core limit.
        let plan = resolve_job(
            &name,
            &job,
            master.as_deref(),
            &Defaults { core_request: Some("1m".into()), ..Defaults::default() },
        )?;

        let credential_secrets = extract_credentials(&prefix, &mut job, &plan);
        let secrets = files.mount(&format!("{prefix}-files"), &mut job).into_iter().chain(credential_secrets);
        let secrets = secrets.map(|secret| json!(secret)).collect();
        let (job_kind, job) = match master {
            Some(_) => (JobKind::Driver, json!(SparkDriver::new(&name, SparkDriverSpec { master, job }))),
            None => {
                let job = SparkApplication::new(&name, SparkApplicationSpec { mode: DeployMode::Cluster, job });
                (JobKind::Application, json!(job))
            }
        };
        Ok(Manifests { job_kind, job, secrets })
    }

    /// kubectl accepts flags anywhere. Here, as in spark-submit, all that follows the file goes to the application.
    fn warn_of_late_flags(&self) {
        let command = ClusterOptions::augment_args(Self::augment_args(clap::Command::new("submit")));
        // Applications commonly define these themselves.
        let ambiguous_names = ["name", "output", "verbose"];
        let own_flags: Vec<String> = command
            .get_arguments()
            .filter(|flag| !flag.is_hide_set())
            .filter_map(|flag| flag.get_long().filter(|name| !ambiguous_names.contains(name)))
            .map(|name| format!("--{name}"))
            .chain(["-n".to_owned()])
            .collect();
        let names = self.program.iter().skip(1).filter_map(|argument| argument.split('=').next());
        for name in names.filter(|name| own_flags.iter().any(|flag| flag == name)) {
            output::print_warning(&format!(
                "{name} follows the file, so it goes to the program; options go before the file"
            ));
        }
    }
}

pub fn build_job_spec(request: &DriverRequest) -> Result<JobSpec> {
    submission::build_job_spec(request).map_err(anyhow::Error::msg)
}

/// Validates and resolves the job as the operator will.
pub fn resolve_job(name: &str, job: &JobSpec, master: Option<&str>, defaults: &Defaults) -> Result<Plan> {
    let defaults = defaults.merge_with_base(&Defaults { image: Some("spark".to_owned()), ..Defaults::default() });
    resolve(name, &BTreeMap::new(), job, master, &defaults).map_err(|InvalidSpec(errors)| {
        anyhow!(errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n       "))
    })
}

/// The master of a job that needs no executors. The kubeconfig, and not `--master`, chooses the cluster.
pub fn get_local_master(request: &DriverRequest) -> Result<Option<String>> {
    match request.properties.get("spark.master") {
        None => Ok(None),
        Some(master) if master == "local" || master.starts_with("local[") => Ok(Some(master.clone())),
        Some(master) if master.starts_with("spark://") || master.starts_with("k8s://") => {
            let master = redact_url(master);
            output::print_warning(&format!(
                "the master {master} is ignored: the job goes to the cluster of kubectl's context"
            ));
            Ok(None)
        }
        Some(master) => bail!("cannot submit to the master {master:?}; remove --master and spark.master"),
    }
}
