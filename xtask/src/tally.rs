//! Prints results as they arrive, and their sum as the last line.

use std::fmt::{self, Display};

use anyhow::{Result, ensure};

use crate::child;

/// A failure that the output already explains.
#[derive(Debug)]
pub(crate) struct Reported;

impl Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("see the failures above")
    }
}

#[derive(Default)]
pub(crate) struct Tally {
    passed: usize,
    failed: usize,
}

impl Tally {
    /// Counts one result. After Ctrl-C a result means nothing, so that is an error.
    pub(crate) fn record(&mut self, name: impl Display, result: Result<()>) -> Result<()> {
        child::ensure_uninterrupted()?;
        match result {
            Ok(()) => {
                self.passed += 1;
                println!("ok    {name}");
            }
            Err(error) => {
                self.failed += 1;
                println!("{}", format!("FAIL  {name}\n{error:#}").replace('\n', "\n      "));
            }
        }
        Ok(())
    }

    /// Succeeds if something passed and nothing failed.
    pub(crate) fn finish(self) -> Result<()> {
        println!("{} passed, {} failed", self.passed, self.failed);
        ensure!(self.passed > 0 && self.failed == 0, Reported);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn success_needs_a_pass_and_no_failure() {
        assert!(Tally { passed: 1, failed: 0 }.finish().is_ok());
        assert!(Tally { passed: 1, failed: 1 }.finish().is_err());
        assert!(Tally { passed: 0, failed: 0 }.finish().is_err());
    }
}
