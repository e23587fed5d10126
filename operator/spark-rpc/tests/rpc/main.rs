//! Tests of the public API. `captures/` holds whole frames recorded between real Spark processes.

mod captures;
mod connection;
mod jars;
mod limits;
mod memory;
mod next_release;
mod properties;
mod support;
mod versions;
