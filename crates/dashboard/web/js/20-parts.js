// The small pieces that every view uses.

/** @param {Look} look */
function badge({ label, mark, tone }) {
  return h(`span.badge.${tone}`, {}, h("span", { "aria-hidden": "true" }, mark), label);
}

/** @param {string | null} time @param {string} prefix */
function when(time, prefix = "") {
  return time && h("time", { datetime: time, title: clock(time) }, `${prefix}${age(time, present())}`);
}

/** A line of small facts. Each is set apart, so right-to-left text cannot reorder its neighbours. @param {Child[]} items */
function facts(...items) {
  return h(
    "p.facts",
    {},
    items.filter(Boolean).map((item) => h("bdi", {}, item)),
  );
}

/** @param {string} title @param {Child} aside @param {Child[]} content */
function section(title, aside, ...content) {
  const heading = h("div.heading", {}, h("h2", { tabindex: -1 }, title), aside && h("span.quiet", {}, aside));
  return h("section", { "data-key": title, "aria-label": title }, heading, content);
}

/** @param {string} summary @param {Child[]} content */
function fold(summary, ...content) {
  return h("details", {}, h("summary", {}, summary), content);
}

/** @param {string} text */
function nothing(text) {
  return h("p.card.nothing", {}, text);
}

/** @param {{ label: string, line: string }} command */
function commandLine({ label, line }) {
  return h(
    "div.command",
    {},
    h("span.label", {}, label),
    // Each word is a box, so that no line ends in the middle of a flag.
    h(
      "code",
      {},
      line.split(/(\s+)/).map((word) => (word.trim() ? h("span", {}, word) : word)),
    ),
    h("button", { type: "button", "data-copy": true, "aria-label": `Copy command: ${label}` }, "Copy"),
  );
}

/** @param {Subject} subject */
function keyOf(subject) {
  return JSON.stringify([subject.kind, subject.kind === "task" ? subject.queue : "", subject.id]);
}

/** @param {Subject} subject @param {string} title */
function subjectLink(subject, title) {
  const href = linkToSubject(subject);
  return h(href ? "a.name" : "span.name", { href }, title || subject.id);
}

/** @param {Subject} subject */
function placeOf(subject) {
  return subject.kind === "task" ? `queue ${subject.queue}` : `${subject.kind} ${subject.id}`;
}

/** @param {TaskRow[]} tasks */
function taskList(tasks) {
  const rows = tasks.map((task) => {
    /** @type {Subject} */
    const subject = { kind: "task", queue: task.queue, id: task.id };
    return h(
      "li.task",
      { "data-key": keyOf(subject) },
      badge(lookOfTask(task)),
      subjectLink(subject, task.title),
      facts(
        task.queue,
        task.rounds > 0 && plural(task.rounds, "round"),
        task.cost_usd === null ? task.rounds > 0 && "cost unknown" : money(task.cost_usd),
        when(task.updated_at),
      ),
    );
  });
  return h("ul.card.rows", {}, rows);
}

/** The top of a task, a goal or a run. @param {string} kind @param {string} title @param {Look} look @param {Child[]} details */
function masthead(kind, title, look, ...details) {
  return h(
    "div.masthead",
    {},
    h("p.label", {}, kind),
    h("h1", {}, title),
    h("div.line", {}, badge(look), facts(...details.filter((detail) => detail !== look.label))),
  );
}

/** @param {string} title @param {string} why */
function missing(title, why) {
  return h("div.card.welcome", {}, h("h1", {}, title), h("p", {}, why), h("a", { href: "#/" }, "Back to the overview"));
}

/** @param {string[]} headings @param {Child[][]} rows */
function table(headings, rows) {
  const head = h(
    "tr",
    {},
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    ),
  );
  return h("div.card", {}, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}
