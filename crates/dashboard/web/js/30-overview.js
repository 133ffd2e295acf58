// The first view: what needs you, what is running, what is proved and what it cost.

const RECENT_SHOWN = 10;

/** @param {Board} board */
function overview(board) {
  const { needs_you, running, queues, recent, goals, runs } = board;
  if ([needs_you, running, queues, recent, goals, runs].every((list) => list.length === 0)) {
    return [welcome(board), notes("Warnings", board.warnings)];
  }
  return [
    h("h1.unseen", {}, "Overview"),
    tiles(board),
    allNeeds(board),
    notes("Warnings", board.warnings),
    section("Running", null, running.length > 0 ? runningList(board) : nothing("Nothing is running.")),
    h("div.pair", {}, queues.length > 0 && queueList(board), goals.length + runs.length > 0 && loopList(board)),
    recent.length > 0 && [
      charts(board.days),
      section("Recent", h("a", { href: linkToTasks() }, "All tasks"), taskList(recent.slice(0, RECENT_SHOWN))),
    ],
  ];
}

/** @param {Board} board */
function welcome(board) {
  return h(
    "div.card.welcome",
    {},
    h("h1", {}, "No work here yet"),
    h("p", {}, "This page shows the queues, OSpec goals and taskplane runs in ", h("code", {}, board.root), "."),
    h("p", {}, "To start, run one of these in that folder. Replace the words in capitals."),
    [
      { label: "One task", line: 'loop-engineering do "TASK" --check "TEST COMMAND"' },
      { label: "A queue", line: "loop-engineering queue-init --queue NAME" },
      { label: "A goal", line: "ospec init . && ospec goal NAME ." },
      { label: "A run", line: 'tp init && tp loop init "GOAL"' },
    ].map(commandLine),
  );
}

/** @param {Board} board */
function tiles({ needs_you, needs_you_total, running, queues, totals }) {
  /** @param {string} label @param {string} figure @param {Child} note @param {Tone} tone */
  const tile = (label, figure, note, tone = "plain") =>
    h(`div.tile.${tone}`, {}, h("dt", {}, label), h("dd.figure", {}, figure), h("dd.quiet", {}, note));
  const oldest = needs_you.find((need) => need.since)?.since ?? null;
  const queued = queues.reduce((sum, queue) => sum + (queue.counts.runnable ?? 0), 0);
  return h(
    "dl.tiles",
    {},
    needs_you_total > 0
      ? tile("Needs you", count(needs_you_total), when(oldest, "oldest: "), "warn")
      : tile("Needs you", "0", "all clear"),
    tile("Running", count(running.length), `${count(queued)} queued`),
    tile(
      "Verified",
      count(totals.verified),
      facts(`${count(unverified(totals))} unverified`, `${count(totals.failed)} failed`),
    ),
    tile("Reported spend", spoken(money(totals.cost_usd)), tokenCount(totals.tokens)),
  );
}

/** @param {Board} board */
function runningList(board) {
  const rows = board.running.map((work) =>
    h(
      "li",
      { "data-key": keyOf(work.subject) },
      h(
        "div.line",
        {},
        badge(STATES.active),
        subjectLink(work.subject, work.title),
        facts(placeOf(work.subject), work.owner, when(work.since, "started ")),
      ),
      work.last_event && facts(work.last_event, when(work.last_event_at)),
    ),
  );
  return h("ul.card.rows", {}, rows);
}

/** @param {Board} board */
function queueList(board) {
  const rows = board.queues.map((queue) => {
    const counts = Object.entries(STATES).map(([state, look]) => {
      const tasks = queue.counts[/** @type {State} */ (state)] ?? 0;
      const href = linkToTasks({ queue: queue.id, state });
      const label = `${count(tasks)} ${state === "waiting_for_human" ? "waiting for you" : look.label.toLowerCase()}`;
      return tasks > 0 && h("a", { href, "data-key": state }, badge({ ...look, label }));
    });
    return h(
      "li",
      { "data-key": queue.id },
      h(
        "div.line",
        {},
        subjectLink({ kind: "queue", id: queue.id }, queue.id),
        facts(when(queue.next_tick_at, "tick due "), spendText(queue.spend)),
      ),
      h("div.chips", {}, counts.some(Boolean) ? counts : facts("Empty")),
    );
  });
  return section("Queues", null, h("ul.card.rows", {}, rows));
}

/** @param {Board} board */
function loopList({ goals, runs }) {
  /** @param {Subject} subject @param {string} title @param {Goal | Run} loop @param {Child[]} details */
  const row = (subject, title, loop, ...details) =>
    h(
      "li",
      { "data-key": keyOf(subject) },
      h("div.line", {}, subjectLink(subject, title), facts(when(loop.updated_at))),
      h("div.chips", {}, badge(lookOfStep(loop.state)), facts(...details, progress(loop))),
    );
  const rows = [
    goals.map((goal) => row({ kind: "goal", id: goal.id }, goal.id, goal, "OSpec goal")),
    runs.map((run) => row({ kind: "run", id: run.id }, run.goal, run, "taskplane run")),
  ];
  return section("Goals and runs", null, h("ul.card.rows", {}, rows));
}
