// One task: its rounds, what it changed, and what its receipt proves.

/** @param {Board} board @param {TaskDetail} task */
function taskView(board, task) {
  const rounds =
    task.timeline.length > 0 ? h("ol.timeline", {}, task.timeline.map(round)) : nothing("No round has finished yet.");
  return [
    masthead(
      "Task",
      task.title || task.id,
      lookOfTask(task),
      spoken(task.status),
      h("a", { href: linkToTasks({ queue: task.queue }) }, `queue ${task.queue}`),
      task.rounds > 0 && spendText(task),
      when(task.enqueued_at, "added "),
      h("code", {}, task.id),
    ),
    needsOf(board, { kind: "task", queue: task.queue, id: task.id }),
    h(
      "div.pair",
      {},
      h(
        "div.stack",
        {},
        task.body &&
          task.body !== task.title &&
          section("Request", null, h("p.card.prose.request", { tabindex: 0 }, task.body)),
        section("Rounds", null, rounds),
      ),
      h("div.stack", {}, receipt(task), task.diffstat.length > 0 && diffstat(task.diffstat)),
    ),
  ];
}

/** @param {TaskDetail["timeline"][number]} each @param {number} index */
function round(each, index) {
  const { started_at, finished_at, checks } = each;
  const tone = checks.length === 0 ? "plain" : checks.every((check) => check.passed) ? "good" : "bad";
  return h(
    `li.${tone}`,
    {},
    h("span.dot", { "aria-hidden": "true" }, String(index + 1)),
    h(
      "div.card.round",
      {},
      h("h3", {}, `Round ${index + 1}: ${spoken(each.outcome)}`),
      facts(
        when(started_at),
        started_at && finished_at && `took ${span(Date.parse(finished_at) - Date.parse(started_at))}`,
        spendText(each),
      ),
      each.summary && h("p.prose", {}, each.summary),
      checks.map(checkResult),
    ),
  );
}

/** @param {TaskDetail["timeline"][number]["checks"][number]} check */
function checkResult({ command, passed, exit_code, duration_ms, tail }) {
  return h(
    "div.check",
    {},
    h(
      "div.line",
      {},
      badge(passed ? { ...VERIFIED, label: "Passed" } : STATES.failed),
      h("code.name", {}, command),
      facts(!passed && exit_code !== null && `exit ${exit_code}`, duration_ms !== null && span(duration_ms)),
    ),
    tail && h("details", { open: !passed }, h("summary", {}, "Output"), h("pre", { tabindex: 0 }, tail)),
  );
}

/** @param {TaskDetail["diffstat"]} files */
function diffstat(files) {
  const largest = files.reduce((most, file) => Math.max(most, (file.added ?? 0) + (file.removed ?? 0)), 1);
  const rows = files.map(({ path, added, removed }) => {
    const share = (/** @type {number} */ lines) => `${(lines / largest) * 100}%`;
    const change =
      added === null || removed === null
        ? facts("no line count")
        : [
            facts(`+${count(added)} −${count(removed)}`),
            h(
              "svg",
              { width: 56, height: 8, "aria-hidden": "true" },
              h("rect.added", { width: share(added), height: 8 }),
              h("rect.removed", { x: share(added), width: share(removed), height: 8 }),
            ),
          ];
    return h("li.line", { "data-key": path }, h("code.name", {}, path), change);
  });
  return section("Changes", plural(files.length, "file"), h("ul.card.rows", {}, rows));
}

/** @param {TaskDetail} task */
function receipt({ receipt: proof }) {
  if (!proof) return section("Receipt", null, nothing("This task has no receipt."));
  return section(
    "Receipt",
    null,
    h(
      "div.card.receipt",
      {},
      h("p.prose", {}, proof.verdict),
      h(
        "dl",
        {},
        proof.facts.map(({ label, value }) => [h("dt", {}, label), h("dd", {}, value)]),
      ),
      commandLine({ label: "Verify", line: proof.verify_command }),
    ),
  );
}
