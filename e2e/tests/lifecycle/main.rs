//! Jobs that are stopped, restored, or deprived of what they need. None may be lost or run twice.

mod backup;
mod eviction;
mod retention;
mod secrets;
mod shutdown;
