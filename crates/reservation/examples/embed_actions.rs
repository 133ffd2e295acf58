//! A billing tool that uses the action rules with its own storage and its own clock.
//!
//! Run it with `cargo run -p loopgate-reservation --example embed_actions`.

use std::collections::BTreeMap;
use std::error::Error;

use loopgate_core::{Millis, Timestamp, json};
use loopgate_reservation::action::{Action, Claimant, Denial, Intent, Key, Kind, Outcome};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Default)]
struct Billing {
    /// Stands for a table. A real one locks the row from `load` to `save`.
    rows: BTreeMap<Key, Vec<u8>>,
    /// Stands for the payment provider.
    charges: Vec<Key>,
    now: Timestamp,
}

impl Billing {
    fn load(&self, intent: &Intent) -> Result<Action> {
        let Some(row) = self.rows.get(&intent.key) else {
            return Ok(Action::reserve(intent, self.now)?);
        };
        let action: Action = json::parse(row)?;
        action.confirm(intent)?;
        Ok(action)
    }

    fn save(&mut self, action: &Action) {
        self.rows.insert(action.idempotency_key.clone(), json::render(action));
    }

    /// Charges, unless that is denied. With `dies`, it stops before it can record the charge.
    fn charge(&mut self, intent: &Intent, dies: bool) -> Result<Option<Denial>> {
        let worker = Claimant { owner: "billing".into(), term: Millis::minutes(1), process: None };
        let mut action = self.load(intent)?;
        let answer = action.claim(&worker, self.now)?;
        // The claim has to be durable before the effect.
        self.save(&action);
        let Ok(fence) = answer else { return Ok(answer.err()) };

        self.charges.push(intent.key.clone());

        if !dies {
            let mut action = self.load(intent)?;
            action.settle(fence, Some("the provider's receipt".into()), self.now)?;
            self.save(&action);
        }
        Ok(None)
    }

    fn ask_provider(&mut self, intent: &Intent) -> Result<Outcome> {
        let mut action = self.load(intent)?;
        let was_charged = self.charges.contains(&intent.key);
        let outcome = if was_charged { Outcome::Accepted } else { Outcome::NotAccepted };
        action.reconcile(action.fencing_counter, outcome, "the statement".into(), self.now)?;
        self.save(&action);
        Ok(outcome)
    }
}

fn main() -> Result<()> {
    let mut billing = Billing::default();
    let invoice = Intent {
        key: "invoice:42".parse()?,
        kind: Kind::PaidApi,
        scope: "approval:finance".into(),
        request: json::parse(br#"{"cents": 4200}"#)?,
    };

    billing.charge(&invoice, true)?;
    println!("a worker charged the card, and died");
    println!("a retry is denied: {:?}", billing.charge(&invoice, false)?);
    billing.now = billing.now + Millis::minutes(2);
    println!("and after the lease: {:?}", billing.charge(&invoice, false)?);
    println!("the provider says: {}", billing.ask_provider(&invoice)?);
    println!("a last retry: {:?}", billing.charge(&invoice, false)?);
    println!("charges made: {}", billing.charges.len());
    assert_eq!(billing.charges.len(), 1);
    Ok(())
}
