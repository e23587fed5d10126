//! A model of the event loop: it passes input to the controller and starts its actions, and decides nothing.

use std::collections::BTreeMap;

use spark_standalone_api::Millis;
use spark_standalone_controller::{Action, Controller, Event, ResolvedRun};

use crate::world::{ApiRequest, Input, Leader, WATCH_KINDS, Watch, WatchKind, World};

/// A leader that has not renewed its Lease for this long stops.
const LEASE_DURATION: Millis = 8_000;
const PERIODIC_TASK_INTERVAL: Millis = 2_000;

impl World {
    /// The leader, if it has recovered and is not paused.
    pub fn get_serving_leader(&self) -> Option<&Leader> {
        self.leader.as_ref().filter(|leader| !leader.controller.is_recovering() && leader.paused_until <= self.now)
    }

    pub fn send_input(&mut self, input: Input) {
        if let Some(leader) = &mut self.leader {
            leader.inbox.push(input);
        }
    }

    pub fn send_event(&mut self, event: Event) {
        self.send_input(Input::Event(event));
    }

    /// The leader's API requests stay in flight.
    pub fn stop_leader(&mut self, next_election: Millis) {
        trace!(self, "the leader stops");
        self.leader = None;
        self.next_election = next_election;
    }

    pub fn step_leader(&mut self) {
        let (now, is_api_up) = (self.now, self.is_api_up());
        let Some(leader) = &mut self.leader else {
            if is_api_up && now >= self.next_election.max(self.operator_down_until) {
                self.elect_leader();
            }
            return;
        };
        if now > leader.lease_renewed_at + LEASE_DURATION {
            return self.stop_leader(now + 2_000);
        }
        if now < leader.paused_until {
            return;
        }
        if is_api_up {
            leader.lease_renewed_at = now;
        }
        let mut sources = vec![std::mem::take(&mut leader.inbox)];
        sources.extend(WATCH_KINDS.map(|kind| self.read_watch(kind).into_iter().map(Input::Event).collect()));
        sources.rotate_left(self.random.usize(..4));
        sources.into_iter().flatten().for_each(|input| self.handle_input(input));
        self.run_periodic_tasks();
        self.poll_controller();
    }

    fn elect_leader(&mut self) {
        let epoch = self.generate_unique_number().cast_signed();
        trace!(self, "epoch {epoch} begins");
        let mut watches = [(); 3].map(|()| Watch::new(Millis::MAX));
        let mut events = Vec::new();
        for kind in [WatchKind::Nodes, WatchKind::Jobs] {
            watches[kind as usize].next_list_at = None;
            events.extend(self.list_objects(kind));
        }
        self.leader = Some(Leader {
            epoch,
            controller: Controller::new(self.settings.clone(), epoch, self.now),
            watches,
            versions: self.list_job_ids().map(|job_id| (job_id, self.get_job(job_id).version)).collect(),
            reported_pods: BTreeMap::new(),
            reported_quota: None,
            inbox: Vec::new(),
            needs_poll: true,
            paused_until: 0,
            lease_renewed_at: self.now,
            next_periodic_tasks_at: self.now,
        });
        events.into_iter().chain([Event::JobsListed]).for_each(|event| self.handle_input(Input::Event(event)));
        self.poll_controller();
    }

    fn handle_input(&mut self, input: Input) {
        trace!(self, "input: {input:?}");
        let (now, Some(leader)) = (self.now, &mut self.leader) else { return };
        let controller = &mut leader.controller;
        leader.needs_poll = true;
        match input {
            Input::Event(event) => {
                match &event {
                    Event::PodUpdated(key, view) => {
                        *leader.reported_pods.entry(view.uid.clone()).or_default() |=
                            controller.get_spec(key.job).is_some();
                    }
                    Event::PodDeleted(uid) => drop(leader.reported_pods.remove(uid)),
                    Event::QuotaUpdated(_, quota) => leader.reported_quota.clone_from(quota),
                    _ => {}
                }
                controller.handle_event(event, now);
            }
            Input::SecretLoaded(job_id, secret) => {
                controller.restore_secret(
                    job_id,
                    ResolvedRun::clone(&secret.run),
                    secret.sequence,
                    secret.has_endpoint,
                    now,
                );
            }
            Input::Fencing(id, pod) => controller.request_fencing_decision(id, pod, None),
            Input::ClientQuery(id, query) => controller.request_client_job(id, query),
            Input::Acknowledgement(id, job_id) => controller.request_acknowledgement(id, job_id),
            // A rejected driver is modelled as one that ignores its removal, which is the harder case.
            Input::Register { job_id, sequence, registration } => {
                drop(controller.register_driver(job_id, sequence, registration, now));
            }
            Input::Reconnected { job_id, sequence, application_id } => {
                drop(controller.accept_reconnection(job_id, sequence, application_id));
            }
        }
    }

