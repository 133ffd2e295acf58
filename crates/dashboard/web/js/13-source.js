// Where the data comes from: the server, or the export's own copy.

const PAGE_SIZE = 50;
const PATIENCE_MS = 15_000;

/** Null on a served page. @type {Exported | null} */
const exported = JSON.parse(byId("data").textContent ?? "null");

/** An export counts ages from when it was made. */
function present() {
  return exported ? Date.parse(exported.board.generated_at) : Date.now();
}

/** The server does not let this browser in. */
class Refusal extends Error {}

/** The server could not read what was asked for, and says why. */
class Damage extends Error {}

/** The last answer that had a tag, which the server need not send again. */
let kept = { path: "", tag: "", body: "" };

/** Null if the server has no such thing. @template T @param {string} path @returns {Promise<T | null>} */
async function ask(path) {
  const known = kept;
  const response = await fetch(`/api/v1/${path}`, {
    headers: known.path === path ? { "If-None-Match": known.tag } : {},
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const body = response.status === 304 ? known.body : await response.text();
  switch (response.status) {
    case 200:
    case 304: {
      const tag = response.headers.get("ETag");
      if (tag) kept = { path, tag, body };
      return JSON.parse(body);
    }
    case 400:
    case 404:
      return null;
    case 401:
    case 403:
      throw new Refusal("The server refuses this browser. Open the address that dashboard-serve printed.");
    case 500:
      throw new Damage(body || "The server could not read the workspace.");
    default:
      throw new Error(response.statusText);
  }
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
      [task.title, task.id, task.queue].some((text) => text.toLowerCase().includes(needle)),
  );
  return { total: found.length, tasks: found.slice(offset, offset + PAGE_SIZE) };
}

/** @param {{ queue: string, id: string }} task @returns {Promise<Scene["task"]>} */
async function findTask({ queue, id }) {
  if (exported) return exported.details[`${queue}/${id}`] ?? null;
  return ask(`tasks/${encodeURIComponent(queue)}/${encodeURIComponent(id)}`).catch((error) => {
    if (error instanceof Damage) return error;
    throw error;
  });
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
