//! The flags that select the cluster, the user and the namespace.

use std::process::{Command, Stdio};

#[derive(Clone, clap::Args)]
pub struct ClusterOptions {
    /// The jobs' namespace [default: that of the context]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long, global = true)]
    pub context: Option<String>,
    /// The kubeconfig file to use
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<String>,
    /// The user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    pub impersonated_user: Option<String>,
    /// The namespace in which the operator is installed
    #[arg(long, global = true, env = "SPARK_OPERATOR_NAMESPACE", default_value = "spark-system")]
    #[arg(value_name = "NAMESPACE")]
    pub operator_namespace: String,
    /// Print each request to the API server
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Suppresses login prompts and warnings, for shell completion.
    #[arg(skip)]
    pub is_quiet: bool,
}

impl ClusterOptions {
    /// A kubectl command for the same cluster and user, without standard input or output.
    pub(super) fn build_kubectl_command(&self, arguments: &[&str]) -> Command {
        let flags = [("context", &self.context), ("kubeconfig", &self.kubeconfig), ("as", &self.impersonated_user)];
        let mut command = Command::new("kubectl");
        command.args(flags.iter().filter_map(|(name, value)| Some(format!("--{name}={}", value.as_ref()?))));
        command.args(arguments);
        if self.verbose {
            anstream::eprintln!("+ {command:?}");
        }
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        command
    }
}
