//! Submissions over REST and RPC.

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use serde_json::{Value, json};
use spark_standalone_api::names;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::fakes::{FakeCluster, VIEWER_TOKEN};
use crate::replica::{Replica, TEST_TIMEOUT, read_capture};

const PASSWORD: &str = "example-password";

async fn send_rest(replica: &Replica, action: &str, headers: &[&str]) -> (u16, Value) {
    let submission = json!({
        "action": "CreateSubmissionRequest",
        "clientSparkVersion": "4.3.0",
        "appResource": "local:///app.jar",
        "mainClass": "App",
        "sparkProperties": {"spark.database.password": PASSWORD},
    });
    let body = if action == "create" { submission.to_string() } else { String::new() };
    let method = if action.starts_with("status") { "GET" } else { "POST" };
    let (status, body) = replica.send_http(&format!("{method} /v1/submissions/{action}"), headers, &body).await;
    (status, serde_json::from_str(&body).unwrap())
}

async fn submit_over_rest(replica: &Replica) -> String {
    let (_, response) = send_rest(replica, "create", &[]).await;
    response["submissionId"].as_str().unwrap_or_else(|| panic!("{response}")).to_owned()
}

#[tokio::test]
async fn a_replica_without_a_leader_stores_reports_and_kills_a_rest_submission() {
    let cluster = Arc::<FakeCluster>::default();
    let replica = Replica::start(&cluster, Default::default(), None).await;
    let driver_id = submit_over_rest(&replica).await;
    let job = cluster.lock().jobs.values().next().unwrap().clone();
    assert_eq!(job.labels()[names::SUBMISSION_LABEL], driver_id);
    assert!(!job.data.to_string().contains(PASSWORD));
    let secret = cluster.lock().secrets.values().next().unwrap().clone();
    assert_eq!(Some(&secret.owner_references()[0].uid), job.metadata.uid.as_ref());

    assert_eq!(send_rest(&replica, &format!("status/{driver_id}"), &[]).await.1["driverState"], "SUBMITTED");
    assert_eq!(send_rest(&replica, &format!("kill/{driver_id}"), &[]).await.1["success"], true);
    assert!(cluster.lock().jobs.values().all(|job| job.annotations().contains_key(names::KILL_ANNOTATION)));

    assert_ne!(submit_over_rest(&replica).await, driver_id);
    assert_eq!(cluster.lock().jobs.len(), 2);
}

#[tokio::test]
async fn a_job_whose_secret_is_rejected_is_rolled_back() {
    let cluster = Arc::<FakeCluster>::default();
    cluster.lock().rejects_secrets = true;
    let replica = Replica::start(&cluster, Default::default(), None).await;
    assert_eq!(send_rest(&replica, "create", &[]).await.1["success"], false);
    assert_eq!(cluster.lock().created_job_count, 1);
    let rollback = async {
        while !cluster.lock().jobs.is_empty() {
            sleep(Duration::from_millis(5)).await;
        }
    };
    timeout(TEST_TIMEOUT, rollback).await.expect("the job was not deleted");
}

#[tokio::test]
async fn a_token_has_only_its_users_permissions_and_an_address_only_its_namespace() {
    let cluster = Arc::<FakeCluster>::default();
    let replica = Replica::start(&cluster, Default::default(), None).await;
    let driver_id = submit_over_rest(&replica).await;
    let (status, kill) = (format!("status/{driver_id}"), format!("kill/{driver_id}"));
    let viewer = format!("Authorization: Bearer {VIEWER_TOKEN}");
    for (action, header, expected_status) in [
        (status.as_str(), viewer.as_str(), 200),
        (&kill, &viewer, 403),
        ("create", &viewer, 403),
        (&status, "Authorization: Bearer expired", 401),
        (&status, "X-Spark-Namespace: other", 403),
    ] {
        assert_eq!(send_rest(&replica, action, &[header]).await.0, expected_status, "{action} with {header}");
    }
    assert_eq!(cluster.lock().created_job_count, 1);
    assert!(cluster.lock().jobs.values().all(|job| !job.annotations().contains_key(names::KILL_ANNOTATION)));
}

#[tokio::test]
async fn duplicates_of_an_rpc_submission_create_one_job_through_a_standby_and_across_a_failover() {
    let cluster = Arc::<FakeCluster>::default();
    let (leader, _requests) = Replica::start_leader(&cluster).await;
    let standby = Replica::start_standby(&cluster, &leader).await;
    let (direct_id, relayed_id) = tokio::join!(leader.submit_over_rpc(), standby.submit_over_rpc());
    assert_eq!(direct_id, relayed_id);

    let (next_leader, _requests) = Replica::start_leader(&cluster).await;
    assert_eq!(next_leader.submit_over_rpc().await, direct_id);
    assert_eq!(cluster.lock().created_job_count, 1);
}

#[tokio::test]
async fn only_a_replica_can_use_the_relay_port_and_read_the_overview() {
    let (leader, _requests) = Replica::start_leader(&Arc::default()).await;
    assert_eq!(leader.send_http("GET /v1/overview", &[], "").await.0, 403);

    let mut stream = TcpStream::connect(leader.relay_address).await.unwrap();
    let source = std::net::Ipv4Addr::LOCALHOST.to_ipv6_mapped().octets();
    // The server may close the connection before this write.
    let _ = stream.write_all(&[&source[..], &read_capture("17-to_master-CheckExistence")].concat()).await;
    let read = timeout(TEST_TIMEOUT, stream.read_u8()).await.unwrap();
    assert!(read.is_err(), "the server replied");
}
