//! A job's status and the plug-in name the real cause of a failure, and settings without effect do not stop a job.

mod failures;
mod settings;
#[allow(dead_code)]
#[path = "../cli/shell.rs"]
mod shell;
