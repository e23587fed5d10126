//! Spark's own clients, unmodified, against the Master. The tests may run two at a time.

mod access;
mod client_mode;
mod cluster_mode;
mod diagnoses;
mod http;
mod leader_election;
mod limits;
mod notebooks;
mod rest;
mod secrets;

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

static LEADER: RwLock<()> = RwLock::new(());

/// Keeps the tests that change the leader from running meanwhile.
fn steady_leader() -> RwLockReadGuard<'static, ()> {
    LEADER.read().unwrap_or_else(PoisonError::into_inner)
}

fn alone() -> RwLockWriteGuard<'static, ()> {
    LEADER.write().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps apart the namespaces of a test's two versions, which may start in the same instant.
fn topic(name: &str, image: &str) -> String {
    format!("{name}-{}", if image == e2e::spark3_image() { 3 } else { 4 })
}

/// `spark://a,b`, where a and b are the two replicas.
fn both_masters() -> String {
    let addresses: Vec<_> = e2e::operator::replicas().iter().map(|pod| format!("{}:7077", pod.address())).collect();
    assert_eq!(addresses.len(), 2);
    format!("spark://{}", addresses.join(","))
}

#[track_caller]
fn assert_has(text: &str, fragments: &[&str]) {
    for fragment in fragments {
        assert!(text.contains(fragment), "no {fragment:?} in:\n{text}");
    }
}
