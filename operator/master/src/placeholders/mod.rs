//! Placeholder pods, which show a node autoscaler the pods that are pending for lack of capacity.
//!
//! A placeholder represents a pod spec and not a job, so a queue that advances causes no writes.
//!
//! A Worker can be fully allocated while its node has free capacity, and a placeholder must not be scheduled there. So
//! one job pod on each node gets the occupant label, and placeholders have an anti-affinity to that label. Two simpler
//! designs fail. Karpenter ignores a pod that excludes nodes by name. And anti-affinity is symmetric, so job pods that
//! were created with the label would wait for a placeholder's deletion, after which kube-scheduler 1.34 does not
//! requeue them.

mod changes;
mod reconciler;
mod sampler;
mod settings;
mod template;

use spark_standalone_k8s::{LeaderClient, spawn_cancellable};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use self::sampler::Sampler;
pub use self::settings::Settings;

/// Starts the reconciler, unless placeholders are disabled. `namespace` and `pod_name` identify this replica's pod.
pub fn start(
    settings: &Settings,
    namespace: &str,
    pod_name: &str,
    client: LeaderClient,
    cancellation: &CancellationToken,
) -> Option<Sampler> {
    settings.enabled.then(|| {
        let (sender, samples) = watch::channel(Default::default());
        let task = reconciler::run(client, settings.clone(), namespace.to_owned(), pod_name.to_owned(), samples);
        spawn_cancellable(cancellation, task);
        Sampler::new(settings.max, sender)
    })
}
