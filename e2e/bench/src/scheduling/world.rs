//! A controller in a simulated cluster where every write succeeds, every pod starts and every driver registers.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use fastrand::Rng;
use spark_standalone_api::stored::Checkpoint;
use spark_standalone_api::{Millis, Resources};
use spark_standalone_controller::*;
use spark_standalone_diagnostics::MessagePrefix;
use spark_standalone_job_config::RunSpec;
use spark_standalone_scheduler::*;

use super::workload::{Mix, build_job_event, build_registration, format_job_uid, format_node_name, start_controller};

pub enum Input {
    Event(Event),
    /// Holds the job and the driver pod's sequence number.
    Registration(JobId, u32, Box<Registration>),
}

impl From<Event> for Input {
    fn from(event: Event) -> Self {
        Self::Event(event)
    }
}

pub struct World {
    pub controller: Controller,
    pub now: Millis,
    pub random: Rng,
    pub mix: Mix,
    /// The inputs that have not been delivered to `controller` yet.
    pub pending_inputs: VecDeque<Input>,
    pub jobs: BTreeMap<JobId, (JobSpec, Option<Checkpoint>)>,
    pub pods: BTreeMap<PodKey, PodView>,
    pub queued: BTreeSet<JobId>,
    pub running: BTreeSet<JobId>,
    pub admitted_count: usize,
    /// Status writes for jobs that were queued already.
    pub refresh_count: usize,
    worker_count: usize,
}

impl World {
    pub fn new(mix: Mix, worker_count: usize, seed: usize) -> Self {
        let now = 1_800_000_000_000;
        let mut world = Self {
            controller: start_controller(now),
            now,
            random: Rng::with_seed(seed as u64),
            mix,
            pending_inputs: VecDeque::new(),
            jobs: BTreeMap::new(),
            pods: BTreeMap::new(),
            queued: BTreeSet::new(),
            running: BTreeSet::new(),
            admitted_count: 0,
            refresh_count: 0,
            worker_count,
        };
        world.pending_inputs = world.list_pool_events().map(Input::Event).collect();
        world.run_until_idle();
        world
    }

    pub fn list_pool_events(&self) -> impl Iterator<Item = Event> {
        let view = |index| NodeView { health: Health::Reachable, capacity: Some(self.mix.build_capacity(index, 0)) };
        (0..self.worker_count)
            .map(move |index| Event::NodeUpdated(format_node_name(index), view(index)))
            .chain(self.mix.list_quota_events())
    }

    pub fn submit_job(&mut self) -> Event {
        let (id, spec) = (JobId(self.random.u128(..)), self.mix.generate_job(&mut self.random));
        self.jobs.insert(id, (spec.clone(), None));
        self.queued.insert(id);
        build_job_event(id, spec, None)
    }

    /// Submits jobs a hundred at a time, and lets them start.
    pub fn submit_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while !is_done(self) {
            self.pending_inputs = (0..100).map(|_| self.submit_job().into()).collect();
            self.run_until_idle();
        }
    }

    pub fn delete_job(&mut self, job: JobId) -> Event {
        self.jobs.remove(&job);
        self.queued.remove(&job);
        self.running.remove(&job);
        Event::ObjectDeleted(format_job_uid(job))
    }

    /// Delivers events in batches until none is left.
    pub fn run_until_idle(&mut self) {
        loop {
            std::mem::take(&mut self.pending_inputs).into_iter().for_each(|event| self.deliver_input(event));
            self.controller.poll(self.now).into_iter().for_each(|action| self.execute_action(action));
            if self.pending_inputs.is_empty() {
                return;
            }
        }
    }

    /// A driver pod asks whether it may run as soon as it has started.
    pub fn deliver_input(&mut self, input: Input) {
        match input {
            Input::Registration(job, sequence, registration) => {
                // The job may have been deleted since.
                let _ = self.controller.register_driver(job, sequence, *registration, self.now);
            }
            Input::Event(event) => {
                if let Event::PodUpdated(PodKey { job, role: Role::Driver(sequence) }, view) = &event
                    && view.phase == Phase::Running
                {
                    let pod = AttemptPod { job_id: *job, sequence: *sequence, pod_uid: view.uid.clone() };
                    self.controller.request_fencing_decision(RequestId(0), pod, None);
                }
                self.controller.handle_event(event, self.now);
            }
        }
    }

    pub fn execute_action(&mut self, action: Action) {
        match action {
            Action::SaveStatus { job_id, base, report, .. } => {
                self.refresh_count +=
                    usize::from(base.is_some() && report.message.prefix == Some(MessagePrefix::Queued));
                self.jobs.entry(job_id).and_modify(|(_, checkpoint)| *checkpoint = Some(report.checkpoint));
                self.send_event(Event::StatusSaved(job_id));
            }
            Action::CreateDriver { job_id, sequence, node, run, .. } => {
                self.start_pod(
                    PodKey { job: job_id, role: Role::Driver(sequence) },
                    node,
                    run.spec.driver.clone(),
                    false,
                );
                let register = |size| Input::Registration(job_id, sequence, Box::new(build_registration(size, None)));
                self.pending_inputs.extend(run.spec.executor.clone().map(register));
                self.queued.remove(&job_id);
                self.running.insert(job_id);
                self.admitted_count += 1;
            }
            Action::CreateExecutor(executor) => {
                let key = PodKey { job: executor.job_id, role: Role::Executor(executor.executor_id) };
                self.start_pod(key, executor.node, executor.size, executor.assignment.is_none());
            }
            Action::ActivateExecutor { key, .. } => {
                let Some(view) = self.pods.get_mut(&key) else { return };
                view.is_prestarted = false;
                let view = Arc::new(view.clone());
                self.send_event(Event::PodUpdated(key, view));
            }
            Action::StopPod(key, pod) | Action::DeletePod(key, pod) => {
                self.pods.remove(&key);
                self.send_event(Event::PodDeleted(pod.uid.clone()));
            }
            Action::FetchLog(_, pod) => self.send_event(Event::LogFetched { pod_uid: pod.uid.clone(), log: None }),
            Action::DeleteJob(job) => {
                let event = self.delete_job(job);
                self.send_event(event);
            }
            Action::SendToDriver(..) | Action::ReplyToFencing(..) | Action::ReleaseJob(_) => {}
            _ => panic!("unexpected action: {action:?}"),
        }
    }

    pub fn get_run_spec(&self, job: JobId) -> &RunSpec {
        &self.jobs[&job].0.run.as_ref().expect("a valid job").spec
    }

    fn send_event(&mut self, event: Event) {
        self.pending_inputs.push_back(event.into());
    }

    fn start_pod(&mut self, key: PodKey, node: NodeName, size: Resources, is_prestarted: bool) {
        let view = PodView {
            uid: format!("{:036x}", self.random.u128(..)),
            namespace: self.jobs[&key.job].0.namespace.clone(),
            node,
            size,
            name: String::new(),
            profile_id: 0,
            ip: Some([10, 0, 0, 1].into()),
            phase: Phase::Running,
            is_prestarted,
            is_deleting: false,
            disruption: None,
            exceeded_own_resources: false,
        };
        self.send_event(Event::PodCreated(key, Box::new(view.clone())));
        self.send_event(Event::PodUpdated(key, Arc::new(view.clone())));
        self.pods.insert(key, view);
    }
}
