// The address after `#` says all that is shown, so any view can be shared.

/** @param {string} hash @returns {Route} */
function parseRoute(hash) {
  const [, view, query] = /^#\/(\w*)\??(.*)$/.exec(hash) ?? [];
  const fields = new URLSearchParams(query);
  const field = (/** @type {string} */ name) => fields.get(name) ?? "";
  switch (view) {
    case "tasks": {
      const page = /^[1-9]\d{0,6}$/.test(field("page")) ? Number(field("page")) : 1;
      const state = Object.hasOwn(STATES, field("state")) ? field("state") : "";
      return { view, q: field("q"), state, queue: field("queue"), page };
    }
    case "task":
      return { view, queue: field("queue"), id: field("id") };
    case "goal":
    case "run":
      return { view, id: field("id") };
    default:
      return { view: "overview" };
  }
}

/** @param {Route} route */
function linkTo({ view, ...fields }) {
  const given = Object.entries(fields).filter(([, value]) => value !== "" && value !== 1);
  const query = String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
  return view === "overview" ? "#/" : `#/${view}${query && `?${query}`}`;
}

/** @param {Partial<Filters>} filters */
function linkToTasks(filters = {}) {
  return linkTo({ view: "tasks", q: "", state: "", queue: "", page: 1, ...filters });
}

/** Null for a subject that has no view. @param {Subject} subject */
function linkToSubject(subject) {
  switch (subject.kind) {
    case "task":
      return linkTo({ view: "task", queue: subject.queue, id: subject.id });
    case "goal":
    case "run":
      return linkTo({ view: subject.kind, id: subject.id });
    case "queue":
      return linkToTasks({ queue: subject.id });
    default:
      return null;
  }
}
