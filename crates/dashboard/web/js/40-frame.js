// Draws a scene: the header, the title and the view that the address names.

/** @param {Scene} scene @returns {Child} */
function viewOf({ route, board, found, task }) {
  switch (route.view) {
    case "overview":
      return overview(board);
    case "tasks":
      return tasksView(board, route, found ?? { total: 0, tasks: [] });
    case "task":
      if (task instanceof Damage) return missing("This task cannot be read", task.message);
      if (task) return taskView(board, task);
      return exported
        ? missing(
            "Not in this export",
            "An export has the details of only the newest tasks. dashboard-serve shows all.",
          )
        : missing("No such task", `Queue ${route.queue} has no task ${route.id}.`);
    case "goal": {
      const goal = board.goals.find(({ id }) => id === route.id);
      return goal ? goalView(board, goal) : missing("No such goal", "It may have been archived.");
    }
    case "run": {
      const run = board.runs.find(({ id }) => id === route.id);
      return run ? runView(board, run) : missing("No such run", "A newer run may have taken its place.");
    }
  }
}

/** @param {Board} board */
function workspaceName(board) {
  return board.root.split("/").findLast(Boolean) ?? board.root;
}

/** @param {Scene} scene @param {boolean} isLive */
function drawHeader({ route, board }, isLive) {
  /** @param {string} label @param {string} href @param {Route["view"]} view */
  const tab = (label, href, view) => h("a", { href, "aria-current": route.view === view && "page" }, label);
  /** @type {Look} */
  const link = isLive ? { label: "Live", mark: "●", tone: "good" } : { label: "Offline", mark: "✕", tone: "bad" };
  patch(byId("header"), [
    h("p.brand", {}, h("strong", {}, "loopgate"), h("bdi.quiet", { title: board.root }, workspaceName(board))),
    h("nav", { "aria-label": "Views" }, tab("Overview", "#/", "overview"), tab("Tasks", linkToTasks(), "tasks")),
    h("p.link", {}, exported ? h("span.quiet", {}, `As of ${clock(board.generated_at)}`) : badge(link)),
  ]);
}

/** @param {Scene} scene */
function drawView(scene) {
  const { route, board } = scene;
  // The key keeps one task's open sections from passing to the next task.
  const key = route.view === "tasks" ? route.view : linkTo(route);
  patch(byId("main"), h(`div.view.${route.view}-view`, { "data-key": key }, viewOf(scene)));
  if (route.view === "tasks") fillFields(route);
  const waiting = board.needs_you_total > 0 ? `(${count(board.needs_you_total)}) ` : "";
  document.title = `${waiting}${document.querySelector("h1")?.textContent} · ${workspaceName(board)}`;
}
