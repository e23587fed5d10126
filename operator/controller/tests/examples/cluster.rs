//! A controller in a cluster where every write succeeds at once and every pod starts, unless a test says otherwise.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use spark_standalone_api::stored::{Checkpoint, Reason, SequenceId};
use spark_standalone_api::{ExecutorResources, Millis};
use spark_standalone_controller::*;
use spark_standalone_diagnostics::{ApplicationRemoval, PodCreateError, StatusReport};
use spark_standalone_job_config::{RestartLimits, RunSpec};
use spark_standalone_scheduler::{
    ClusterEvent, ClusterObject, Health, JobId, NodeAttributes, NodeCapacity, NodeName, NodeView, Operator,
    PendingKind, Requirement,
};

use crate::fixtures::*;

pub struct Cluster {
    pub controller: Controller,
    pub now: Millis,
    /// Indexed by job ID.
    pub specs: Vec<JobSpec>,
    pub pods: BTreeMap<PodKey, PodView>,
    /// Every action so far.
    pub actions: Vec<Action>,
    /// While it is set, every pod creation fails with it.
    pub create_error: Option<PodCreateError>,
    /// While it is set, every load of a Secret fails with it.
    pub secret_error: Option<SecretError>,
    pub new_pod_phase: Phase,
    /// Whether requests to activate, stop or delete a pod have no effect.
    pub ignores_pod_requests: bool,
    /// Whether a driver pod that starts does not ask for permission by itself.
    pub is_master_unreachable: bool,
    /// The actions for which it returns true get no response. The test can send that itself.
    pub is_unanswered: fn(&Action) -> bool,
    reports: BTreeMap<JobId, StatusReport>,
    /// The run and the attempt in each job's Secret.
    secrets: BTreeMap<JobId, (Arc<ResolvedRun>, u32)>,
    leader_epoch: i64,
    last_request_id: RequestId,
}

/// Nodes and the leader.
impl Cluster {
    /// Creates the Workers `w0`, `w1`, ... with these cores. A driver is placed on the first one that it fits.
    pub fn new(cores: &[i64]) -> Self {
        Self::with_settings(cores, |_| {})
    }

    pub fn with_settings(cores: &[i64], configure: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = Settings { spread_out_drivers: false, ..Settings::default() };
        configure(&mut settings);
        let mut cluster = Self {
            controller: Controller::new(settings, 1, 0),
            now: 0,
            specs: Vec::new(),
            pods: BTreeMap::new(),
            actions: Vec::new(),
            create_error: None,
            secret_error: None,
            new_pod_phase: Phase::Running,
            ignores_pod_requests: false,
            is_master_unreachable: false,
            is_unanswered: |_| false,
            reports: BTreeMap::new(),
            secrets: BTreeMap::new(),
            leader_epoch: 1,
            last_request_id: RequestId(0),
        };
        cluster.recover(cores);
        cluster.actions.clear();
        cluster
    }

    /// Creates the Workers `w0`, `w1`, ... with this `zone` label and these cores.
    pub fn with_zones(workers: &[(&str, i64)]) -> Self {
        let mut cluster = Self::new(&[]);
        workers.iter().enumerate().for_each(|(index, (zone, cores))| cluster.set_worker_in_zone(index, zone, *cores));
        cluster
    }

    /// Replaces the leader with one that has the default settings and has listed nothing yet.
    pub fn replace_leader(&mut self) {
        self.leader_epoch += 1;
        self.controller = Controller::new(Settings::default(), self.leader_epoch, self.now);
    }

    /// A new leader finds Workers with these cores, and the jobs and the pods as they are.
    pub fn fail_over(&mut self, cores: &[i64]) {
        self.replace_leader();
        self.recover(cores);
    }

    pub fn recover(&mut self, cores: &[i64]) {
        for (index, cores) in cores.iter().enumerate() {
            self.set_capacity(index, build_capacity(build_node_size(*cores)));
        }
        for job in (0..self.specs.len() as u128).map(JobId) {
            let checkpoint = self.reports.get(&job).map(|report| report.checkpoint.clone());
            self.send_event(build_job_event(job, self.specs[job.0 as usize].clone(), checkpoint));
        }
        self.send_event(Event::JobsListed);
    }

    pub fn set_capacity(&mut self, index: usize, capacity: NodeCapacity) {
        let view = NodeView { health: Health::Reachable, capacity: Some(capacity) };
        self.send_event(Event::NodeUpdated(format_node_name(index), view));
    }

    pub fn set_worker_in_zone(&mut self, index: usize, zone: &str, cores: i64) {
        let attributes = build_attributes(index, zone);
        self.set_capacity(index, NodeCapacity { attributes, ..build_capacity(build_node_size(cores)) });
    }