    fn run_periodic_tasks(&mut self) {
        let now = self.now;
        let Some(leader) = self.leader.as_mut().filter(|leader| leader.next_periodic_tasks_at <= now) else { return };
        leader.next_periodic_tasks_at = now + PERIODIC_TASK_INTERVAL;
        // Requests that a paused leader has just read are evaluated once, even if their senders have timed out.
        if !leader.needs_poll {
            let awaited = || self.processes.iter().flat_map(|it| [it.awaited_request, it.awaited_acknowledgement]);
            leader.controller.retain_requests(|id| awaited().any(|awaited_id| awaited_id == Some(id)));
        }
        leader.controller.run_periodic_tasks(false, now);
        leader.needs_poll = true;
    }

    fn poll_controller(&mut self) {
        let (now, Some(leader)) = (self.now, &mut self.leader) else { return };
        let is_due = |controller: &Controller| controller.next_deadline().is_some_and(|deadline| deadline <= now);
        if !std::mem::take(&mut leader.needs_poll) && !is_due(&leader.controller) {
            return;
        }
        let get_allocated_cores = |controller: &Controller| {
            let nodes = controller.scheduler().list_nodes();
            nodes.map(|node| (node.name.clone(), node.allocated.cores)).collect::<BTreeMap<_, _>>()
        };
        let cores_before = get_allocated_cores(&leader.controller);
        let actions = leader.controller.poll(now);
        let cores_after = get_allocated_cores(&leader.controller);
        assert!(!is_due(&leader.controller), "the controller asks to be polled in a loop");
        if !actions.contains(&Action::Rebuild) {
            self.check_allocations(&cores_before, &cores_after);
        }
        for action in actions {
            trace!(self, "action: {action:?}");
            self.check_action(&action);
            self.start_action(action);
        }
    }

    fn start_action(&mut self, action: Action) {
        let (arrives_at, first_list_at) = (self.draw_arrival_time(), self.draw_future_time(0..=1));
        let Some(leader) = &mut self.leader else { return };
        let job_id = match action {
            Action::Rebuild => return self.stop_leader(self.now),
            Action::WatchPods => return leader.watches[WatchKind::Pods as usize] = Watch::new(first_list_at),
            Action::Reconnect(job_id, application_id) => return self.reconnect_driver(job_id, application_id),
            Action::SendToDriver(job_id, id, message) => return self.deliver_message(job_id, id, &message),
            Action::RemoveClient(job_id, application_id, _) => return self.deliver_removal(job_id, application_id),
            Action::ReplyToFencing(id, decision) => return self.deliver_fencing_decision(id, decision),
            Action::ReplyToClient(id, job) => return self.deliver_client_job(id, job),
            Action::Acknowledge(id) => return self.deliver_acknowledgement(id),
            // The model has no companions, annotations, Events or metrics, and no Secret is deleted.
            Action::ReleaseJob(_)
            | Action::ForgetCompanion { .. }
            | Action::RepairFinalRecord(_)
            | Action::VerifySecret(..)
            | Action::FetchWarnings(_)
            | Action::CountArchiveMiss(..)
            | Action::ReplyToActivation(..) => return,
            Action::SaveStatus { job_id, .. } | Action::CreateDriver { job_id, .. } => Some(job_id),
            Action::CreateExecutor(ref executor) => Some(executor.job_id),
            Action::LoadSecret(_)
            | Action::DeleteJob(_)
            | Action::ActivateExecutor { .. }
            | Action::StopPod(..)
            | Action::DeletePod(..)
            | Action::CheckPodExists(_)
            | Action::FetchLog(..) => None,
        };
        // A job that was created during this epoch is written at its first version, or else found to have changed.
        let version = job_id.and_then(|job_id| leader.versions.get(&job_id).copied()).unwrap_or(2);
        let driver_id = job_id.and_then(|id| leader.controller.get_checkpoint(id)).map_or_default(|it| it.driver_id);
        self.api_requests.push(ApiRequest { epoch: Some(leader.epoch), arrives_at, action, version, driver_id });
    }
}
