// Outcomes and spend by day. Shapes are placed in percent, so a chart fits any width.

/** @typedef {{ style: string, label: string, of: (day: Day) => number | null }} Series */

/** @type {Series[]} */
const OUTCOMES = [
  { style: "verified", label: "Verified", of: (day) => day.verified },
  { style: "unverified", label: "Unverified", of: unverified },
  { style: "failed", label: "Failed", of: (day) => day.failed },
];

/** @param {Board["totals"]} tally */
function unverified(tally) {
  return tally.completed - tally.verified;
}

/** @param {Board["totals"]} tally */
function finished(tally) {
  return tally.verified + unverified(tally) + tally.failed;
}

/** @param {Day} day */
function outcomeText(day) {
  return `${day.verified} verified, ${unverified(day)} unverified, ${day.failed} failed`;
}

/**
 * Stacked bars. A day with work but no figure gets a question mark, which is not a bar of zero.
 * @param {Day[]} days @param {Series[]} series
 * @param {(value: number) => string} format @param {(day: Day) => string} describe
 */
function bars(days, series, format, describe) {
  const peak = Math.max(0, ...days.map((day) => series.reduce((sum, { of }) => sum + (of(day) ?? 0), 0)));
  const slot = 100 / days.length;
  const columns = days.map((day, index) => {
    let y = 100;
    const stack = series.map(({ style, of }) => {
      const value = of(day);
      if (value === null) {
        return finished(day) > 0 && h("text", { x: `${(index + 0.5) * slot}%`, y: "96%" }, "?");
      }
      if (value === 0) return null;
      const height = (value / peak) * 100;
      y -= height;
      const box = { x: `${(index + 0.16) * slot}%`, y: `${y}%`, width: `${slot * 0.68}%`, height: `${height}%` };
      return h(`rect.${style}`, { ...box, rx: 1.5 });
    });
    return h(
      "g",
      {},
      h("title", {}, `${dayName(day.day)}: ${describe(day)}`),
      h("rect.slot", { x: `${index * slot}%`, width: `${slot}%`, height: "100%" }),
      stack,
    );
  });
  const ticks = [days[0], days[days.length >> 1], days.at(-1)];
  const label = `${series.map((each) => each.label).join(", ")} by day. The figures follow as a table.`;
  return [
    h("p.axis", {}, peak > 0 ? format(peak) : "None reported"),
    h("svg.bars", { role: "img", "aria-label": label }, columns),
    h(
      "p.axis",
      {},
      ticks.map((day) => day && h("span", {}, dayName(day.day))),
    ),
  ];
}

/** @param {Day[]} days */
function outcomeChart(days) {
  const hatch = h(
    "pattern",
    { id: "hatch", width: 4, height: 4, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    h("rect", { width: 2, height: 4 }),
  );
  const legend = OUTCOMES.map(({ style, label }) =>
    h(
      "span",
      {},
      h(
        "svg",
        { width: 10, height: 10, "aria-hidden": "true" },
        style === "failed" && h("defs", {}, hatch),
        h(`rect.${style}`, { width: 10, height: 10, rx: 1.5 }),
      ),
      label,
    ),
  );
  return h(
    "figure.card",
    {},
    h("figcaption", {}, h("h3", {}, "Outcomes"), legend),
    bars(days, OUTCOMES, (peak) => plural(peak, "task"), outcomeText),
  );
}

/** Some agents report tokens but no price. @param {Day[]} days */
function spendChart(days) {
  const inTokens = days.every((day) => day.cost_usd === null) && days.some((day) => day.tokens !== null);
  /** @type {Series} */
  const spend = { style: "spend", label: "Spend", of: (day) => (inTokens ? day.tokens : day.cost_usd) };
  const hasGaps = days.some((day) => finished(day) > 0 && spend.of(day) === null);
  return h(
    "figure.card",
    {},
    h("figcaption", {}, h("h3", {}, "Spend"), hasGaps && h("span", {}, "? Unknown")),
    bars(days, [spend], inTokens ? tokenCount : money, spendText),
  );
}

/** @param {Day[]} days */
function charts(days) {
  const busy = days.filter((day) => finished(day) > 0 || day.tokens !== null || day.cost_usd !== null);
  const title = `Last ${days.length} days`;
  if (busy.length === 0) return section(title, null, nothing("No task finished in this time."));
  const rows = busy.map((day) => [dayName(day.day), outcomeText(day), spendText(day)]);
  return section(
    title,
    "By day, in UTC",
    h("div.pair", {}, outcomeChart(days), spendChart(days)),
    fold("Show as a table", table(["Day", "Outcomes", "Spend"], rows.reverse())),
  );
}
