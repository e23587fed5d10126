//! Driver processes: the launcher in a driver pod, and the SparkContext in either deploy mode.

use spark_standalone_api::stored::SequenceId;
use spark_standalone_api::{ExecutorResources, Millis};
use spark_standalone_controller::{
    ApplicationEvent, AttemptPod, DriverMessage, Event, FencingDecision, Phase, PodKey, Registration, RequestId, Role,
};
use spark_standalone_launch_protocol::fencing::{FENCED_EXIT_CODE, POLL_INTERVAL, WATCHDOG_TIMEOUT};
use spark_standalone_scheduler::JobId;

use crate::fixtures::build_profile;
use crate::world::{Host, Input, Process, ProcessState, World};

/// Spark's own limit on the time that a SparkContext tries to register, and what it logs then.
const REGISTRATION_TIMEOUT: Millis = 60_000;
const REGISTRATION_TIMEOUT_LOG: &str = "ERROR StandaloneSchedulerBackend: Application has been killed. Reason: All \
    masters are unresponsive! Giving up.\n";

impl World {
    /// Does nothing for an executor pod.
    pub fn start_driver_process(&mut self, pod_index: usize) {
        let pod = &self.pods[pod_index];
        let PodKey { job, role: Role::Driver(sequence) } = pod.key else { return };
        let (driver_id, run) = (pod.driver_id, pod.run.clone());
        let (uid, host) = (pod.view.uid.clone(), Host::Pod(self.find_node(&pod.view.node)));
        let process = Process {
            job_id: Some(job),
            sequence,
            driver_id,
            state: ProcessState::AwaitingPermission,
            is_supervised: run.spec.restart.retries > 0,
            ..self.draw_process(uid, host, run.spec.executor.clone())
        };
        self.processes.push(process);
    }

    pub fn draw_process(&mut self, uid: String, host: Host, executor: Option<ExecutorResources>) -> Process {
        Process {
            uid,
            host,
            job_id: None,
            sequence: 0,
            driver_id: SequenceId::default(),
            state: ProcessState::Running,
            is_supervised: false,
            executor,
            application_id: None,
            targets: vec![self.random.bool().then_some(0)],
            connected_epoch: None,
            target_epoch: None,
            awaited_request: None,
            awaited_acknowledgement: None,
            next_step_at: self.now,
            started_at: self.now,
            startup_duration: self.random.i64(0..10_000),
            last_contact: self.now,
            remaining_task_count: self.random.u32(1..20),
        }
    }

    pub fn step_processes(&mut self) {
        for index in (0..self.processes.len()).rev() {
            let process = &mut self.processes[index];
            if process.next_step_at <= self.now {
                process.next_step_at = self.now + POLL_INTERVAL.as_millis() as Millis;
                match process.host {
                    Host::Pod(node_index) => self.step_driver_pod(index, node_index),
                    Host::Client { .. } if process.state == ProcessState::Running => self.step_spark_context(index),
                    Host::Client { .. } => self.remove_client(index),
                }
            }
        }
    }

    pub fn deliver_fencing_decision(&mut self, id: RequestId, decision: FencingDecision) {
        let Some(index) = self.take_awaited_request(id).filter(|index| !self.is_partitioned(*index)) else { return };
        self.check_fencing_decision(index, decision);
        match (self.processes[index].state, decision) {
            (ProcessState::AwaitingPermission, FencingDecision::Run) => {
                self.check_start(index);
                let process = &mut self.processes[index];
                (process.state, process.started_at, process.last_contact) = (ProcessState::Running, self.now, self.now);
            }
            (ProcessState::AwaitingPermission, FencingDecision::Stop) => self.exit_process(index, FENCED_EXIT_CODE, ""),
            (ProcessState::Running, FencingDecision::Stop) => self.fence_process(index),
            (ProcessState::Running, _) => self.processes[index].last_contact = self.now,
            _ => {}
        }
    }

    pub fn deliver_acknowledgement(&mut self, id: RequestId) {
        let Some(index) = self.processes.iter().position(|it| it.awaited_acknowledgement == Some(id)) else { return };
        let process = &mut self.processes[index];
        process.awaited_acknowledgement = None;
        process.targets.drain(..process.targets.len() - 1);
        self.check_application(index);
    }

    pub fn reconnect_driver(&mut self, job_id: JobId, application_id: SequenceId) {
        match self.find_listener(job_id) {
            Ok(index) => {
                self.processes[index].connected_epoch = self.get_reachable_epoch(index);
                self.send_input(Input::Reconnected {
                    job_id,
                    sequence: self.processes[index].sequence,
                    application_id,
                });
            }
            Err(event) => self.send_event(Event::Application(job_id, application_id, event)),
        }
    }

    pub fn deliver_message(&mut self, job_id: JobId, application_id: SequenceId, message: &DriverMessage) {
        match message {
            DriverMessage::Registered => match self.find_listener(job_id) {
                Ok(index) => self.processes[index].application_id = Some(application_id),
                Err(_) => self.send_event(Event::Application(job_id, application_id, ApplicationEvent::Disconnected)),
            },
            DriverMessage::Removed(_) => self.deliver_removal(job_id, application_id),
            DriverMessage::ExecutorAdded { .. } | DriverMessage::ExecutorEnded { .. } => {}
        }
    }

