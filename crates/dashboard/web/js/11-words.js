// Numbers, times and states, as a person reads them.

/** Each state has a mark and a label, so that colour is never its only sign. @type {Record<State, Look>} */
const STATES = {
  runnable: { label: "Queued", mark: "○", tone: "plain" },
  active: { label: "Running", mark: "●", tone: "busy" },
  parked: { label: "Parked", mark: "‖", tone: "plain" },
  waiting_for_human: { label: "Needs you", mark: "◆", tone: "warn" },
  waiting_for_external_condition: { label: "Waiting", mark: "‖", tone: "plain" },
  timed_out_or_escalated: { label: "Escalated", mark: "▲", tone: "warn" },
  reconciliation_required: { label: "Unknown", mark: "?", tone: "warn" },
  blocked: { label: "Blocked", mark: "■", tone: "warn" },
  completed: { label: "Completed", mark: "✓", tone: "plain" },
  failed: { label: "Failed", mark: "✕", tone: "bad" },
};

/** @type {Look} */
const VERIFIED = { label: "Verified", mark: "✓", tone: "good" };

/** @param {TaskRow} task @returns {Look} */
function lookOfTask(task) {
  if (task.verified) return VERIFIED;
  return task.state === "completed" ? { ...STATES.completed, label: "Unverified", mark: "–" } : STATES[task.state];
}

/** @param {number} value */
function count(value) {
  return value.toLocaleString("en-US");
}

/** @param {number} value @param {string} noun */
function plural(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number | null} usd */
function money(usd) {
  if (usd === null) return "unknown";
  if (usd > 0 && usd < 0.005) return "<$0.01";
  return usd.toLocaleString("en-US", { style: "currency", currency: "USD" });
}

/** @param {number | null} tokens */
function tokenCount(tokens) {
  if (tokens === null) return "tokens unknown";
  return `${tokens.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 })} tokens`;
}

/** @param {Spend} spend */
function spendText(spend) {
  const cost = spend.cost_usd === null ? "cost unknown" : money(spend.cost_usd);
  return spend.tokens === null ? cost : `${cost} · ${tokenCount(spend.tokens)}`;
}

/** @param {number} ms */
function span(ms) {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return `${Math.floor(ms / 1000)} s`;
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} days`;
}

/** @param {string} time @param {number} now */
function age(time, now) {
  const ms = now - Date.parse(time);
  if (Number.isNaN(ms)) return "at an unknown time";
  if (Math.abs(ms) < 60_000) return "just now";
  return ms > 0 ? `${span(ms)} ago` : `in ${span(-ms)}`;
}

/** @param {string} time */
function clock(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {string} day */
function dayName(day) {
  return new Date(day).toLocaleDateString("en-US", { month: "short", day: "numeric", timeZone: "UTC" });
}

/** Turns `needs_review` into `Needs review`. @param {string} word */
function spoken(word) {
  return word.charAt(0).toUpperCase() + word.slice(1).toLowerCase().replaceAll("_", " ");
}