    /// Also makes the node unschedulable.
    pub fn set_health(&mut self, index: usize, health: Health) {
        self.send_event(Event::NodeUpdated(format_node_name(index), NodeView { health, capacity: None }));
    }

    pub fn set_quota(&mut self, cores: i64) {
        self.send_event(Event::QuotaUpdated(NAMESPACE.into(), Some(build_quota(cores))));
    }

    pub fn apply_object(&mut self, name: &str, object: ClusterObject) {
        self.send_event(Event::Cluster(ClusterEvent::ObjectApplied { uid: name.into(), name: name.into(), object }));
    }

    pub fn count_allocated_cores(&self) -> i64 {
        self.controller.scheduler().list_nodes().map(|node| node.allocated.cores).sum()
    }
}

/// The event loop.
impl Cluster {
    pub fn send_event(&mut self, event: Event) {
        self.deliver_event(event);
        self.run_until_idle();
    }

    pub fn advance_seconds(&mut self, seconds: i64) {
        let end_time = self.now + seconds * 1000;
        while let Some(deadline) = self.controller.next_deadline().filter(|deadline| *deadline <= end_time) {
            self.now = self.now.max(deadline);
            self.run_until_idle();
        }
        self.now = end_time;
    }

    pub fn run_until_idle(&mut self) {
        let mut actions = VecDeque::from(self.controller.poll(self.now));
        while let Some(action) = actions.pop_front() {
            self.actions.push(action.clone());
            if !(self.is_unanswered)(&action) {
                self.execute_action(action).into_iter().for_each(|event| self.deliver_event(event));
                actions.extend(self.controller.poll(self.now));
            }
        }
    }

    pub fn generate_request_id(&mut self) -> RequestId {
        self.last_request_id.0 += 1;
        self.last_request_id
    }

    pub fn count_actions(&self, predicate: impl Fn(&Action) -> bool) -> usize {
        self.actions.iter().filter(|action| predicate(action)).count()
    }

    fn deliver_event(&mut self, event: Event) {
        let started_driver = match &event {
            Event::PodUpdated(key @ PodKey { role: Role::Driver(_), .. }, view) if view.phase == Phase::Running => {
                Some(*key)
            }
            _ => None,
        };
        self.controller.handle_event(event, self.now);
        if let Some(key) = started_driver.filter(|_| !self.is_master_unreachable) {
            self.request_fencing_decision(key);
        }
    }

    fn execute_action(&mut self, action: Action) -> Option<Event> {
        match action {
            Action::WatchPods => {
                for (key, view) in &self.pods {
                    self.controller.handle_event(Event::PodUpdated(*key, Arc::new(view.clone())), self.now);
                }
                Some(Event::PodsListed)
            }
            Action::SaveStatus { job_id, report, .. } => {
                self.reports.insert(job_id, *report);
                Some(Event::StatusSaved(job_id))
            }
            Action::LoadSecret(job_id) => {
                let Some((run, sequence)) = self.secrets.get(&job_id).filter(|_| self.secret_error.is_none()) else {
                    return Some(Event::SecretUnavailable(
                        job_id,
                        self.secret_error.clone().unwrap_or(build_secret_error("not found")),
                    ));
                };
                let has_endpoint = self.reports[&job_id].checkpoint.application.is_some();
                self.controller.restore_secret(job_id, ResolvedRun::clone(run), *sequence, has_endpoint, self.now);
                None
            }
            Action::CreateDriver { job_id, sequence, node, run, .. } => {
                let key = PodKey { job: job_id, role: Role::Driver(sequence) };
                let view = build_pod_view(format_pod_uid(key), node, run.spec.driver.clone());
                self.secrets.insert(job_id, (run, sequence));
                Some(self.create_pod(key, view))
            }
            Action::CreateExecutor(executor) => {
                let NewExecutor { job_id, executor_id, node, size, assignment, .. } = *executor;
                let key = PodKey { job: job_id, role: Role::Executor(executor_id) };
                let (is_prestarted, profile_id) = (assignment.is_none(), assignment.map_or(0, |(_, it)| it.id));
                let view = PodView { is_prestarted, profile_id, ..build_pod_view(format_pod_uid(key), node, size) };
                Some(self.create_pod(key, view))
            }
            Action::FetchLog(_, pod) => Some(Event::LogFetched { pod_uid: pod.uid.clone(), log: None }),
            _ if self.ignores_pod_requests => None,
            Action::ActivateExecutor { key, .. } => {
                let view = self.pods.get_mut(&key)?;
                view.is_prestarted = false;
                Some(Event::PodUpdated(key, Arc::new(view.clone())))
            }
            Action::StopPod(key, _) => {
                let view = self.pods.get_mut(&key)?;
                view.phase = build_exit_phase(143);
                Some(Event::PodUpdated(key, Arc::new(view.clone())))
            }
            Action::DeletePod(key, pod) => {
                self.pods.remove(&key);
                Some(Event::PodDeleted(pod.uid.clone()))
            }
            _ => None,
        }
    }

