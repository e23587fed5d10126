//! Bad input on both ports is refused quickly, while other clients are served.

use e2e::local::LocalCluster;
use e2e::{Client, Fields, Namespace, Pod, Session, json, operator};

use crate::http::Rest;
use crate::{assert_has, steady_leader};

const PORTS: [&str; 2] = ["6066", "7077"];

/// The seconds until the Master hung up, and what it said.
fn outcome(exchange: &Session) -> (f64, String) {
    let output = exchange.succeeds();
    let (seconds, reply) = output.split_once(' ').expect("a time and a reply");
    (seconds.parse().expect("seconds"), reply.to_owned())
}

#[test]
#[ignore = "needs a cluster"]
fn a_client_past_a_limit_is_cut_off_and_others_are_served() {
    let _steady = steady_leader();
    let namespace = Namespace::new("limits");
    let [rude, crowd, polite] = ["rude", "crowd", "polite"].map(|name| Client::named(name).start(&namespace));
    let (replicas, leader) = (operator::replicas(), operator::leader());
    let send = |client: &Client, port, case| client.python(include_str!("limits.py"), &[leader.address(), port, case]);
    let id = Rest::from(&polite).queue("polite");

    // The handshake's 20 s hold for a stranger; a labelled pod needs no handshake.
    let stranger = Client::named("stranger").unlabelled().start(&namespace);
    let mut slow = vec![(send(&stranger, "7077", "half-frame"), 20.0)];
    for port in PORTS {
        slow.extend(["silence", "half-headers"].map(|case| (send(&rude, port, case), 10.0)));
    }

    for case in ["huge-frame", "large-frame"] {
        let (seconds, _) = outcome(&send(&rude, "7077", case));
        assert!(seconds < 3.0, "{case} took {seconds} s");
    }
    for port in PORTS {
        for (case, status) in [("large-body", "413"), ("huge-body", "413"), ("deep-json", "400")] {
            let (seconds, reply) = outcome(&send(&rude, port, case));
            assert!(seconds < 3.0, "{case} on {port} took {seconds} s");
            assert_has(&reply, &[&format!("HTTP/1.1 {status}"), "ErrorResponse"]);
        }

        let connections = send(&crowd, port, "crowd");
        assert_eq!(connections.prints("KEPT "), "512", "on port {port}");
        assert_has(&connections.output(), &["HTTP/1.1 503", "too many connections"]);
        let rest = Rest::from(&polite).at(leader.address(), port);
        assert_eq!(rest.state(&id), "SUBMITTED");
        assert!(connections.is_running());
        connections.succeeds();
    }

    for (exchange, limit) in slow {
        let (seconds, _) = outcome(&exchange);
        assert!((limit - 1.0..limit + 3.0).contains(&seconds), "cut off after {seconds} s instead of {limit}");
    }
    assert_eq!(Rest::from(&crowd).at(leader.address(), "6066").state(&id), "SUBMITTED");
    replicas.iter().for_each(|replica| replica.assert_undisturbed());
}

/// The peak resident memory of a replica's process, which the local cluster runs on this machine.
fn read_peak_memory_mb(replica: &Pod) -> u64 {
    let uid = replica.object.text("metadata.uid");
    let read_peak_kb = |process: std::path::PathBuf| {
        let read_file = |name| std::fs::read_to_string(process.join(name)).ok();
        read_file("cgroup").filter(|cgroup| cgroup.contains(uid))?;
        read_file("status")?
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok())
    };
    let processes = std::fs::read_dir("/proc").expect("a readable /proc").flatten();
    let peak_kb: Option<u64> = processes.filter_map(|entry| read_peak_kb(entry.path())).max();
    peak_kb.expect("a process in the replica's cgroup") / 1024
}

#[test]
#[ignore = "needs a cluster"]
fn unfinished_requests_take_bounded_memory_and_others_are_served() {
    const MAX_GROWTH_MB: u64 = 100;
    let _steady = steady_leader();
    let (_cluster, namespace) = (LocalCluster::required(), Namespace::new("unfinished"));
    let [sender, other] = ["sender", "other"].map(|name| Client::named(name).start(&namespace));
    let leader = operator::leader();
    let standby = operator::replicas().into_iter().find(|replica| *replica != leader).expect("two replicas");
    let initial_peaks = [&leader, &standby].map(|replica| (replica, read_peak_memory_mb(replica)));

    for (replica, port, kind) in
        [(&leader, "6066", "bodies"), (&leader, "7077", "frames"), (&standby, "7077", "frames")]
    {
        let requests = sender.python(include_str!("unfinished.py"), &[replica.address(), port, kind]);
        assert_eq!(requests.prints("GATE "), "stop");
        assert!(kind == "frames" || requests.prints("REJECTED ") != "0", "no body was rejected with 503");
        let large_property = json!({"spark.e2e.padding": "x".repeat(100_000)});
        Rest::from(&other).at(replica.address(), port).create("large", large_property).granted();
        requests.succeeds();
    }

    for (replica, initial_peak_mb) in initial_peaks {
        let peak_mb = read_peak_memory_mb(replica);
        println!("MEASURED peak memory of {}: from {initial_peak_mb} MB to {peak_mb} MB", replica.name);
        assert!(
            peak_mb < initial_peak_mb + MAX_GROWTH_MB,
            "{replica:?} grew from {initial_peak_mb} MB to {peak_mb} MB"
        );
        replica.assert_undisturbed();
    }
}
