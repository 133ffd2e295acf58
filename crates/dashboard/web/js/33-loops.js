// An OSpec goal and a taskplane run.

/** @type {Record<Run["steps"][number]["position"], string>} */
const POSITIONS = { done: "done", current: "now", ahead: "ahead" };

/** @param {Goal | Run} loop */
function progress(loop) {
  const done = loop.tasks.filter((task) => task.state === "completed").length;
  const total = "task_total" in loop ? loop.task_total : loop.tasks.length;
  if (total > loop.tasks.length) return `the first ${count(loop.tasks.length)} of ${plural(total, "task")} shown`;
  return total > 0 && `${count(done)} of ${plural(total, "task")} done`;
}

/** @param {string} title @param {string[]} lines */
function notes(title, lines) {
  return (
    lines.length > 0 &&
    section(
      title,
      null,
      h(
        "ul.card.rows",
        {},
        lines.map((line) => h("li.prose", {}, line)),
      ),
    )
  );
}

/** @param {Goal | Run} loop @param {string} heading @param {string[]} cells One for each task, under `heading`. */
function plan(loop, heading, cells) {
  if (loop.tasks.length === 0) return section("Task graph", null, nothing("No task is planned yet."));
  const rows = loop.tasks.map((task, index) => [
    [h("code", {}, task.id), "title" in task && h("p", {}, task.title)],
    spoken(task.status),
    cells[index],
    task.depends_on.join(", ") || "–",
  ]);
  return section(
    "Task graph",
    progress(loop),
    graph(loop.tasks),
    fold("Show as a table", table(["Task", "Status", heading, "After"], rows)),
  );
}

/** @param {Board} board @param {Goal} goal */
function goalView(board, goal) {
  return [
    masthead(
      "OSpec goal",
      goal.id,
      lookOfStep(goal.state),
      spoken(goal.status),
      `iteration ${count(goal.iteration)}`,
      tokenCount(goal.tokens),
      when(goal.updated_at, "updated "),
    ),
    needsOf(board, { kind: "goal", id: goal.id }),
    notes("Why it stopped", goal.stop_reason ? [goal.stop_reason] : []),
    plan(
      goal,
      "Review",
      goal.tasks.map((task) => spoken(task.review ?? "none")),
    ),
    notes("Evidence", goal.evidence),
  ];
}

/** @param {Board} board @param {Run} run */
function runView(board, run) {
  const steps = run.steps.map(({ id, label, is_human, position }, index) =>
    h(
      `li.${position}${is_human ? ".human" : ""}`,
      { "data-key": id, "aria-current": position === "current" && "step" },
      h("span.dot", { "aria-hidden": "true" }, position === "done" ? "✓" : String(index + 1)),
      h("span.name", {}, label),
      h("span.quiet", {}, `${is_human ? "you · " : ""}${POSITIONS[position]}`),
    ),
  );
  return [
    masthead(
      "taskplane run",
      run.goal || run.id,
      lookOfStep(run.state),
      spoken(run.step),
      when(run.updated_at, "updated "),
      h("code", {}, run.id),
    ),
    needsOf(board, { kind: "run", id: run.id }),
    section("Steps", "A square is a person's decision", h("ol.card.steps", {}, steps)),
    plan(
      run,
      "Fixes",
      run.tasks.map((task) => count(task.fix_cycles)),
    ),
    notes("Notices", run.notices),
  ];
}
