//! The state of one simulated cluster. The other modules add its behaviour.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;

use spark_standalone_api::stored::{Checkpoint, SequenceId};
use spark_standalone_api::{ExecutorResources, Millis};
use spark_standalone_controller::{
    Action, AttemptPod, ClientQuery, Controller, Event, JobSpec, PodKey, PodView, Registration, RequestId, ResolvedRun,
    Role, Settings,
};
use spark_standalone_diagnostics::StatusReport;
use spark_standalone_scheduler::{Health, JobId, NodeName, Quota};

pub const START_TIME: Millis = 1_800_000_000_000;

pub struct World {
    pub random: fastrand::Rng,
    pub is_traced: bool,
    pub now: Millis,
    pub faults_end_at: Millis,
    /// Whether only the operator and the API server fail, and never both at once.
    pub has_only_outages: bool,
    /// One message in this many is delayed.
    pub delay_odds: u32,
    pub settings: Settings,

    /// Indexed by job ID.
    pub jobs: Vec<StoredJob>,
    pub pods: Vec<StoredPod>,
    pub quota: Option<Quota>,
    pub api_down_until: Millis,
    pub api_requests: Vec<ApiRequest>,
    pub nodes: Vec<Node>,
    pub processes: Vec<Process>,

    pub leader: Option<Leader>,
    pub next_election: Millis,
    /// Until then there is no replica at all.
    pub operator_down_until: Millis,
    pub last_unique_number: u64,
}

pub struct StoredJob {
    pub exists: bool,
    pub version: u64,
    pub spec: JobSpec,
    pub status: Option<StatusReport>,
    pub secret: Option<StoredSecret>,
    pub history: History,
}

#[derive(Clone, Debug)]
pub struct StoredSecret {
    pub run: Arc<ResolvedRun>,
    pub sequence: u32,
    pub has_endpoint: bool,
}

/// Everything that has happened to a job, for the invariants.
#[derive(Default)]
pub struct History {
    /// The driver ID of the run of each JVM that started.
    pub starts: Vec<SequenceId>,
    /// Repeated starts that are correct: the user suspended the job, or the first JVM never reached a Master.
    pub permitted_restart_count: usize,
    pub executor_ids: BTreeSet<u32>,
    pub saved_applications: BTreeSet<SequenceId>,
    pub killed_runs: BTreeSet<SequenceId>,
}

pub struct StoredPod {
    pub key: PodKey,
    /// Unique within the job: the attempt number of a driver, or the ID of an executor.
    pub name: Role,
    pub driver_id: SequenceId,
    pub run: Arc<ResolvedRun>,
    pub view: PodView,
    pub log: &'static str,
    pub is_stopping: bool,
    /// When Kubernetes next acts on it.
    pub next_sync: Millis,
}

#[derive(Clone)]
pub struct ApiRequest {
    /// The epoch of the leader that waits for the response, if one does.
    pub epoch: Option<i64>,
    pub arrives_at: Millis,
    pub action: Action,
    /// The `resourceVersion` on which a status write is conditional.
    pub version: u64,
    /// The run that a new pod belongs to.
    pub driver_id: SequenceId,
}

pub struct Node {
    pub name: NodeName,
    pub cores: i64,
    pub partitioned_until: Millis,
    pub deleted_until: Millis,
    pub powered_off_until: Millis,
    pub cordoned_until: Millis,
    pub next_heartbeat: Millis,
    pub last_heartbeat: Millis,
    pub health: Health,
    pub is_cordoned: bool,
}

