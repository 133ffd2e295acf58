//! What a verifier is told. Its packet is the goal's own checklist, so its orders go in the prompt.

use loopgate_change::Result;
use loopgate_core::text;
use loopgate_papers::quote;

use super::issue::{Issue, Orders};
use crate::{Goal, Item, Kind, files};

impl Goal {
    pub(super) fn verification_item(&mut self, issue: &Issue) -> Result<(Item, Orders)> {
        let id = format!("verify-{}", issue.number);
        let tests = &issue.config.stop_conditions.test_commands;
        let expected = (!tests.is_empty()).then(|| tests.join(" && "));
        let command = expected.as_deref().map_or("'<the project test command>'".to_owned(), quote);
        let verify = format!("{} --command {command}", self.command("execute verify"));
        let bound =
            format!("--loop-action {} --action-item {id} --executor <child-id>", issue.action);

        let (unmet, mut open) = (self.verification()?.unmet, self.requirements()?);
        open.retain(|it| unmet.contains(&it.id));
        let (by_hand, by_tests): (Vec<_>, Vec<_>) = open.iter().partition(|it| it.is_manual());
        let satisfies =
            String::from_iter(by_tests.iter().map(|it| format!(" --satisfies {}", quote(&it.id))));
        let mut orders = vec![format!(
            "Tick the boxes in the packet that you see to hold; proposal.md lies beside it. \
             Finish by having ospec run the tests and record how they went, pass or fail:\n\
             {verify} --execute --with-tasks{satisfies} {bound}"
        )];
        // The host names a child only once it has started, so the prompt cannot hold the id.
        orders.push(format!(
            "For <child-id> put the id that `{}` shows in parentheses after {id}. If it shows none, wait and look again.",
            self.command("loop status")
        ));
        let mut details = String::new();
        if open.is_empty() {
            orders.push("No requirement is open, so give no --satisfies.".to_owned());
        } else {
            let file = self.desk.absolute(files::REQUIREMENTS);
            orders.push(format!("The requirements are in {file}."));
            let lines: Vec<_> = open.iter().map(|it| it.line()).collect();
            details = format!("\nThe open ones:\n{}", lines.join("\n"));
        }
        if !by_tests.is_empty() {
            orders.push("Drop the --satisfies of any that the tests do not show.".to_owned());
        }
        if !by_hand.is_empty() {
            orders.push(format!(
                "First check these by hand, and add `--satisfies ID` for each: {}. If one does not hold, finish with this instead:\n\
                 {verify} --status FAILED --summary \"By hand: <its id, and what you saw>\" {bound}",
                text::listed(by_hand.iter().map(|it| &it.id))
            ));
        }
        let orders = Orders { ending: orders.join("\n"), details };

        let mut item = Item {
            kind: Kind::Verification,
            role: "verifier".to_owned(),
            usage_key: id.clone(),
            completion_command: format!("{verify} --status PASSED --exit-code 0 {bound}"),
            ..self.item("verification.md", files::VERIFICATION)
        };
        item.details.set(
            "verificationBinding",
            &self.bind_verification(&issue.action, &id, expected.as_deref())?,
        );
        Ok((Item { id, verification_command: expected, ..item }, orders))
    }
}
