//! The launcher as a container's first process.
use std::fs;

use rustix::process::Signal;

use crate::container::{Container, build_command};
use crate::server::wait_until;

#[test]
fn signals_are_forwarded_to_the_jvm() {
    let signals = [(Signal::TERM, "TERM"), (Signal::POWER, "PWR"), (Signal::USR1, "USR1"), (Signal::USR2, "USR2")];
    for (signal, name) in signals {
        let jvm = format!("trap 'exit 9' {name}; echo >ready; sleep 60 & wait");
        let executor = Container::new(&jvm).start_executor(&build_command());
        executor.wait_for_file("ready");
        executor.send_signal(signal);
        executor.assert_exits_with(9);
    }
}

#[test]
fn sigterm_before_the_jvm_starts_ends_the_container() {
    let driver = Container::new("");
    driver.master.set_response(200, "wait");
    let driver = driver.start_driver("{}");
    driver.master.wait_for_more_requests(1);
    driver.send_signal(Signal::TERM);
    assert!(!driver.assert_exits_with(143).has_started_jvm());
}

#[test]
fn orphans_are_adopted_and_reaped() {
    let jvm = "echo $PPID >launcher; (sleep 60 & echo $! >pid); cp pid orphan; sleep 60";
    let mut executor = Container::new(jvm).start_executor(&build_command());
    executor.wait_for_file("orphan");
    let pid = executor.read_file("orphan").trim().to_owned();
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    assert!(status.contains(&format!("PPid:\t{}", executor.read_file("launcher"))), "{status}");
    rustix::process::kill_process(rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    wait_until("the orphan is reaped", || !fs::exists(format!("/proc/{pid}")).unwrap());
    assert!(executor.is_running());
}

#[test]
fn exit_codes_are_those_of_a_shell() {
    let driver = Container::new("kill -KILL $$").start_driver("supervise: true").assert_exits_with(137);
    assert_eq!(driver.read_file("termination-log"), "");

    let driver = Container::new("").with_env(&[("SPARK_HOME", "/nonexistent")]).start_driver("{}");
    assert!(driver.assert_exits_with(127).read_file("stderr").contains("/nonexistent/bin/spark-submit"));
}