/// A driver. It runs regardless of what the API server has stored about it.
pub struct Process {
    /// The UID of its pod, or a unique name for a client.
    pub uid: String,
    pub host: Host,
    /// A client has none until the leader has given it one.
    pub job_id: Option<JobId>,
    pub sequence: u32,
    pub driver_id: SequenceId,
    pub state: ProcessState,
    pub is_supervised: bool,
    /// `None` if it uses another master.
    pub executor: Option<ExecutorResources>,
    /// Set once its registration is acknowledged.
    pub application_id: Option<SequenceId>,
    /// The last acknowledged executor target, followed by those requested since.
    pub targets: Vec<Option<u32>>,
    /// The epoch of the leader that it is connected to.
    pub connected_epoch: Option<i64>,
    /// The epoch of the leader to which it has sent its latest target.
    pub target_epoch: Option<i64>,
    /// Its fencing request or job lookup, and its request for executors, while it waits for their replies.
    pub awaited_request: Option<RequestId>,
    pub awaited_acknowledgement: Option<RequestId>,
    pub next_step_at: Millis,
    pub started_at: Millis,
    /// How long the JVM takes to create its SparkContext.
    pub startup_duration: Millis,
    /// When its watchdog last had evidence that no other attempt can start.
    pub last_contact: Millis,
    pub remaining_task_count: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Host {
    /// Holds the index of the pod's node.
    Pod(usize),
    Client {
        context_label: String,
        partitioned_until: Millis,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProcessState {
    AwaitingPermission,
    Running,
    Exited { code: i32, log: &'static str },
}

pub struct Leader {
    pub epoch: i64,
    pub controller: Controller,
    /// Indexed by `WatchKind`.
    pub watches: [Watch; 3],
    /// The version at which each job was last read or written.
    pub versions: BTreeMap<JobId, u64>,
    /// The UIDs of the pods that the watch has reported, and whether the controller knew the pod's job then.
    pub reported_pods: BTreeMap<String, bool>,
    pub reported_quota: Option<Quota>,
    /// Responses of the API server, and messages from drivers.
    pub inbox: Vec<Input>,
    pub needs_poll: bool,
    pub paused_until: Millis,
    pub lease_renewed_at: Millis,
    pub next_periodic_tasks_at: Millis,
}

#[derive(Debug)]
pub enum Input {
    Event(Event),
    SecretLoaded(JobId, StoredSecret),
    Fencing(RequestId, AttemptPod),
    ClientQuery(RequestId, ClientQuery),
    Acknowledgement(RequestId, JobId),
    Register { job_id: JobId, sequence: u32, registration: Registration },
    Reconnected { job_id: JobId, sequence: u32, application_id: SequenceId },
}

#[derive(Clone, Copy, Debug)]
pub enum WatchKind {
    Jobs,
    Pods,
    /// It includes their Leases and the quota.
    Nodes,
}

pub const WATCH_KINDS: [WatchKind; 3] = [WatchKind::Jobs, WatchKind::Pods, WatchKind::Nodes];

pub struct Watch {
    /// Each event comes with its time of arrival.
    pub queue: VecDeque<(Millis, Event)>,
    /// Changes are lost until then, when a list replaces them. It is `Millis::MAX` until the watch is started.
    pub next_list_at: Option<Millis>,
}

impl StoredJob {
    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        self.status.as_ref().map(|status| &status.checkpoint)
    }

    pub fn is_client(&self) -> bool {
        self.spec.client_context.is_some()
    }
}

impl World {
    pub fn get_job(&self, job_id: JobId) -> &StoredJob {
        &self.jobs[job_id.0 as usize]
    }

    pub fn get_job_mut(&mut self, job_id: JobId) -> &mut StoredJob {
        &mut self.jobs[job_id.0 as usize]
    }

    pub fn list_job_ids(&self) -> impl Iterator<Item = JobId> + use<> {
        (0..self.jobs.len() as u128).map(JobId)
    }

    pub fn find_pod(&self, uid: &str) -> Option<usize> {
        self.pods.iter().position(|pod| pod.view.uid == uid)
    }

    pub fn have_faults_ended(&self) -> bool {
        self.now >= self.faults_end_at
    }

    pub fn is_api_up(&self) -> bool {
        self.now >= self.api_down_until
    }

    /// Returns true once in `odds` calls on average.
    pub fn draw_one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }

    /// Draws whether the operator, or its connection to the API server, fails now.
    pub fn draw_operator_fault(&mut self, odds: u32) -> bool {
        !self.have_faults_ended() && self.draw_one_in(odds)
    }

    /// Draws whether a pod or a process fails now.
    pub fn draw_workload_fault(&mut self, odds: u32) -> bool {
        !self.has_only_outages && self.draw_operator_fault(odds)
    }

    pub fn draw_future_time(&mut self, seconds: RangeInclusive<i64>) -> Millis {
        self.now + self.random.i64(seconds.start() * 1000..=seconds.end() * 1000)
    }

    /// Draws when a message that is sent now arrives.
    pub fn draw_arrival_time(&mut self) -> Millis {
        if self.draw_operator_fault(self.delay_odds) { self.draw_future_time(0..=6) } else { self.now }
    }

    pub fn generate_unique_number(&mut self) -> u64 {
        self.last_unique_number += 1;
        self.last_unique_number
    }
}
