// What waits for a person, with the commands that settle it.

const NEEDS_UNFOLDED = 5;

/** @type {Record<Need["kind"], Look>} */
const NEEDS = {
  gate: { label: "Decision", mark: "◆", tone: "warn" },
  question: { label: "Question", mark: "?", tone: "warn" },
  review: { label: "Review", mark: "◆", tone: "warn" },
  unknown_action: { label: "Outcome unknown", mark: "▲", tone: "bad" },
  stalled: { label: "Stalled", mark: "■", tone: "bad" },
  damage: { label: "Damaged", mark: "✕", tone: "bad" },
};

/** @param {Need[]} needs */
function needList(needs) {
  const rows = needs.map((need) =>
    h(
      "li.need",
      { "data-key": need.kind + keyOf(need.subject) },
      h(
        "div.line",
        {},
        badge(NEEDS[need.kind]),
        subjectLink(need.subject, need.title),
        facts(placeOf(need.subject), when(need.since)),
      ),
      need.detail && h("p.prose", {}, need.detail),
      need.commands.map(commandLine),
    ),
  );
  return h("ul.card.rows.needs", {}, rows);
}

/** @param {Board} board */
function allNeeds({ needs_you: needs, needs_you_total: total }) {
  if (total === 0) return section("Needs you", null, nothing("Nothing is waiting for you."));
  const rest = needs.slice(NEEDS_UNFOLDED);
  const kinds = new Set(rest.map((need) => NEEDS[need.kind].label.toLowerCase()));
  return section(
    "Needs you",
    total > needs.length ? `The oldest ${count(needs.length)} of ${count(total)}` : "Oldest first",
    needList(needs.slice(0, NEEDS_UNFOLDED)),
    rest.length > 0 && fold(`${count(rest.length)} more: ${[...kinds].join(", ")}`, needList(rest)),
  );
}

/** @param {Board} board @param {Subject} subject */
function needsOf(board, subject) {
  const needs = board.needs_you.filter((need) => keyOf(need.subject) === keyOf(subject));
  return needs.length > 0 && section("Needs you", null, needList(needs));
}
