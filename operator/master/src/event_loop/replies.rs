//! The reply channels of the requests that the controller has yet to answer.

use std::collections::BTreeMap;

use spark_rpc::ReplyTo;
use spark_standalone_controller::{FencingDecision, RequestId};
use spark_standalone_server::{ClientJobRequest, LaunchSpecRequest};
use tokio::sync::oneshot;

pub(super) enum ReplyChannel {
    Fencing(oneshot::Sender<FencingDecision>),
    Activation(Box<LaunchSpecRequest>),
    ClientJob(Box<ClientJobRequest>),
    Acknowledgement(ReplyTo),
}

#[derive(Default)]
pub(super) struct PendingReplies {
    channels: BTreeMap<RequestId, ReplyChannel>,
    next_id: u64,
}

impl PendingReplies {
    pub fn insert(&mut self, channel: ReplyChannel) -> RequestId {
        let id = RequestId(self.next_id);
        self.next_id += 1;
        self.channels.insert(id, channel);
        id
    }

    pub fn remove(&mut self, id: RequestId) -> Option<ReplyChannel> {
        self.channels.remove(&id)
    }

    pub fn contains(&self, id: RequestId) -> bool {
        self.channels.contains_key(&id)
    }

    /// Removes the channels whose receiver has timed out.
    pub fn remove_abandoned(&mut self) {
        self.channels.retain(|_, channel| match channel {
            ReplyChannel::Fencing(reply) => !reply.is_closed(),
            ReplyChannel::Activation(request) => !request.reply.is_closed(),
            ReplyChannel::ClientJob(request) => !request.reply.is_closed(),
            ReplyChannel::Acknowledgement(_) => true,
        });
    }
}
