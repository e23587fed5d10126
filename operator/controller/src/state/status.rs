//! Limits the rate of status writes that change only a job's message or executor counts.

use spark_standalone_api::Millis;
use spark_standalone_diagnostics::StatusReport;

use crate::context::Context;

#[derive(Debug, Default)]
pub(crate) struct StatusThrottle {
    /// The last report that was written or is being written, and the time of that write.
    last_write: Option<(StatusReport, Millis)>,
    /// When a report that was held back may be written.
    refresh_at: Option<Millis>,
}

impl StatusThrottle {
    pub fn last_report(&self) -> Option<&StatusReport> {
        self.last_write.as_ref().map(|(report, _)| report)
    }

    pub fn refresh_at(&self) -> Option<Millis> {
        self.refresh_at
    }

    /// Returns true, and records the write, if `report` is to be written now. A new checkpoint or generation always is.
    #[must_use]
    pub fn admit(&mut self, report: &StatusReport, is_checkpoint_new: bool, cx: &Context) -> bool {
        self.refresh_at = None;
        match &self.last_write {
            Some((last, _)) if last == report => return false,
            Some((last, time)) if !is_checkpoint_new && last.generation == report.generation => {
                self.refresh_at = Some(time + cx.refresh_interval).filter(|refresh_at| *refresh_at > cx.now);
            }
            _ => {}
        }
        if self.refresh_at.is_none() {
            self.last_write = Some((report.clone(), cx.now));
        }
        self.refresh_at.is_none()
    }
}
