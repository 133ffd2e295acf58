// Follows the address and the server.

const POLL_MS = 3000;

/** What is on the screen. @type {Scene | null} */
let current = null;
let heardAt = "";
let pollTimer = 0;
/** Counts loads, so that a slow answer cannot replace a newer one. */
let loads = 0;
/** What to do once the view for a new address is drawn. @type {(() => void) | null} */
let onArrival = null;

async function refresh() {
  clearTimeout(pollTimer);
  const load = ++loads;
  const answer = await loadScene(parseRoute(location.hash)).catch((/** @type {Error} */ error) => error);
  if (load !== loads) return;
  if (!exported && !document.hidden) pollTimer = setTimeout(refresh, POLL_MS);
  if (answer instanceof Error) return showTrouble(answer);
  current = answer;
  heardAt = new Date().toISOString();
  patch(byId("notice"), null);
  drawHeader(answer, true);
  drawView(answer);
  onArrival?.();
  onArrival = null;
}

/** @param {Error} error */
function showTrouble(error) {
  const cause = error instanceof Refusal || error instanceof Damage ? error.message : "The server is not answering.";
  patch(byId("notice"), `${cause}${current ? ` This is how things stood on ${clock(heardAt)}.` : ""} Still trying.`);
  if (current) drawHeader(current, false);
}

function focusSearch() {
  filterFields()[0]?.focus();
}

/** A new view starts at its top, and Back returns to where the reader was. */
function followAddress() {
  const y = history.state?.y ?? 0;
  onArrival = () => {
    byId("main").focus({ preventScroll: true });
    scrollTo(0, y);
  };
  refresh();
}

addEventListener("hashchange", followAddress);
addEventListener("resize", () => current && !onArrival && linkTo(current.route) === location.hash && drawView(current));
document.addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest("a")) history.replaceState({ y: scrollY }, "");
});
document.addEventListener("visibilitychange", () => (document.hidden ? clearTimeout(pollTimer) : refresh()));
document.addEventListener("input", () => {
  history.replaceState(null, "", linkFromFields());
  refresh();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  if (current?.route.view === "tasks") return focusSearch();
  history.pushState(null, "", linkToTasks());
  onArrival = focusSearch;
  refresh();
});

// By now the token is in a cookie. Out of the address, it cannot be shared along with a link.
if (!exported && location.search) history.replaceState(null, "", location.pathname + location.hash);
refresh();
