//! Elections against an in-memory Lease. Tests move the recorded deadlines instead of waiting for them.

use futures::FutureExt;

use super::*;
use crate::testing::MockApiServer;

/// Returns a replica with `leader_settings` and one with the defaults.
fn create_replicas(leader_settings: ElectionSettings) -> [LeaderElector; 2] {
    let client = MockApiServer::default().create_client();
    [("a", [10, 0, 0, 1], leader_settings), ("b", [10, 0, 0, 2], ElectionSettings::default())].map(
        |(pod_name, ip, settings)| {
            let (namespace, lease_name, pod_ip) = ("spark-system", "spark-master", ip.into());
            let options =
                ElectionOptions { namespace, lease_name, pod_name, pod_ip, settings, worker_timeout_seconds: 600 };
            LeaderElector::new(client.clone(), &options)
        },
    )
}

async fn acquire_lease(elector: &mut LeaderElector) -> LeaseGuard {
    let mut leadership = elector.subscribe();
    let (guard, result) = tokio::join!(biased; leadership.wait_for_renewal(), elector.try_acquire_or_renew());
    result.unwrap();
    guard
}

/// Has the effect of `seconds` passing without a request to the API server.
fn advance_time(elector: &mut LeaderElector, seconds: u64) {
    let rewind = |instant: &mut Instant| *instant -= Duration::from_secs(seconds);
    elector.observed.iter_mut().for_each(|(_, changed_at)| rewind(changed_at));
    elector.state.send_modify(|state| {
        let instants = [&mut state.valid_until, &mut state.resumable_until, &mut state.last_contact];
        instants.into_iter().flatten().for_each(rewind);
    });
}

/// `None` while the epoch is suspended.
fn poll_validity(guard: &LeaseGuard) -> Option<bool> {
    guard.wait_until_valid().now_or_never()
}

#[tokio::test]
async fn an_epoch_resumes_if_no_other_replica_held_the_lease() {
    let [mut leader, _] = create_replicas(ElectionSettings::default());
    let guard = acquire_lease(&mut leader).await;
    advance_time(&mut leader, 9);
    assert_eq!(poll_validity(&guard), None);
    assert!(guard.wait_until_invalid().now_or_never().is_some());
    assert!(!leader.subscribe().confirms_api_outage());

    let (is_valid, result) = tokio::join!(biased; guard.wait_until_valid(), leader.try_acquire_or_renew());
    result.unwrap();
    assert!(is_valid);
}

#[tokio::test]
async fn an_epoch_ends_if_another_replica_held_the_lease() {
    for is_released in [false, true] {
        let [mut leader, mut standby] = create_replicas(ElectionSettings::default());
        let guard = acquire_lease(&mut leader).await;
        standby.try_acquire_or_renew().await.unwrap();
        advance_time(&mut leader, 9);
        advance_time(&mut standby, 9);
        assert_eq!(poll_validity(&acquire_lease(&mut standby).await), Some(true));
        if is_released {
            standby.release_lease().await;
        }

        leader.try_acquire_or_renew().await.unwrap();
        assert_eq!(poll_validity(&guard), Some(false));
        assert_eq!(leader.state.borrow().is_held(), is_released);
    }
}

#[tokio::test]
async fn an_epoch_ends_at_the_resume_deadline() {
    let [mut leader, _] = create_replicas(ElectionSettings::default());
    let guard = acquire_lease(&mut leader).await;
    advance_time(&mut leader, 16);
    assert_eq!(poll_validity(&guard), Some(false));
    assert!(leader.subscribe().confirms_api_outage());

    assert_eq!(poll_validity(&acquire_lease(&mut leader).await), Some(true));
    assert_eq!(poll_validity(&guard), Some(false));
}

#[tokio::test]
async fn a_standby_waits_for_the_holders_lease_duration() {
    let [mut leader, mut standby] =
        create_replicas(ElectionSettings { lease_duration_seconds: 40, renew_deadline_seconds: 30 });
    let guard = acquire_lease(&mut leader).await;
    standby.try_acquire_or_renew().await.unwrap();
    advance_time(&mut leader, 20);
    advance_time(&mut standby, 20);
    standby.try_acquire_or_renew().await.unwrap();
    assert_eq!((poll_validity(&guard), standby.state.borrow().is_held()), (Some(true), false));

    advance_time(&mut standby, 20);
    standby.try_acquire_or_renew().await.unwrap();
    assert!(standby.state.borrow().is_held());
}

#[test]
fn invalid_settings_are_rejected_by_name() {
    for (lease_duration_seconds, renew_deadline_seconds, worker_timeout_seconds, expected_error) in [
        (8, 6, 10, None),
        (90, 75, 150, None),
        (8, 3, 60, Some("renewDeadlineSeconds (3) must be at least 4")),
        (7, 6, 60, Some("less than leaseDurationSeconds (7)")),
        (90, 75, 60, Some("half of scheduling.workerTimeoutSeconds (60)")),
    ] {
        let result =
            ElectionSettings { lease_duration_seconds, renew_deadline_seconds }.validate(worker_timeout_seconds);
        match (result, expected_error) {
            (Err(error), Some(expected)) => assert!(error.contains(expected), "{error}"),
            (result, expected) => assert_eq!(result.err().as_deref(), expected),
        }
    }
}

#[test]
fn a_short_worker_timeout_shortens_the_suspension() {
    let get_resume_seconds =
        |worker_timeout| ElectionSettings::default().compute_timeouts(worker_timeout).resume_deadline.as_secs();
    assert_eq!([10, 20, 60, 600].map(get_resume_seconds), [6, 10, 16, 16]);
}
