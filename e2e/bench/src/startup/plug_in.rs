//! The `kubectl spark` commands that need a real kubelet, and so cannot be timed on simulated nodes.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Instant;

use e2e::command::{must, run};
use e2e::{Manifest, Namespace};

use crate::cluster::program;
use crate::report::{Samples, table};
use crate::spark::Process;

/// With what each prints once it has its answer.
const COMMANDS: [(&str, &str); 4] =
    [("logs idle", "WAITING"), ("workers", "node2"), ("plan --num-executors 2", "at once"), ("ui", "http://127.0.0.1")];

pub fn measure(namespace: &Namespace, runs: usize) {
    let job = namespace.submit(Manifest::idle("idle"));
    job.at_gate("end");
    let row = |(words, answer): (&str, &str)| {
        let times = Samples::from_iter((0..runs).map(|_| milliseconds(&namespace.name, words, answer)));
        vec![format!("`kubectl spark {words}`"), times.to_string()]
    };
    table("The plug-in on two real nodes, until it has printed its answer", &["", "ms"], COMMANDS.map(row));
}

fn milliseconds(namespace: &str, words: &str, answer: &str) -> f64 {
    let (mut command, start) = (Command::new(program("kubectl-spark")), Instant::now());
    command.args(["-n", namespace]).args(words.split(' ')).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut plug_in = Process(command.process_group(0).spawn().expect("the plug-in"));
    let mut lines = BufReader::new(plug_in.0.stdout.take().expect("its output")).lines().map_while(Result::ok);
    assert!(lines.any(|line| line.contains(answer)), "{words} did not print {answer}");
    let took = start.elapsed();
    // `ui` goes on serving, through a kubectl of its own.
    must(run(Command::new("bash").args(["-c", &format!("kill -- -{}", plug_in.0.id())]), ""));
    took.as_secs_f64() * 1000.0
}
