//! The `/v1/attempts` protocol.

use std::sync::Arc;

use spark_standalone_controller::FencingDecision;
use spark_standalone_scheduler::JobId;
use spark_standalone_server::{LaunchSpecResponse, ReportContent, Request};

use crate::fakes::FixedLeadership;
use crate::replica::{REPLICA_NODE, Replica};

const ATTEMPT_PATH: &str = "/v1/attempts/team/job-uid/3/pod-uid";

async fn check_fencing(replica: &Replica, driver_node: &str) -> (u16, String) {
    replica.send_http(&format!("GET {ATTEMPT_PATH}?node={driver_node}"), &[], "").await
}

#[tokio::test]
async fn the_leader_and_a_standby_return_the_controllers_decision() {
    let cluster = Arc::default();
    let (leader, mut requests) = Replica::start_leader(&cluster).await;
    let standby = Replica::start_standby(&cluster, &leader).await;
    for replica in [&leader, &standby] {
        for (decision, expected_body) in
            [(FencingDecision::Run, "run"), (FencingDecision::Terminating, "alive"), (FencingDecision::Stop, "stop")]
        {
            let decide = async {
                let Some(Request::Fencing(request)) = requests.recv().await else {
                    panic!("expected Request::Fencing")
                };
                assert_eq!(request.job_id, JobId::new("team", "job-uid"));
                assert_eq!((request.sequence, request.pod_uid.as_str()), (3, "pod-uid"));
                request.reply.send(decision).unwrap();
            };
            let (response, ()) = tokio::join!(check_fencing(replica, "node-b"), decide);
            assert_eq!(response, (200, expected_body.to_owned()));
        }
    }
}

#[tokio::test]
async fn a_leader_that_does_not_decide_grants_no_start() {
    let (leader, _requests) = Replica::start_leader(&Arc::default()).await;
    assert_eq!(check_fencing(&leader, "node-b").await.0, 503);
}

#[tokio::test]
async fn a_standby_relays_a_stop_report_with_its_token() {
    let cluster = Arc::default();
    let (leader, mut requests) = Replica::start_leader(&cluster).await;
    let standby = Replica::start_standby(&cluster, &leader).await;
    assert_eq!(standby.send_http(&format!("POST {ATTEMPT_PATH}/stopped?node=a&token=abc"), &[], "").await.0, 200);
    let Ok(Request::PodReport(report)) = requests.try_recv() else { panic!("expected Request::PodReport") };
    assert!(matches!(report.content, ReportContent::DriverStopped { token } if token == "abc"));
}

#[tokio::test]
async fn without_a_leader_a_watchdog_is_reset_only_if_every_replica_confirms_an_api_outage() {
    let check = async |is_local_api_down, is_peer_api_down, driver_node| {
        let build_leadership = |is_api_down| FixedLeadership { remote_leader: None, is_api_down };
        let peer = Replica::start(&Arc::default(), build_leadership(is_peer_api_down), None).await;
        let replica = Replica::start(&Arc::default(), build_leadership(is_local_api_down), Some(&peer)).await;
        check_fencing(&replica, driver_node).await
    };
    let (confirmed, peer_disagrees, local_disagrees, same_node) = tokio::join!(
        check(true, true, "node-b"),
        check(true, false, "node-b"),
        check(false, true, "node-b"),
        check(true, true, REPLICA_NODE),
    );
    assert_eq!(confirmed, (200, "alive".to_owned()));
    assert_eq!([peer_disagrees.0, local_disagrees.0, same_node.0], [503; 3]);
}

#[tokio::test]
async fn a_standby_relays_the_status_and_body_of_a_launch_poll() {
    let poll = async |response: Option<LaunchSpecResponse>| {
        let cluster = Arc::default();
        let (leader, mut requests) = Replica::start_leader(&cluster).await;
        let standby = Replica::start_standby(&cluster, &leader).await;
        let respond = async {
            let Some(Request::GetLaunchSpec(request)) = requests.recv().await else {
                panic!("expected Request::GetLaunchSpec")
            };
            assert_eq!((request.pod_uid.as_str(), request.token.as_str()), ("pod-uid", "abc"));
            let mut reply = request.reply;
            match response {
                Some(response) => assert!(reply.send(response).is_ok()),
                None => reply.closed().await,
            }
        };
        let request_line = format!("GET {ATTEMPT_PATH}/launch?node=a&token=abc");
        tokio::join!(standby.send_http(&request_line, &[], ""), respond).0
    };
    let (ready, forbidden, pending) = tokio::join!(
        poll(Some(LaunchSpecResponse::Ready(b"ciphertext".to_vec()))),
        poll(Some(LaunchSpecResponse::Forbidden)),
        poll(None),
    );
    assert_eq!(
        [ready, forbidden, pending],
        [(200, "ciphertext".to_owned()), (403, String::new()), (204, String::new())]
    );
}
