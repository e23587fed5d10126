//! Client-mode drivers, and a model of the server code that finds or creates their jobs.

use spark_standalone_controller::{ApplicationEvent, ClientJob, ClientQuery, Event, JobSpec, RequestId};

use crate::fixtures::{NAMESPACE, build_client_run, build_spec};
use crate::world::{Host, Input, Process, ProcessState, StoredSecret, World};

impl World {
    /// All clients use one of two addresses, so a new one often replaces another. That one exits without a message.
    pub fn start_client(&mut self) {
        let (address, number) = (format!("address{}.", self.random.u8(..2)), self.generate_unique_number());
        let has_address = |process: &Process| match &process.host {
            Host::Client { context_label, .. } => context_label.starts_with(&address),
            Host::Pod(_) => false,
        };
        if let Some(index) = self.processes.iter().position(has_address) {
            self.remove_client(index);
        }
        let host = Host::Client { context_label: format!("{address}{number}"), partitioned_until: 0 };
        trace!(self, "a client starts: {host:?}");
        let process = self.draw_process(format!("client-{number}"), host, build_client_run(0).executor);
        self.processes.push(process);
    }

    /// The leader sees the connection close, at the latest through TCP keepalive.
    pub fn remove_client(&mut self, index: usize) {
        let process = self.processes.remove(index);
        if let Some((job_id, application_id)) = process.job_id.zip(process.application_id) {
            self.send_event(Event::Application(job_id, application_id, ApplicationEvent::Disconnected));
        }
    }

    pub fn look_up_client_job(&mut self, index: usize) {
        let Host::Client { context_label, .. } = &self.processes[index].host else { return };
        let query = ClientQuery::Context { namespace: NAMESPACE.to_owned(), label: context_label.clone() };
        self.send_client_query(index, query);
    }

    pub fn deliver_client_job(&mut self, id: RequestId, job: ClientJob) {
        let Some(index) = self.take_awaited_request(id) else { return };
        let process = &self.processes[index];
        let (Host::Client { context_label, .. }, ProcessState::Running) = (process.host.clone(), process.state) else {
            return;
        };
        let job_id = match job {
            // A new leader may have reconnected to the client since its lookup, for the job of an earlier try.
            _ if process.application_id.is_some() || !self.is_api_up() => return,
            ClientJob::NotFound => {
                self.check_superseded_clients(&context_label);
                let run = build_client_run(self.random.u32(1..=2));
                let job_id = self.create_job(JobSpec { client_context: Some(context_label), ..build_spec(run) });
                // The server holds the connection while it waits for the watch, and Spark tries again after 20 s.
                self.processes[index].startup_duration = self.now + 20_000 - self.processes[index].started_at;
                return self.send_client_query(index, ClientQuery::Created(job_id));
            }
            ClientJob::Finished(_) => return self.exit_process(index, 1, ""),
            ClientJob::New(job_id, run) => {
                self.get_job_mut(job_id).secret = Some(StoredSecret { run, sequence: 0, has_endpoint: false });
                job_id
            }
            ClientJob::Existing(job_id) => job_id,
        };
        assert_eq!(self.get_job(job_id).spec.client_context, Some(context_label), "a client got another client's job");
        let checkpoint = self.leader.as_ref().and_then(|leader| leader.controller.get_checkpoint(job_id));
        let process = &mut self.processes[index];
        (process.job_id, process.driver_id) = (Some(job_id), checkpoint.map_or_default(|it| it.driver_id));
        self.register_spark_context(index, job_id);
    }

    fn send_client_query(&mut self, index: usize, query: ClientQuery) {
        let id = self.begin_request(index);
        self.send_input(Input::ClientQuery(id, query));
    }
}
