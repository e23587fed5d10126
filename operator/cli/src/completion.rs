//! Shell completion. kubectl runs `kubectl_complete-spark` with the words typed so far, and reads one candidate per
//! line and then a directive.

use std::time::Duration;

use anstream::println;
use clap::{Arg, Command, FromArgMatches};
use k8s_openapi::api::core::v1::Namespace;
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use crate::cluster::{Cluster, ClusterOptions, read_kubeconfig};
use crate::job_api::list_jobs;

pub const REQUEST_COMMAND: &str = "__complete";
/// Cobra's `ShellCompDirectiveDefault` and `ShellCompDirectiveNoFileComp`.
const COMPLETE_FILES_DIRECTIVE: &str = ":0";
const NO_FILES_DIRECTIVE: &str = ":4";
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);

pub fn print_script() {
    println!("#!/bin/sh\nexec kubectl-spark {REQUEST_COMMAND} \"$@\"");
}

/// Completes the process's arguments for the command line that `root` defines.
pub async fn print_candidates(root: Command) {
    let mut words: Vec<String> = std::env::args_os().skip(2).map(|word| word.to_string_lossy().into_owned()).collect();
    let prefix = words.pop().unwrap_or_default();
    let candidates = tokio::time::timeout(LOOKUP_TIMEOUT, list_candidates(root, &words, &prefix)).await.ok().flatten();
    for candidate in candidates.iter().flatten().filter(|candidate| candidate.starts_with(&prefix)) {
        println!("{candidate}");
    }
    println!("{}", if candidates.is_some() { NO_FILES_DIRECTIVE } else { COMPLETE_FILES_DIRECTIVE });
}

/// `None` lets the shell complete file names.
async fn list_candidates(mut root: Command, words: &[String], prefix: &str) -> Option<Vec<String>> {
    let parser = root.clone().no_binary_name(true).ignore_errors(true);
    root.build();
    let Some(command) = words.iter().find_map(|word| root.find_subcommand(word)) else {
        let describe =
            |command: &Command| format!("{}\t{}", command.get_name(), command.get_about().unwrap_or_default());
        return Some(root.get_subcommands().map(describe).collect());
    };
    let is_last_word = |flag: &&Arg| {
        let spellings =
            [flag.get_long().map(|long| format!("--{long}")), flag.get_short().map(|short| format!("-{short}"))];
        flag.get_action().takes_values() && spellings.iter().flatten().any(|spelling| Some(spelling) == words.last())
    };
    if let Some(flag) = command.get_arguments().find(is_last_word) {
        return list_flag_values(flag, &parse_cluster_options(parser, &words[..words.len() - 1])?).await;
    }
    if prefix.starts_with('-') {
        let describe = |flag: &Arg| Some(format!("--{}\t{}", flag.get_long()?, flag.get_help()?));
        return Some(command.get_arguments().filter(|flag| !flag.is_hide_set()).filter_map(describe).collect());
    }
    match command.get_positionals().next().map(|positional| positional.get_id().as_str()) {
        Some("job" | "jobs") => {
            let cluster = Cluster::new(&parse_cluster_options(parser, words)?).ok()?;
            Some(list_jobs(&cluster, false, None).await.ok()?.into_iter().map(|job| job.name).collect())
        }
        Some(_) => None,
        None => Some(Vec::new()),
    }
}

async fn list_flag_values(flag: &Arg, options: &ClusterOptions) -> Option<Vec<String>> {
    match flag.get_long()? {
        "namespace" | "operator-namespace" => {
            let namespaces: Api<Namespace> = Api::all(Cluster::new(options).ok()?.client);
            Some(namespaces.list(&ListParams::default()).await.ok()?.iter().map(ResourceExt::name_any).collect())
        }
        "context" => Some(read_kubeconfig(options).ok()?.contexts.into_iter().map(|context| context.name).collect()),
        _ => Some(flag.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect())
            .filter(|values: &Vec<_>| !values.is_empty()),
    }
}

/// Reads the options from an incomplete command line.
fn parse_cluster_options(parser: Command, words: &[String]) -> Option<ClusterOptions> {
    let options = ClusterOptions::from_arg_matches(&parser.try_get_matches_from(words).ok()?).ok()?;
    Some(ClusterOptions { is_quiet: true, ..options })
}
