// Every task, with search, filters and pages.

/** @param {Board} board @param {Filters} filters @param {TaskPage} found */
function tasksView(board, filters, found) {
  const queues = new Set([...board.queues.map((queue) => queue.id), filters.queue].filter(Boolean));
  const states = Object.entries(STATES).map(([state, { label }]) => h("option", { value: state }, label));
  const isFiltered = Boolean(filters.q || filters.state || filters.queue || filters.page > 1);
  /** @param {string} label @param {string} name @param {Child} options */
  const choice = (label, name, options) =>
    h("select", { name, "aria-label": label }, h("option", { value: "" }, `Any ${name}`), options);
  return [
    h("h1", {}, "Tasks"),
    h(
      "search.filters",
      {},
      h("input", {
        type: "search",
        name: "q",
        "aria-label": "Search tasks",
        placeholder: "Search by title or id  ( / )",
        autocomplete: "off",
      }),
      choice("State", "state", states),
      choice(
        "Queue",
        "queue",
        [...queues].map((id) => h("option", { value: id, "data-key": id }, id)),
      ),
    ),
    h(
      "div.heading",
      {},
      h("p.quiet", { role: "status" }, plural(found.total, "task"), exportLimit()),
      isFiltered && h("a", { href: linkToTasks() }, "Clear filters"),
    ),
    found.tasks.length > 0 ? taskList(found.tasks) : nothing(isFiltered ? "No task matches." : "No task yet."),
    pager(filters, found.total),
  ];
}

function exportLimit() {
  if (!exported || exported.task_total <= exported.tasks.length) return null;
  return `. This export holds the newest ${count(exported.tasks.length)} of ${count(exported.task_total)}.`;
}

/** @param {Filters} filters @param {number} total */
function pager(filters, total) {
  const pages = Math.ceil(total / PAGE_SIZE);
  /** @param {string} label @param {number} page */
  const turn = (label, page) =>
    page >= 1 && page <= pages
      ? h("a", { href: linkToTasks({ ...filters, page }) }, label)
      : h("span.quiet", {}, label);
  return (
    pages > 1 &&
    h(
      "nav.pager",
      { "aria-label": "Pages" },
      turn("← Newer", filters.page - 1),
      h("p", {}, `Page ${count(filters.page)} of ${count(pages)}`),
      turn("Older →", filters.page + 1),
    )
  );
}

function filterFields() {
  return /** @type {NodeListOf<HTMLInputElement | HTMLSelectElement>} */ (document.querySelectorAll(".filters [name]"));
}

/** The address that the fields ask for. */
function linkFromFields() {
  return linkToTasks(Object.fromEntries([...filterFields()].map((field) => [field.name, field.value])));
}

/** @param {Filters} filters */
function fillFields(filters) {
  for (const field of filterFields()) {
    const value = filters[/** @type {"q" | "state" | "queue"} */ (field.name)];
    if (field.value !== value) field.value = value;
  }
}