    pub fn deliver_removal(&mut self, job_id: JobId, application_id: SequenceId) {
        let is_recipient = |process: &Process| {
            (process.job_id, process.application_id, process.state)
                == (Some(job_id), Some(application_id), ProcessState::Running)
        };
        // Some programs keep running without their SparkContext.
        if let Some(index) = self.processes.iter().position(is_recipient)
            && !self.is_partitioned(index)
            && self.random.bool()
        {
            let code = self.random.i32(0..=1);
            self.exit_process(index, code, "");
        }
    }

    /// Stores the driver's endpoint in the job's Secret, and then passes the registration to the leader.
    pub fn register_spark_context(&mut self, index: usize, job_id: JobId) {
        let Process { ref uid, sequence, executor: Some(ref executor), ref targets, .. } = self.processes[index] else {
            return;
        };
        let profile = build_profile(executor.clone(), targets[0]);
        let registration = Registration { address: uid.clone(), max_cores: None, profile };
        let is_api_up = self.is_api_up();
        let secret = self.get_job_mut(job_id).secret.as_mut();
        let Some(secret) = secret.filter(|secret| is_api_up && secret.sequence == sequence) else { return };
        secret.has_endpoint = true;
        self.send_input(Input::Register { job_id, sequence, registration });
        self.processes[index].connected_epoch = self.get_reachable_epoch(index);
    }

    /// Replaces the request that the process waits for.
    pub fn begin_request(&mut self, index: usize) -> RequestId {
        let id = RequestId(self.generate_unique_number());
        *self.processes[index].awaited_request.insert(id)
    }

    /// Returns the index of the process that waits for `id`.
    pub fn take_awaited_request(&mut self, id: RequestId) -> Option<usize> {
        self.processes.iter_mut().position(|process| process.awaited_request.take_if(|it| *it == id).is_some())
    }

    pub fn exit_process(&mut self, index: usize, code: i32, log: &'static str) {
        let is_leader_reachable = self.get_reachable_epoch(index).is_some();
        let Process { job_id, sequence, application_id, .. } = self.processes[index];
        trace!(self, "exit: {job_id:?}, sequence {sequence}, code {code}");
        self.processes[index].state = ProcessState::Exited { code, log };
        let Some(job_id) = job_id.filter(|_| is_leader_reachable) else { return };
        if let Some(application_id) = application_id {
            let event =
                if self.random.bool() { ApplicationEvent::Unregistered } else { ApplicationEvent::Disconnected };
            self.send_event(Event::Application(job_id, application_id, event));
        }
        if matches!(self.processes[index].host, Host::Pod(_)) {
            self.send_event(Event::DriverStopped { job_id, sequence, pod_uid: self.processes[index].uid.clone() });
        }
    }

    fn step_driver_pod(&mut self, index: usize, node_index: usize) {
        let Process { ref uid, state, .. } = self.processes[index];
        let is_pod_running = self.find_pod(uid).is_some_and(|pod| self.pods[pod].view.phase == Phase::Running);
        let has_kubelet = self.nodes[node_index].has_kubelet(self.now) && self.is_api_up();
        let has_exited = matches!(state, ProcessState::Exited { .. });
        // A kubelet takes a while to kill the container of a pod that was deleted by force.
        if !is_pod_running && (has_exited || (has_kubelet && self.draw_one_in(10))) {
            self.processes.remove(index);
        } else if !has_exited {
            self.request_fencing_decision(index);
            if state == ProcessState::Running && self.step_watchdog(index) {
                self.step_spark_context(index);
            }
        }
    }

    /// A paused or recovering leader replies later, and the launcher waits only for the reply to its latest request.
    fn request_fencing_decision(&mut self, index: usize) {
        let id = self.begin_request(index);
        let Process { job_id: Some(job_id), sequence, ref uid, .. } = self.processes[index] else { return };
        let request = Input::Fencing(id, AttemptPod { job_id, sequence, pod_uid: uid.clone() });
        if !self.is_partitioned(index) {
            self.send_input(request);
        }
    }

    /// Returns whether the JVM still runs. Only a supervised driver is stopped for lack of a reply.
    fn step_watchdog(&mut self, index: usize) -> bool {
        // Without a leader, contact is a response of the API server, or the replicas' confirmation that it is down.
        let has_other_contact = self.is_api_up() || self.now >= self.operator_down_until;
        if has_other_contact && !self.is_partitioned(index) && self.get_serving_leader().is_none() {
            self.processes[index].last_contact = self.now;
        }
        let Process { is_supervised, last_contact, .. } = self.processes[index];
        let has_timed_out = is_supervised && self.now - last_contact >= WATCHDOG_TIMEOUT.as_millis() as Millis;
        if has_timed_out {
            self.fence_process(index);
        }
        !has_timed_out
    }