    fn create_pod(&mut self, key: PodKey, view: PodView) -> Event {
        if let Some(error) = &self.create_error {
            return Event::PodCreateFailed(key, error.clone());
        }
        let view = PodView { phase: self.new_pod_phase.clone(), ..view };
        self.pods.insert(key, view.clone());
        Event::PodUpdated(key, Arc::new(view))
    }
}

/// Jobs.
impl Cluster {
    pub fn submit_job(&mut self, run: RunSpec) -> JobId {
        self.submit_spec(build_spec(run))
    }

    pub fn submit_spec(&mut self, spec: JobSpec) -> JobId {
        self.specs.push(spec);
        let job = JobId(self.specs.len() as u128 - 1);
        self.edit_spec(job, |_| {});
        job
    }

    /// Submits a job whose driver registers at once.
    pub fn start_job(&mut self, run: RunSpec) -> JobId {
        let job = self.submit_job(run);
        self.register_driver(job, None);
        job
    }

    pub fn edit_spec(&mut self, job: JobId, edit: impl FnOnce(&mut JobSpec)) {
        let spec = &mut self.specs[job.0 as usize];
        edit(spec);
        spec.generation += 1;
        let event = build_job_event(job, spec.clone(), None);
        self.send_event(event);
    }

    pub fn edit_run(&mut self, job: JobId, edit: impl FnOnce(&mut RunSpec)) {
        self.edit_spec(job, |spec| edit(&mut Arc::make_mut(spec.run.as_mut().unwrap()).spec));
    }

    pub fn delete_job(&mut self, job: JobId) {
        self.send_event(Event::ObjectDeleted(format_job_uid(job)));
    }

    pub fn uses_executors(&self, job: JobId) -> bool {
        self.specs[job.0 as usize].run.as_ref().is_ok_and(|run| run.spec.executor.is_some())
    }

    /// The stored checkpoint.
    pub fn get_checkpoint(&self, job: JobId) -> &Checkpoint {
        &self.reports[&job].checkpoint
    }

    /// The stored message without its hint, after enough time for a refresh.
    pub fn wait_for_message(&mut self, job: JobId) -> String {
        self.advance_seconds(6);
        self.reports[&job].message.to_string()
    }

    pub fn get_outcome(&self, job: JobId) -> Option<Reason> {
        self.get_checkpoint(job).outcome.as_ref().map(|outcome| outcome.reason)
    }

    pub fn get_pending_kind(&self, job: JobId) -> Option<PendingKind> {
        self.controller.list_jobs().find(|snapshot| snapshot.id == job)?.pending_kind
    }
}

/// Drivers and executors.
impl Cluster {
    /// Registers a SparkContext with the executor size of the spec. It returns the removal if that is rejected.
    pub fn register_driver(&mut self, job: JobId, target: Option<u32>) -> Option<ApplicationRemoval> {
        let run = self.specs[job.0 as usize].run.clone().unwrap();
        let profile = build_profile(run.spec.executor.clone().unwrap(), target);
        let registration = Registration { address: "driver:1".into(), max_cores: None, profile };
        let sequence = self.get_checkpoint(job).driver_pod_sequence;
        self.secrets.entry(job).or_insert((run, sequence));
        let result = self.controller.register_driver(job, sequence, registration, self.now);
        self.run_until_idle();
        result.err()
    }

    pub fn reconnect_driver(&mut self, job: JobId) {
        let (sequence, application_id) = (self.get_checkpoint(job).driver_pod_sequence, self.get_application_id(job));
        assert_eq!(self.controller.accept_reconnection(job, sequence, application_id), Ok(true));
        self.run_until_idle();
    }

    pub fn send_application_event(&mut self, job: JobId, event: ApplicationEvent) {
        self.send_event(Event::Application(job, self.get_application_id(job), event));
    }

    pub fn get_application_id(&self, job: JobId) -> SequenceId {
        self.get_checkpoint(job).last_application.unwrap()
    }

    pub fn get_driver_key(&self, job: JobId) -> PodKey {
        PodKey { job, role: Role::Driver(self.get_checkpoint(job).driver_pod_sequence) }
    }

