//! Runs the pods that a plan becomes as local processes: their bootstrap, the launcher, and a fake JVM.
mod agent;
mod archive_build;
mod archive_reports;
mod archives;
mod bootstrap;
mod commands;
mod container;
mod devices;
mod downloads;
mod environment;
mod external_master;
mod fencing;
mod prestarted;
mod server;
mod submissions;
mod supervision;
mod worker;
