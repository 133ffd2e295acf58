// A task graph in layers: across if they fit the window, and otherwise down.

const NODE = { narrowest: 124, widest: 220, height: 76, rankGap: 44, laneGap: 16 };

/** @typedef {{ task: GraphTask, rank: number, lane: number }} Place */

/** Each task comes after all that it depends on. Tasks in a cycle share the last layer. @param {GraphTask[]} tasks */
function layersOf(tasks) {
  const layers = [];
  /** @type {Map<string, number>} */
  const lanes = new Map();
  // Near its dependencies, a task's edges cross fewer others.
  const pull = (/** @type {GraphTask} */ task) =>
    task.depends_on.reduce((sum, id) => sum + (lanes.get(id) ?? 0), 0) / (task.depends_on.length || 1);
  for (let left = tasks; left.length > 0; ) {
    const waiting = new Set(left.map((task) => task.id));
    const ready = left.filter((task) => !task.depends_on.some((id) => waiting.has(id)));
    const layer = (ready.length > 0 ? ready : [...left]).sort((a, b) => pull(a) - pull(b));
    for (const [lane, task] of layer.entries()) lanes.set(task.id, lane);
    layers.push(layer);
    left = left.filter((task) => !layer.includes(task));
  }
  return layers;
}

/** Puts the layers on a grid no wider than `room`, wrapping those that are too long. @param {GraphTask[][]} layers @param {number} room */
function arrange(layers, room) {
  const fit = (/** @type {number} */ gap) => Math.max(1, Math.floor((room + gap) / (NODE.narrowest + gap)));
  const longest = Math.max(...layers.map((layer) => layer.length));
  const across = layers.length <= fit(NODE.rankGap) && longest <= 8 && room > 600;
  const lanes = across ? longest : Math.min(longest, fit(NODE.laneGap));
  const [columns, gap] = across ? [layers.length, NODE.rankGap] : [lanes, NODE.laneGap];
  const width = Math.min(NODE.widest, Math.floor((room + gap) / columns - gap));
  /** @type {Place[]} */
  const places = [];
  let ranks = 0;
  for (const layer of layers) {
    places.push(...layer.map((task, at) => ({ task, rank: ranks + Math.floor(at / lanes), lane: at % lanes })));
    ranks += Math.ceil(layer.length / lanes);
  }
  return { across, width, places, ranks, lanes };
}

/** @param {GraphTask[]} tasks */
function graph(tasks) {
  const room = Math.min(1080, byId("main").clientWidth - 64);
  const { across, width, places, ranks, lanes } = arrange(layersOf(tasks), room);
  // `along` runs with the dependencies, and `beside` at right angles to them.
  const [length, breadth] = across ? [width, NODE.height] : [NODE.height, width];
  const along = (/** @type {number} */ rank) => rank * (length + NODE.rankGap);
  const beside = (/** @type {number} */ lane) => lane * (breadth + NODE.laneGap);
  const point = (/** @type {number} */ a, /** @type {number} */ b) => (across ? [a, b] : [b, a]);

  /** An edge that skips a rank keeps to the gap between lanes. @param {Place} from @param {Place} to */
  const edge = (from, to) => {
    const [start, end] = [along(from.rank) + length, along(to.rank) - 2];
    const [first, last] = [beside(from.lane) + breadth / 2, beside(to.lane) + breadth / 2];
    const gutter = beside(Math.min(from.lane, to.lane) + 1) - NODE.laneGap / 2;
    const bend = (/** @type {number} */ a, /** @type {number} */ b, /** @type {number} */ toB) =>
      `C${point(a + 20, b)} ${point(a + 14, toB)} ${point(a + NODE.rankGap - 8, toB)}`;
    const turn = end + 2 - NODE.rankGap;
    const way =
      to.rank === from.rank + 1
        ? bend(start, first, last)
        : `${bend(start, first, gutter)}L${point(turn, gutter)}${bend(turn, gutter, last)}`;
    const head = `M${point(end - 5, last - 4)}L${point(end, last)}L${point(end - 5, last + 4)}`;
    return h("path.edge", { d: `M${point(start, first)}${way}L${point(end, last)}${head}` });
  };

  const placeById = new Map(places.map((place) => [place.task.id, place]));
  const edges = places.flatMap((to) =>
    to.task.depends_on.map((id) => {
      const from = placeById.get(id);
      return from && edge(from, to);
    }),
  );
  const nodes = places.map(({ task, rank, lane }) => {
    const [x, y] = point(along(rank), beside(lane));
    // A task that is built but not yet accepted is under way, though nothing may be running.
    const look = task.state === "active" ? { ...STATES.active, label: "Under way" } : lookOfStep(task.state);
    const name = task.title || task.id;
    const box = h(`div.node.${look.tone}`, { title: name }, h("span.name", {}, name), badge(look));
    return h("foreignObject", { "data-key": task.id, x, y, width, height: NODE.height }, box);
  });
  const size = point(along(ranks) - NODE.rankGap, beside(lanes) - NODE.laneGap);
  const label = `${plural(tasks.length, "task")} and what each depends on. The same follows as a table.`;
  return h(
    "div.card.graph",
    {},
    h("svg", { width: size[0], height: size[1], role: "img", "aria-label": label }, edges, nodes),
  );
}

/** @param {State} state @returns {Look} */
function lookOfStep(state) {
  return state === "completed" ? { ...STATES.completed, tone: "good" } : STATES[state];
}