    /// The node of the job's live attempt.
    pub fn get_driver_node(&self, job: JobId) -> Option<&str> {
        self.get_checkpoint(job).live_attempt().map(|attempt| attempt.node.as_str())
    }

    /// Sends the request without polling.
    pub fn request_fencing_decision(&mut self, key: PodKey) -> RequestId {
        let Role::Driver(sequence) = key.role else { panic!("{key:?} is not a driver") };
        let (id, pod) =
            (self.generate_request_id(), AttemptPod { job_id: key.job, sequence, pod_uid: format_pod_uid(key) });
        self.controller.request_fencing_decision(id, pod, None);
        id
    }

    pub fn find_fencing_reply(&self, request_id: RequestId) -> Option<FencingDecision> {
        self.actions.iter().find_map(|action| match action {
            Action::ReplyToFencing(id, decision) if *id == request_id => Some(*decision),
            _ => None,
        })
    }

    /// Returns `None` if the reply has to wait.
    pub fn check_fencing(&mut self, key: PodKey) -> Option<FencingDecision> {
        let id = self.request_fencing_decision(key);
        self.run_until_idle();
        self.find_fencing_reply(id)
    }

    pub fn update_pod(&mut self, key: PodKey, update: impl FnOnce(&mut PodView)) {
        let view = self.pods.get_mut(&key).unwrap();
        update(view);
        let view = Arc::new(view.clone());
        self.send_event(Event::PodUpdated(key, view));
    }

    pub fn exit_driver(&mut self, job: JobId, code: i32) {
        self.update_pod(self.get_driver_key(job), |pod| pod.phase = build_exit_phase(code));
    }

    pub fn exit_executor(&mut self, job: JobId, id: u32, code: i32) {
        self.update_pod(PodKey { job, role: Role::Executor(id) }, |pod| pod.phase = build_exit_phase(code));
    }

    /// The running executors with their IDs.
    pub fn list_executor_pods(&self, job: JobId) -> impl Iterator<Item = (u32, &PodView)> {
        self.pods.iter().filter_map(move |(key, pod)| match key.role {
            Role::Executor(id) if key.job == job && pod.phase == Phase::Running && !pod.is_prestarted => {
                Some((id, pod))
            }
            _ => None,
        })
    }

    pub fn list_executor_ids(&self, job: JobId) -> Vec<u32> {
        self.list_executor_pods(job).map(|(id, _)| id).collect()
    }

    /// The node and the cores of each running executor, such as `w1:2 w0:2`.
    pub fn describe_executors(&self, job: JobId) -> String {
        let executors = self.list_executor_pods(job).map(|(_, pod)| format!("{}:{}", pod.node, pod.size.cores));
        Vec::from_iter(executors).join(" ")
    }

    /// What the drivers were told about the executors that ended.
    pub fn list_executor_ends(&self) -> Vec<(u32, ExecutorEnd)> {
        let get_end = |action: &Action| match action {
            Action::SendToDriver(_, _, DriverMessage::ExecutorEnded { id, end, .. }) => Some((*id, *end)),
            _ => None,
        };
        self.actions.iter().filter_map(get_end).collect()
    }
}

pub fn is_status_write(action: &Action) -> bool {
    matches!(action, Action::SaveStatus { .. })
}

pub fn format_node_name(index: usize) -> NodeName {
    format!("w{index}").into()
}

pub fn format_pod_uid(key: PodKey) -> String {
    format!("{key:?}")
}

pub fn require_label(key: &str, values: &[&str]) -> Requirement {
    let values = values.iter().map(|value| (*value).into()).collect();
    Requirement { key: Some(key.into()), operator: Operator::In, values }
}

pub fn build_attributes(index: usize, zone: &str) -> NodeAttributes {
    let labels = [("kubernetes.io/hostname".into(), format_node_name(index).to_string()), ("zone".into(), zone.into())];
    NodeAttributes { labels: labels.into(), taints: Vec::new() }
}

/// A driver that uses no executors.
pub fn build_driver_only_run(cores: i64) -> RunSpec {
    RunSpec { driver: build_pod_size(cores), executor: None, ..build_run(0, 0) }
}

pub fn enable_supervision(run: RunSpec) -> RunSpec {
    RunSpec { restart: RestartLimits { retries: u32::MAX, ..RestartLimits::default() }, ..run }
}

pub fn build_unlimited_run(executor_cores: i64) -> RunSpec {
    RunSpec { executor_limit: None, ..build_run(0, executor_cores) }
}

pub fn build_elastic_run() -> RunSpec {
    let pod = build_pod_size(1);
    RunSpec { executor: Some(ExecutorResources { pod, elastic_cpu_millis: Some(1000) }), ..build_unlimited_run(1) }
}
