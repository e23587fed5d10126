//! The duties of a container's first process: forwarding signals, reaping orphans and killing descendants.
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::iterator::Signals;

/// Spark decommissions an executor on SIGPWR, and a JVM prints its threads on SIGQUIT.
const FORWARDED_SIGNALS: [Signal; 7] =
    [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2, Signal::POWER];
const SIGTERM_EXIT_CODE: i32 = 143;
const SIGKILL_EXIT_CODE: i32 = 137;

enum Event {
    Signal(Signal),
    Kill { reason: String },
}

pub struct Supervisor {
    sender: mpsc::Sender<Event>,
    events: mpsc::Receiver<Event>,
    /// True until the first command starts, since until then no child needs the signal.
    exits_on_sigterm: Arc<AtomicBool>,
}

#[derive(Default)]
pub struct Outcome {
    /// 128 plus the signal's number for a command that a signal ended.
    pub exit_code: i32,
    pub received_sigterm: bool,
    /// The reason given to a kill handle, unless the command exited by itself first.
    pub kill_reason: Option<String>,
}

impl Supervisor {
    /// Installs the signal handlers, without which process 1 ignores SIGTERM.
    pub fn start() -> io::Result<Self> {
        let exits_on_sigterm = Arc::new(AtomicBool::new(true));
        let sigterm = Signal::TERM.as_raw();
        signal_hook::flag::register_conditional_shutdown(sigterm, SIGTERM_EXIT_CODE, exits_on_sigterm.clone())?;
        adopt_orphans()?;
        let (sender, events) = mpsc::channel();
        Ok(Self { sender, events, exits_on_sigterm })
    }

    /// Returns a function that kills the running command for a reason.
    pub fn create_kill_handle(&self) -> impl FnOnce(String) + Send + use<> {
        let sender = self.sender.clone();
        move |reason| drop(sender.send(Event::Kill { reason }))
    }

    /// Runs `commands` in order until one fails, and returns when no descendant of this process is left.
    pub fn run_commands(&self, commands: Vec<Command>) -> io::Result<Outcome> {
        let mut signals = Signals::new(FORWARDED_SIGNALS.iter().chain([&Signal::CHILD]).map(|it| it.as_raw()))?;
        let sender = self.sender.clone();
        thread::spawn(move || {
            signals.forever().filter_map(Signal::from_named_raw).try_for_each(|it| sender.send(Event::Signal(it)))
        });
        self.exits_on_sigterm.store(false, Ordering::SeqCst);

        let mut outcome = Outcome::default();
        for command in commands {
            outcome.exit_code = if outcome.kill_reason.is_some() {
                SIGKILL_EXIT_CODE
            } else if outcome.received_sigterm {
                SIGTERM_EXIT_CODE
            } else {
                self.run_command(command, &mut outcome)
            };
            if outcome.exit_code != 0 {
                break;
            }
        }
        kill_descendants();
        outcome.kill_reason.take_if(|_| outcome.exit_code != SIGKILL_EXIT_CODE);
        Ok(outcome)
    }

    /// Returns the exit code that a shell would report.
    fn run_command(&self, mut command: Command, outcome: &mut Outcome) -> i32 {
        let pid = match command.process_group(0).spawn() {
            Ok(child) => Pid::from_child(&child),
            Err(error) => {
                eprintln!("Error: cannot run {}: {error}", command.get_program().display());
                return if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
            }
        };
        // `pid` cannot be reused before it is reaped, so a signal fails only if the child has just exited.
        loop {
            match self.events.recv().expect("`self.sender` keeps the channel open") {
                Event::Signal(Signal::CHILD) => {
                    if let Some(exit_code) = reap_children(pid) {
                        return exit_code;
                    }
                }
                Event::Signal(signal) => {
                    outcome.received_sigterm |= signal == Signal::TERM;
                    process::kill_process(pid, signal).ok();
                }
                Event::Kill { reason } => {
                    outcome.kill_reason = Some(reason);
                    process::kill_process_group(pid, Signal::KILL).ok();
                }
            }
        }
    }
}

/// Makes this process the parent of its orphaned descendants, even where it is not process 1.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(process::set_child_subreaper(Some(process::getpid()))?)
}

/// Reaps the children that have exited, and returns the exit code of `pid` if it is one of them.
fn reap_children(pid: Pid) -> Option<i32> {
    while let Ok(Some((child, status))) = process::wait(WaitOptions::NOHANG) {
        if child == pid {
            return status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
        }
    }
    None
}

/// Kills and reaps all descendants. After `adopt_orphans`, each generation becomes children when its parents exit.
pub fn kill_descendants() {
    loop {
        let mut children = list_children();
        children.retain(|child| process::kill_process(*child, Signal::KILL).is_ok());
        if children.is_empty() {
            return;
        }
        for child in children {
            process::waitpid(Some(child), WaitOptions::empty()).ok();
        }
    }
}

fn list_children() -> Vec<Pid> {
    let own_pid = std::process::id().to_string();
    let is_child = |pid: &Pid| {
        let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
        // The format is `PID (COMMAND) STATE PARENT_PID ...`, and COMMAND can contain any byte.
        let stat = String::from_utf8_lossy(&stat);
        stat.rsplit(')').next().and_then(|fields| fields.split_whitespace().nth(1)) == Some(&own_pid)
    };
    list_processes().filter(is_child).collect()
}

pub fn list_processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}
