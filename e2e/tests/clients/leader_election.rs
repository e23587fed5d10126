//! The Lease's renewals: their priority in the API server, and a leader that misses some.

use e2e::command::kubectl;
use e2e::local::LocalCluster;
use e2e::{Fields, Manifest, Namespace, chart, json, operator, wait};

use crate::{alone, assert_has};

#[test]
fn the_chart_passes_valid_timings_and_rejects_invalid_ones() {
    let render_chart = |lease_duration: u32, renew_deadline: u32, worker_timeout: u32| {
        chart::render(&json!({
            "leaderElection": {"leaseDurationSeconds": lease_duration, "renewDeadlineSeconds": renew_deadline},
            "scheduling": {"workerTimeoutSeconds": worker_timeout},
        }))
    };
    let manifests = render_chart(90, 75, 150).unwrap();
    assert_has(&manifests, &[r#""leaseDurationSeconds": 90"#, r#""renewDeadlineSeconds": 75"#]);
    assert_has(&render_chart(8, 7, 60).unwrap_err(), &["less than leaseDurationSeconds (8)"]);
    assert_has(&render_chart(90, 75, 60).unwrap_err(), &["half of scheduling.workerTimeoutSeconds (60)"]);
}

#[test]
#[ignore = "needs a cluster"]
fn lease_renewals_use_the_leader_election_priority_level() {
    let count_requests = || {
        let series = r#"apiserver_flowcontrol_dispatched_requests_total{flow_schema="spark-master-leader-election",priority_level="leader-election"} "#;
        let metrics = kubectl(&["get", "--raw", "/metrics"]);
        metrics.lines().find_map(|line| line.strip_prefix(series)?.parse::<f64>().ok()).unwrap_or_default()
    };
    operator::settle();
    let initial_count = count_requests();
    wait::until("a request that matches the chart's FlowSchema", || count_requests() > initial_count);
}

#[test]
#[ignore = "needs a cluster"]
fn a_leader_that_misses_its_renew_deadline_resumes_if_no_replica_took_over() {
    let _alone = alone();
    let (cluster, namespace) = (LocalCluster::required(), Namespace::new("lease"));
    let submit_queued_job = |name| {
        let job = namespace.submit(Manifest::idle(name).with(json!({"nodeSelector": {"e2e": "nowhere"}})));
        job.wait_state("SUBMITTED").number("record.writer")
    };
    let initial_term = submit_queued_job("before");
    let leader = operator::leader();
    let standby = operator::replicas().into_iter().find(|replica| *replica != leader).expect("two replicas");
    let count_log_lines = |message: &str| leader.log().matches(message).count();
    let [suspension_count, resumption_count] = ["leadership suspended", "leadership resumed"].map(count_log_lines);

    let _standby_pause = cluster.pause(&standby);
    let leader_pause = cluster.pause(&leader);
    // Over the renew deadline of 6 s, and under the 16 s after which the term ends.
    std::thread::sleep(std::time::Duration::from_secs(7));
    drop(leader_pause);

    assert_eq!(submit_queued_job("after"), initial_term);
    assert_eq!(count_log_lines("leadership suspended"), suspension_count + 1);
    assert_eq!(count_log_lines("leadership resumed"), resumption_count + 1);
}
