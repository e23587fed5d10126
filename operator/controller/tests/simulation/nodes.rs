//! Nodes, and what kube-scheduler, the kubelets and the garbage collectors do to pods.

use spark_standalone_api::Millis;
use spark_standalone_controller::{Event, Phase};
use spark_standalone_diagnostics::{ContainerExit, Disruption};
use spark_standalone_scheduler::{Health, NodeView};

use crate::fixtures::{build_capacity, build_exit_phase, build_node_size};
use crate::world::{Node, ProcessState, START_TIME, WatchKind, World};

const HEARTBEAT_INTERVAL: Millis = 10_000;
const NODE_MONITOR_GRACE_PERIOD: Millis = 40_000;

impl Node {
    pub fn new(index: usize, cores: i64) -> Self {
        Self {
            name: format!("n{index}").into(),
            cores,
            partitioned_until: 0,
            deleted_until: 0,
            powered_off_until: 0,
            cordoned_until: 0,
            next_heartbeat: START_TIME + index as Millis * 3_000,
            last_heartbeat: START_TIME,
            health: Health::Reachable,
            is_cordoned: false,
        }
    }

    /// Whether its kubelet runs and reaches the API server.
    pub fn has_kubelet(&self, now: Millis) -> bool {
        now >= self.partitioned_until.max(self.deleted_until).max(self.powered_off_until)
    }

    pub fn describe(&self) -> Event {
        let has_capacity = !self.is_cordoned && self.health != Health::Deleted;
        let capacity = has_capacity.then(|| build_capacity(build_node_size(self.cores)));
        Event::NodeUpdated(self.name.clone(), NodeView { health: self.health, capacity })
    }
}

impl World {
    pub fn find_node(&self, name: &str) -> usize {
        self.nodes.iter().position(|node| &*node.name == name).expect("pods are placed on known nodes")
    }

    pub fn step_nodes(&mut self) {
        if !self.is_api_up() {
            return;
        }
        (0..self.nodes.len()).for_each(|index| self.update_node(index));
        for index in (0..self.pods.len()).rev() {
            if self.pods[index].next_sync <= self.now {
                self.pods[index].next_sync = self.draw_future_time(0..=2);
                self.sync_pod(index);
            }
        }
    }

    fn update_node(&mut self, index: usize) {
        let (now, node) = (self.now, &mut self.nodes[index]);
        if node.next_heartbeat <= now {
            node.next_heartbeat = now + HEARTBEAT_INTERVAL;
            if node.has_kubelet(now) {
                node.last_heartbeat = now;
                let heartbeat = Event::NodeHeartbeat(node.name.clone());
                self.publish_event(WatchKind::Nodes, heartbeat);
            }
        }
        let node = &mut self.nodes[index];
        let health = if now < node.deleted_until {
            Health::Deleted
        } else if now < node.powered_off_until {
            Health::OutOfService
        } else if now > node.last_heartbeat + NODE_MONITOR_GRACE_PERIOD {
            Health::Unreachable
        } else {
            Health::Reachable
        };
        let state = (health, now < node.cordoned_until);
        if state != (node.health, node.is_cordoned) {
            (node.health, node.is_cordoned) = state;
            self.publish_event(WatchKind::Nodes, self.nodes[index].describe());
        }
    }

    fn sync_pod(&mut self, index: usize) {
        if !self.get_job(self.pods[index].key.job).exists && self.draw_one_in(4) {
            self.delete_pod(index, Disruption::Deleted);
        }
        let pod = &self.pods[index];
        let node = &self.nodes[self.find_node(&pod.view.node)];
        let is_schedulable = node.health == Health::Reachable && !node.is_cordoned;
        let is_node_gone = matches!(node.health, Health::Deleted | Health::OutOfService);
        let (has_kubelet, is_terminating) = (node.has_kubelet(self.now), pod.view.is_deleting || pod.is_stopping);
        let phase = match pod.view.phase {
            Phase::Unbound | Phase::Rejected(_) | Phase::Ended(_) if pod.view.is_deleting => {
                return self.remove_pod(index);
            }
            Phase::Rejected(_) | Phase::Ended(_) => return,
            Phase::Unbound => match is_schedulable && !self.draw_workload_fault(15) {
                true => Phase::Starting(None),
                false => Phase::Rejected("Unschedulable".into()),
            },
            _ if is_node_gone => {
                if self.draw_one_in(10) {
                    self.delete_pod(index, Disruption::Deleted);
                    self.set_phase(index, Phase::Ended(ContainerExit::default()));
                    self.remove_pod(index);
                }
                return;
            }
            _ if !has_kubelet => return,
            Phase::Running => {
                let Some(code) = self.poll_container(index, is_terminating) else { return };
                build_exit_phase(code)
            }
            _ if is_terminating => Phase::Ended(ContainerExit::default()),
            Phase::Broken(_) => return,
            Phase::Starting(_) => self.start_container(index),
        };
        self.set_phase(index, phase);
    }

    fn start_container(&mut self, index: usize) -> Phase {
        if self.draw_workload_fault(60) {
            Phase::Broken("InvalidImageName".into())
        } else if self.draw_workload_fault(30) {
            self.pods[index].next_sync = self.draw_future_time(5..=80);
            Phase::Starting(Some("ErrImagePull".into()))
        } else {
            self.start_driver_process(index);
            Phase::Running
        }
    }

    /// Returns the exit code once the container has exited.
    fn poll_container(&mut self, index: usize, is_terminating: bool) -> Option<i32> {
        let is_killed = is_terminating && self.draw_one_in(3);
        let pod = &mut self.pods[index];
        match self.processes.iter_mut().find(|process| process.uid == pod.view.uid).map(|process| &mut process.state) {
            Some(ProcessState::Exited { code, log }) => {
                pod.log = log;
                Some(*code)
            }
            Some(state) => {
                if is_killed {
                    *state = ProcessState::Exited { code: 143, log: "" };
                }
                None
            }
            None => (is_killed || self.draw_workload_fault(40)).then(|| self.random.i32(0..3)),
        }
    }

    fn set_phase(&mut self, index: usize, phase: Phase) {
        self.pods[index].view.phase = phase;
        self.publish_pod(index);
    }
}
