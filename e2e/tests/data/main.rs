//! The recipes of `docs/data-stacks.md`, against real S3, HDFS and YARN servers in the local cluster's network.
//! Run `e2e/data-tools install` first.

mod hadoop;
mod hadoop_servers;
mod recipe;
mod s3;
mod s3_server;
mod server;
mod tools;
mod warnings;
