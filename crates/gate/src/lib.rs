//! Rules for parked waits and for questions to a person.
