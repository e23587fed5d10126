//! A watch as a stream of changes that includes every deletion.

use std::collections::HashSet;
use std::fmt::Debug;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use kube::runtime::watcher;
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use tracing::warn;

use super::{RetryPolicy, WithoutManagedFields};

/// Also bounds the time to detect a dead connection.
const WATCH_TIMEOUT_SECONDS: u32 = 45;
/// The maximum delay is short, because scheduling uses stale state while a watch is down.
pub const WATCH_RETRY_POLICY: RetryPolicy = RetryPolicy::new(Duration::from_millis(200), Duration::from_millis(3200));
/// A whole page is held in memory, and a parsed pod takes about 30 kB.
const PAGE_SIZE: u32 = 200;

#[derive(Debug, PartialEq)]
pub enum Change<T> {
    /// The object with this UID exists, or did just before its deletion.
    Applied(String, T),
    Deleted(String),
    /// A complete list has been delivered: at the start, and again after each gap in the watch.
    Listed,
}

pub fn build_watcher_config(label_selector: &str) -> watcher::Config {
    watcher::Config::default().labels(label_selector).timeout(WATCH_TIMEOUT_SECONDS).page_size(PAGE_SIZE)
}

/// The stream never ends. `convert` reduces each object on arrival, so that no complete list is held in memory.
pub fn watch_changes<K, T>(
    api: Api<WithoutManagedFields<K>>,
    label_selector: &str,
    convert: impl Fn(K) -> T + Send,
) -> impl Stream<Item = Change<T>> + Send
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    T: Send,
{
    let url = api.resource_url().to_owned();
    let (mut known_uids, mut failure_count) = (KnownUids::default(), 0_u32);
    let events = watcher(api, build_watcher_config(label_selector));
    let batches = events.then(move |event| {
        // kube's own backoff resets on each `Init` event, so it would never grow while lists fail.
        failure_count = match &event {
            Err(_) => failure_count.saturating_add(1),
            Ok(watcher::Event::Init | watcher::Event::InitApply(_)) => failure_count,
            Ok(_) => 0,
        };
        let changes = event.map(|event| known_uids.apply(event, |WithoutManagedFields(object)| convert(object)));
        let changes = changes.map_err(|error| warn!(url, %error, "a watch failed and will resume"));
        async move {
            if changes.is_err() {
                tokio::time::sleep(WATCH_RETRY_POLICY.get_delay(failure_count)).await;
            }
            stream::iter(changes.unwrap_or_default())
        }
    });
    batches.flatten()
}

/// An object that is deleted during a gap in the watch produces no event, and is detected by its absence from the next
/// list.
#[derive(Default)]
struct KnownUids {
    present: HashSet<String>,
    /// Present before the current list began, and not yet returned by it.
    unconfirmed: HashSet<String>,
}

impl KnownUids {
    fn apply<K: Resource, T>(&mut self, event: watcher::Event<K>, convert: impl Fn(K) -> T) -> Vec<Change<T>> {
        let get_uid = |object: &K| object.meta().uid.clone().unwrap_or_default();
        match event {
            watcher::Event::Init => {
                self.unconfirmed.extend(self.present.drain());
                Vec::new()
            }
            watcher::Event::Apply(object) | watcher::Event::InitApply(object) => {
                let uid = get_uid(&object);
                self.unconfirmed.remove(&uid);
                self.present.insert(uid.clone());
                vec![Change::Applied(uid, convert(object))]
            }
            watcher::Event::Delete(object) => {
                let uid = get_uid(&object);
                self.present.remove(&uid);
                vec![Change::Applied(uid.clone(), convert(object)), Change::Deleted(uid)]
            }
            watcher::Event::InitDone => self.unconfirmed.drain().map(Change::Deleted).chain([Change::Listed]).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Pod;
    use kube::runtime::watcher::Event::{Apply, Init, InitApply, InitDone};

    use super::*;

    fn build_pod(uid: &str) -> Pod {
        serde_json::from_value(serde_json::json!({"metadata": {"uid": uid}})).unwrap()
    }

    #[test]
    fn a_deletion_during_a_gap_is_found_by_the_next_list_even_if_that_restarts() {
        let mut known_uids = KnownUids::default();
        for event in
            [Init, InitApply(build_pod("a")), InitDone, Apply(build_pod("b")), Init, InitApply(build_pod("a")), Init]
        {
            assert!(!known_uids.apply(event, drop).iter().any(|change| matches!(change, Change::Deleted(_))));
        }
        known_uids.apply(InitApply(build_pod("a")), drop);
        assert_eq!(known_uids.apply(InitDone::<Pod>, drop), [Change::Deleted("b".into()), Change::Listed]);
    }
}
