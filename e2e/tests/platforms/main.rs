//! What the operator's pods must get right on users' images and clusters.

mod archives;
mod chart;
mod drivers;
mod fencing;
