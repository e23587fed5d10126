//! Runs one replica: the server and the leader election always, and the event loop while it holds the Lease.

use std::sync::Arc;

use spark_standalone_diagnostics::metrics::Metrics;
use spark_standalone_k8s::{LeaderElector, Leadership, LeaseGuard, connect};
use spark_standalone_server::{Listeners, Role, Server};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::files::Launchers;
use crate::{Config, adapters, event_loop};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no access to Kubernetes: {0}")]
    Client(#[from] kube::Error),
    #[error("{0}")]
    Launchers(std::io::Error),
    #[error("cannot listen: {0}")]
    Io(#[from] std::io::Error),
    #[error("the election failed: {0}")]
    Election(#[from] tokio::task::JoinError),
}

pub async fn run(mut config: Config) -> Result<(), Error> {
    let launchers = Launchers::find().map_err(Error::Launchers)?;
    config.launcher_digests = launchers.compute_digests().map_err(Error::Launchers)?;
    let config = Arc::new(config);
    // Each driver needs a socket, and a container's default file descriptor limit may be 1,024.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let mut sigterm = signal(SignalKind::terminate())?;
    let client = connect().await?;
    // A separate connection pool. In the API server, the chart's FlowSchema separates renewals from other requests.
    let mut elector = LeaderElector::new(connect().await?, &config.build_election_options());
    let leadership = elector.subscribe();
    let (role, role_receiver) = watch::channel(Role::Standby);
    let metrics = Arc::<Metrics>::default();
    let server = Server::start(
        Listeners::bind(config.pod_ip, config.settings.ui.expose)?,
        Arc::new(config.build_server_settings()),
        adapters::build_server_dependencies(
            &config,
            client.clone(),
            metrics.clone(),
            leadership.clone(),
            role_receiver,
            launchers.into_router(),
        ),
    );
    // A separate task, so that a busy event loop cannot delay a renewal.
    let shutdown = CancellationToken::new();
    let election_shutdown = shutdown.clone();
    let mut election_task = tokio::spawn(async move {
        election_shutdown.run_until_cancelled(elector.run()).await;
        elector.release_lease().await;
        tokio::select! {
            () = elector.track_holder() => {}
            () = server.drain() => {}
        }
    });
    tokio::select! {
        result = &mut election_task => return Ok(result?),
        () = run_leader_epochs(&config, &client, &metrics, leadership, &role) => {}
        _ = sigterm.recv() => info!("stopping"),
    }
    role.send_replace(Role::Standby);
    shutdown.cancel();
    election_task.await?;
    Ok(())
}

async fn run_leader_epochs(
    config: &Arc<Config>,
    client: &kube::Client,
    metrics: &Arc<Metrics>,
    mut leadership: Leadership,
    role: &watch::Sender<Role>,
) {
    loop {
        let lease = leadership.wait_for_renewal().await;
        info!("RECOVERING");
        role.send_replace(Role::Recovering);
        run_while_lease_is_valid(
            event_loop::run(config.clone(), client.clone(), metrics.clone(), lease.clone(), role),
            &lease,
            role,
        )
        .await;
        info!("STANDBY");
        role.send_replace(Role::Standby);
    }
}

/// Polls `epoch` only while `lease` is valid, and returns when either ends.
async fn run_while_lease_is_valid(epoch: impl Future<Output = ()>, lease: &LeaseGuard, role: &watch::Sender<Role>) {
    let mut epoch = std::pin::pin!(epoch);
    loop {
        tokio::select! {
            biased;
            () = lease.wait_until_invalid() => {}
            () = &mut epoch => return,
        }
        let previous_role = role.send_replace(Role::Standby);
        warn!("leadership suspended: the Lease was not renewed within leaderElection.renewDeadlineSeconds");
        if !lease.wait_until_valid().await {
            return;
        }
        info!("leadership resumed: no other replica held the Lease");
        role.send_replace(previous_role);
    }
}
