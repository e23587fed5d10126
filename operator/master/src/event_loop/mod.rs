//! The leader's event loop. It translates messages from watches, writers and the server into input for the controller,
//! and the controller's actions into calls. It makes no decision about a job, and never waits for a call.
//!
//! Nothing here outlives the leader epoch: losing the Lease, or finding another leader's write, drops all of it.

mod actions;
mod clock;
mod handles;
mod messages;
mod replies;
mod requests;
mod sessions;
mod spec;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use spark_standalone_controller::{Controller, Event};
use spark_standalone_diagnostics::metrics::Metrics;
use spark_standalone_job_config::JobNamespaces;
use spark_standalone_k8s::{
    ClusterCache, Dispatcher, JobObject, LeaderClient, LeaseGuard, PodRef, Watches, spawn_cancellable,
};
use spark_standalone_scheduler::JobId;
use spark_standalone_server::{ControllerHandle, DriverDialer, Role};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use self::clock::Clock;
use self::handles::{InFlightCalls, JobHandles};
use self::replies::PendingReplies;
use crate::config::Config;
use crate::{placeholders, schedules};

/// A full channel makes watches and connections wait, which bounds memory.
const CHANNEL_CAPACITY: usize = 1024;
/// The maximum number of messages that one scheduling pass handles together.
const MAX_BATCH_SIZE: usize = 256;
const PERIODIC_TASK_INTERVAL: Duration = Duration::from_secs(2);

struct EventLoop {
    controller: Controller,
    clock: Clock,
    config: Arc<Config>,
    job_namespaces: JobNamespaces,
    metrics: Arc<Metrics>,
    /// Cancelled when the epoch ends.
    epoch_token: CancellationToken,
    watches: Watches,
    cluster: ClusterCache,
    dispatcher: Arc<Dispatcher>,
    dialer: DriverDialer,
    /// The values are boxed because up to half of a hash table's slots are empty.
    jobs: HashMap<JobId, Box<JobHandles>>,
    /// The companions by UID, until the first list of jobs is complete.
    listed_companions: Option<HashMap<String, Box<JobObject>>>,
    in_flight: InFlightCalls,
    replies: PendingReplies,
    must_rebuild: bool,
}

/// Returns when the epoch has to end. Dropping the future ends it too.
pub async fn run(
    config: Arc<Config>,
    client: kube::Client,
    metrics: Arc<Metrics>,
    lease: LeaseGuard,
    role: &watch::Sender<Role>,
) {
    let epoch_token = CancellationToken::new();
    let _cancel_on_drop = epoch_token.clone().drop_guard();
    let (message_sender, mut messages) = mpsc::channel(CHANNEL_CAPACITY);
    let (request_sender, mut requests) = mpsc::channel(CHANNEL_CAPACITY);
    let handle = ControllerHandle::new(request_sender, epoch_token.clone());
    let leader_client = LeaderClient::new(client.clone(), metrics.clone(), lease.clone());
    let (clock, cluster) = (Clock::start(), ClusterCache::default());
    let mut event_loop = EventLoop {
        controller: Controller::new(config.settings.scheduling.clone(), clock.leader_epoch(), clock.now()),
        clock,
        job_namespaces: config.settings.build_job_namespaces(),
        watches: Watches::new(client, epoch_token.clone(), message_sender.clone()),
        dispatcher: Dispatcher::new(
            leader_client.clone(),
            config.build_writer_settings(),
            &cluster,
            epoch_token.clone(),
            message_sender,
        ),
        cluster,
        dialer: DriverDialer::new(handle.clone(), Arc::new(config.build_server_settings())),
        config: config.clone(),
        metrics,
        epoch_token: epoch_token.clone(),
        jobs: HashMap::new(),
        listed_companions: Some(HashMap::new()),
        in_flight: InFlightCalls::default(),
        replies: PendingReplies::default(),
        must_rebuild: false,
    };

    event_loop.watches.start_cluster_and_job_watches();
    while event_loop.controller.is_recovering() && !event_loop.must_rebuild {
        let Some(message) = messages.recv().await else { return };
        event_loop.handle_message(message);
    }
    let mut placeholders = None;
    if !event_loop.must_rebuild {
        let (jobs, pods) = (event_loop.jobs.len(), event_loop.controller.count_pods());
        info!(jobs, pods, recovery_ms = clock.now() - clock.start_time(), "ALIVE");
        let schedules = schedules::run_controller(leader_client.clone(), config.settings.build_job_namespaces());
        spawn_cancellable(&epoch_token, schedules);
        placeholders = placeholders::start(
            &config.settings.placeholders,
            &config.namespace,
            &config.pod_name,
            leader_client,
            &epoch_token,
        );
        role.send_replace(Role::Alive(handle));
    }

    let mut ticks = interval(PERIODIC_TASK_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut message_batch, mut request_batch) = (Vec::new(), Vec::new());
    while lease.wait_until_valid().await {
        message_batch.drain(..).for_each(|message| event_loop.handle_message(message));
        request_batch.drain(..).for_each(|request| event_loop.handle_request(request));
        event_loop.poll_controller();
        if event_loop.must_rebuild {
            return warn!("another leader has written a job's checkpoint: rebuilding");
        }
        let deadline = event_loop.controller.next_deadline().map(|deadline| clock.to_instant(deadline));
        tokio::select! {
            _ = messages.recv_many(&mut message_batch, MAX_BATCH_SIZE) => {}
            _ = requests.recv_many(&mut request_batch, MAX_BATCH_SIZE) => {}
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {}
            _ = ticks.tick() => event_loop.run_periodic_tasks(placeholders.as_mut()),
        }
    }
}

impl EventLoop {
    fn handle_event(&mut self, event: Event) {
        self.controller.handle_event(event, self.clock.now());
        self.start_pending_actions();
    }

    /// Starts the actions that the last input has caused directly, so that `jobs` stays in step with the controller.
    fn start_pending_actions(&mut self) {
        self.controller.take_actions().into_iter().for_each(|action| self.start_action(action));
    }

    fn poll_controller(&mut self) {
        self.cluster.take_events().for_each(|event| self.handle_event(event));
        self.controller.poll(self.clock.now()).into_iter().for_each(|action| self.start_action(action));
    }

    fn run_periodic_tasks(&mut self, placeholders: Option<&mut placeholders::Sampler>) {
        self.controller.run_periodic_tasks(self.in_flight.warning_fetch.is_running(), self.clock.now());
        self.in_flight.remove_completed();
        self.replies.remove_abandoned();
        self.controller.retain_requests(|id| self.replies.contains(id));
        if let Some(sampler) = placeholders {
            let oldest_pods = self.controller.list_oldest_pods().map(PodRef::from).collect();
            sampler.publish_sample(self.controller.scheduler(), self.cluster.list_worker_limits(), oldest_pods);
        }
    }
}
