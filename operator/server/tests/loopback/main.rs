//! Real servers on the loopback interface, with Kubernetes and the event loop replaced by in-memory implementations.

mod attempts;
mod fakes;
mod replica;
mod submissions;
