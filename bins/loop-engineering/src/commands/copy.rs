use loopgate_cli::{Failure, Tone};
use loopgate_core::text::counted;
use loopgate_runner::Copied;
use serde::Serialize;

use crate::failure::Result;
use crate::{Context, store};

#[derive(clap::Args)]
pub(crate) struct Copy {
    /// A postgres:// URL, `files` for this workspace's own, or another workspace's folder
    #[arg(long, value_name = "STORE")]
    from: String,
    /// The same
    #[arg(long, value_name = "STORE")]
    to: String,
    /// Move other records in the target to .replaced folders, instead of refusing
    #[arg(long)]
    replace: bool,
}

#[derive(Serialize)]
struct Report {
    from: String,
    to: String,
    verified: bool,
    #[serde(flatten)]
    copied: Copied,
}

impl Copy {
    pub(super) fn run(self, context: &Context) -> Result<u8> {
        let (source, from) = store::open(&context.workspace, &self.from)?;
        let (target, to) = store::open(&context.workspace, &self.to)?;
        if from == to {
            return Err(Failure::new(format!("--from and --to are both {to}")).into());
        }
        let copied = source.copy_records(&target, self.replace)?;
        context.output.print(&Report { from, to, verified: true, copied }, |text, report| {
            let Report { from, to, copied, .. } = report;
            let documents = counted(copied.documents, "document");
            text.add(Tone::Good, "verified")
                .line(format_args!(": {to} has the {documents} of {from}."));
            if copied.replaced > 0 {
                let replaced = counted(copied.replaced, "other");
                text.line(format_args!("It had {replaced}, now in .replaced folders."));
            }
            text.line(
                "The source is unchanged. Run only on the target, or queued tasks will run twice.",
            );
        })?;
        Ok(0)
    }
}
