// Where the data comes from: the server, or the export's own copy.

const PAGE_SIZE = 50;
const PATIENCE_MS = 15_000;

/** Null on a served page. @type {Exported | null} */
const exported = JSON.parse(byId("data").textContent ?? "null");

/** An export counts ages from when it was made. */
function present() {
  return exported ? Date.parse(exported.board.generated_at) : Date.now();
}

/** The server answered, but not with data. */
class Refusal extends Error {}

/** Null if the server has no such thing. @template T @param {string} path @returns {Promise<T | null>} */
async function ask(path) {
  const response = await fetch(`/api/v1/${path}`, { cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.ok) return response.json();
  if (response.status === 400 || response.status === 404) return null;
  throw new Refusal(
    response.status === 401 || response.status === 403
      ? "The server refuses this browser. Open the address that dashboard-serve printed."
      : `The server could not read the workspace (error ${response.status}).`,
  );
}

/** @param {Filters} filters @returns {Promise<TaskPage | null>} */
async function findTasks({ q, state, queue, page }) {
  const offset = (page - 1) * PAGE_SIZE;
  if (!exported) {
    const fields = Object.entries({ q: q.trim(), state, queue, offset: String(offset), limit: String(PAGE_SIZE) });
    return ask(`tasks?${new URLSearchParams(fields.filter(([, value]) => value !== ""))}`);
  }
  const needle = q.trim().toLowerCase();
  const found = exported.tasks.filter(
    (task) =>
      (!state || task.state === state) &&
      (!queue || task.queue === queue) &&
      [task.title, task.id, task.queue, task.status].some((text) => text.toLowerCase().includes(needle)),
  );
  return { total: found.length, tasks: found.slice(offset, offset + PAGE_SIZE) };
}

/** @param {{ queue: string, id: string }} task @returns {Promise<TaskDetail | null>} */
async function findTask({ queue, id }) {
  if (exported) return exported.details[`${queue}/${id}`] ?? null;
  return ask(`tasks/${encodeURIComponent(queue)}/${encodeURIComponent(id)}`);
}

/** @param {Route} route @returns {Promise<Scene>} */
async function loadScene(route) {
  const [board, found, task] = await Promise.all([
    exported?.board ?? /** @type {Promise<Board | null>} */ (ask("board")),
    route.view === "tasks" ? findTasks(route) : null,
    route.view === "task" ? findTask(route) : null,
  ]);
  if (!board) throw new Refusal("Another program now answers at this address.");
  return { route, board, found, task };
}