    fn fence_process(&mut self, index: usize) {
        assert!(!self.has_only_outages, "an outage alone made a watchdog stop its driver");
        self.exit_process(index, FENCED_EXIT_CODE, "");
    }

    fn step_spark_context(&mut self, index: usize) {
        let epoch = self.get_reachable_epoch(index);
        let process = &self.processes[index];
        let age = self.now - process.started_at;
        match (process.executor.clone(), process.job_id.zip(process.application_id)) {
            (None, _) => self.processes[index].remaining_task_count -= 1,
            (Some(_), None) if age >= REGISTRATION_TIMEOUT => {
                if let Some(job_id) = process.job_id {
                    self.get_job_mut(job_id).history.permitted_restart_count += 1;
                }
                return self.exit_process(index, 1, REGISTRATION_TIMEOUT_LOG);
            }
            (Some(_), None) if epoch.is_some() && age >= process.startup_duration => self.connect_to_leader(index),
            (Some(_), None) => {}
            (Some(executor), Some((job_id, application_id))) => {
                let is_connected = epoch.is_some() && process.connected_epoch == epoch;
                let executor_id = self.find_running_executor(job_id);
                self.processes[index].remaining_task_count -= u32::from(executor_id.is_some());
                if is_connected {
                    self.send_requests(index, (job_id, application_id), executor, executor_id);
                }
            }
        }
        if self.processes[index].remaining_task_count == 0 {
            self.exit_process(index, 0, "");
        } else if self.draw_workload_fault(50) {
            self.exit_process(index, 1, "");
        }
    }

    /// A driver pod is authenticated only if the controller lists its job for the pod's address.
    fn connect_to_leader(&mut self, index: usize) {
        let process = &self.processes[index];
        let (Host::Pod(_), Some(job_id)) = (&process.host, process.job_id) else {
            return self.look_up_client_job(index);
        };
        let ip = self.find_pod(&process.uid).and_then(|pod_index| self.pods[pod_index].view.ip);
        if ip.zip(self.leader.as_ref()).is_some_and(|(ip, it)| it.controller.find_drivers(ip).contains(&job_id)) {
            self.register_spark_context(index, job_id);
        }
    }

    fn send_requests(
        &mut self,
        index: usize,
        (job_id, application_id): (JobId, SequenceId),
        executor: ExecutorResources,
        running_executor_id: Option<u32>,
    ) {
        let (changes_target, new_target) = (self.draw_operator_fault(8), self.random.u32(1..=3));
        let request_id = RequestId(self.generate_unique_number());
        let process = &mut self.processes[index];
        if changes_target || process.targets == [Some(0)] {
            process.targets.push(Some(new_target));
            process.target_epoch = None;
        }
        let to_event = |event| Event::Application(job_id, application_id, event);
        if let [_, .., target] = process.targets[..]
            && std::mem::replace(&mut process.target_epoch, process.connected_epoch) != process.connected_epoch
        {
            process.awaited_acknowledgement = Some(request_id);
            self.send_event(to_event(ApplicationEvent::ExecutorsRequested(vec![build_profile(executor, target)])));
            self.send_input(Input::Acknowledgement(request_id, job_id));
        } else if self.draw_operator_fault(20) {
            self.send_event(to_event(ApplicationEvent::KillRequested(running_executor_id.into_iter().collect())));
        } else if self.draw_operator_fault(30) {
            self.processes[index].connected_epoch = None;
            self.send_event(to_event(ApplicationEvent::Disconnected));
        }
    }

    fn find_running_executor(&self, job_id: JobId) -> Option<u32> {
        let mut pods = self.pods.iter().filter(|pod| pod.key.job == job_id && pod.view.phase == Phase::Running);
        pods.find_map(|pod| match pod.key.role {
            Role::Executor(id) if !pod.view.is_prestarted => Some(id),
            _ => None,
        })
    }

    /// Returns the process at the address that the leader has for the job, or else the result of connecting there.
    fn find_listener(&self, job_id: JobId) -> Result<usize, ApplicationEvent> {
        let checkpoint = self.leader.as_ref().and_then(|leader| leader.controller.get_checkpoint(job_id));
        let address = checkpoint.and_then(|checkpoint| Some(&checkpoint.application.as_ref()?.address));
        let is_listener = |process: &Process| {
            Some(&process.uid) == address && process.job_id == Some(job_id) && process.state == ProcessState::Running
        };
        let index = self.processes.iter().position(is_listener).ok_or(ApplicationEvent::ConnectionRefused)?;
        self.get_reachable_epoch(index).map(|_| index).ok_or(ApplicationEvent::Disconnected)
    }

    fn is_partitioned(&self, index: usize) -> bool {
        match self.processes[index].host {
            Host::Pod(node_index) => self.now < self.nodes[node_index].partitioned_until,
            Host::Client { partitioned_until, .. } => self.now < partitioned_until,
        }
    }

    /// The epoch of the leader that the process can exchange messages with.
    fn get_reachable_epoch(&self, index: usize) -> Option<i64> {
        self.get_serving_leader().filter(|_| !self.is_partitioned(index)).map(|leader| leader.epoch)
    }
}
