// Drives the served and the exported page in Chromium, on a workspace that the real programs made.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { after, before, test } from "node:test";
import { DESKTOP, launchBrowser, PHONE, VIEWS, visit, Workspace } from "./stage.mjs";

/** @typedef {import("playwright-core").Page} Page */

const HOSTILE = [
  "</script><script>window.ran = true</script><!--",
  `"'><img src=x onerror="window.ran = true"> /*SCRIPT*/ /*DATA*/ $& \u202eeulb`,
  "W".repeat(150),
];
/** Longer than the page waits between updates. */
const NEXT_POLL_MS = 5000;

const browser = await launchBrowser();
const workspace = new Workspace();
const urls = { served: "", exported: "" };

before(async () => {
  workspace.fill(HOSTILE);
  await workspace.keepBusy("Move the payment client");
  urls.served = (await workspace.serve()).url;
  urls.exported = workspace.export();
});
after(() => Promise.all([browser.close(), workspace.remove()]));

/**
 * Opens `url` for `drive`. Then no error, policy violation, injected script or foreign request
 * may have occurred. The page's clock is the test's to advance.
 * @param {string} url @param {(page: Page) => Promise<void>} drive
 * @param {{ viewport?: typeof DESKTOP, expected?: RegExp }} options
 */
async function browse(url, drive, { viewport = DESKTOP, expected } = {}) {
  const context = await browser.newContext({ viewport, permissions: ["clipboard-read", "clipboard-write"] });
  const page = await context.newPage();
  const own = url.replace(/[?#].*/, "");
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => expected?.test(message.text()) || faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(own) || faults.push(request.url()));
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (e) => console.error(e.violatedDirective)),
  );
  await page.clock.install();
  try {
    await page.goto(url);
    await page.locator("h1").waitFor();
    await drive(page);
    assert.equal(await page.evaluate(() => "ran" in window), false);
    assert.deepEqual(faults, []);
  } finally {
    await context.close();
  }
}

/** @param {Page} page @param {string} name */
const region = (page, name) => page.getByRole("region", { name, exact: true });

/** @param {import("playwright-core").Locator} part @param {string[]} texts */
async function shows(part, ...texts) {
  for (const text of texts) await part.getByText(text).first().waitFor({ state: "attached" });
}

/** @param {Page} page */
const focused = (page) => page.evaluate(() => document.activeElement?.getAttribute("aria-label"));

for (const kind of /** @type {const} */ (["served", "exported"])) {
  test(`${kind}: the overview leads with what needs you`, () =>
    browse(urls[kind], async (page) => {
      assert.equal(await page.locator("h2").first().textContent(), "Needs you");
      assert.match(await page.title(), /^\(\d+\) Overview/);
      await shows(
        region(page, "Needs you"),
        "Which region",
        "queue-human-input-resolve",
        "action-reconcile",
        "loop approve",
      );
      await shows(region(page, "Running"), "Move the payment client");
      await shows(region(page, "Queues"), "nightly", "1 failed", "2 queued", "cost unknown");
      await shows(page.locator(".tiles"), "$0.50");
      assert.equal(await page.getByText("$0.00").count(), 0);
      for (const bar of ["verified", "unverified", "failed", "spend"])
        await page.locator(`.bars .${bar}`).first().waitFor();
    }));

  test(`${kind}: a task shows its rounds, changes and receipt`, () =>
    browse(urls[kind], async (page) => {
      await visit(page, VIEWS.task);
      const rounds = page.locator(".round");
      assert.equal(await rounds.count(), 2);
      await shows(rounds.first(), "Failed", "sh tests/total.sh", "found 2000", "$0.25");
      await shows(rounds.last(), "Passed");
      await shows(region(page, "Changes"), "src/cart/total.txt", "+1 −1");
      await shows(region(page, "Receipt"), "Patch digest", "receipt-verify");
    }));

  test(`${kind}: a goal is drawn in layers, and a run as steps`, () =>
    browse(urls[kind], async (page) => {
      await visit(page, VIEWS.goal);
      const left = async (/** @type {number} */ task) =>
        Number(await page.locator(`[data-key="task-${task}"]`).getAttribute("x"));
      assert.equal(await left(2), await left(3));
      assert.ok((await left(1)) < (await left(2)) && (await left(2)) < (await left(4)));
      assert.equal(await page.locator(".edge").count(), 5 + HOSTILE.length);
      await visit(page, VIEWS.run);
      await shows(page.locator('[aria-current="step"]'), "you · now");
      await shows(page.locator(".graph"), "balances", "redeem");
    }));

  test(`${kind}: a search is a link that can be shared`, () =>
    browse(urls[kind], async (page) => {
      await visit(page, VIEWS.tasks);
      await page.getByLabel("Queue").selectOption("nightly");
      await page.getByLabel("State").selectOption("runnable");
      await shows(page.locator("main"), "2 tasks");
      await page.getByLabel("Search tasks").fill("WEBHOOKS");
      await shows(page.locator("main"), "1 task");
      await browse(page.url(), async (other) => {
        assert.deepEqual(await other.locator(".task .name").allTextContents(), ["Retry failed webhooks"]);
        assert.equal(await other.getByLabel("Search tasks").inputValue(), "WEBHOOKS");
        assert.equal(await other.getByLabel("State").inputValue(), "runnable");
      });
      await page.getByLabel("Search tasks").fill("no such 100% & more");
      await shows(page.locator("main"), "No task matches.");
    }));

  test(`${kind}: a link to what is gone says so`, () =>
    browse(
      `${urls[kind]}#/task?queue=nightly&id=%zz`,
      (page) => shows(page.locator("h1"), kind === "served" ? "No such task" : "Not in this export"),
      { expected: /status of 40[04]/ },
    ));

  test(`${kind}: the keyboard copies a command and finds a task`, () =>
    browse(urls[kind], async (page) => {
      for (let tabs = 0; !(await focused(page))?.startsWith("Copy"); tabs++) {
        assert.ok(tabs < 6, "the first command is a few tabs away");
        await page.keyboard.press("Tab");
      }
      assert.equal(await page.locator(":focus").evaluate((button) => getComputedStyle(button).outlineStyle), "solid");
      await page.keyboard.press("Enter");
      assert.equal(
        await page.evaluate(() => navigator.clipboard.readText()),
        await page.locator(".command code").first().textContent(),
      );
      await page.keyboard.press("/");
      await page.locator("input:focus").waitFor();
      await page.keyboard.type("rounding");
      await page.getByText("1 task", { exact: true }).waitFor();
      for (const key of ["Tab", "Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
      await shows(page.locator("h1"), VIEWS.task.heading);
    }));

  test(`${kind}: hostile titles stay text, and no view is wider than a phone`, () =>
    browse(
      urls[kind],
      async (page) => {
        const hostile = HOSTILE.map((title) => ({ link: title, heading: title }));
        for (const view of [...Object.values(VIEWS), ...hostile]) {
          await visit(page, view);
          for (const summary of await page.locator("details:not([open]) > summary").elementHandles())
            await summary.click();
          const overflow = await page.locator("html").evaluate((root) => root.scrollWidth - root.clientWidth);
          assert.ok(overflow <= 0, `${view.link} is ${overflow} px too wide`);
          assert.equal(await page.locator("img, main script").count(), 0);
        }
      },
      { viewport: PHONE },
    ));
}

/** Advances the page's clock until the server's news has been drawn. @param {Page} page @param {string} text */
async function updatesTo(page, text) {
  const deadline = Date.now() + 30_000;
  while ((await page.getByText(text).count()) === 0) {
    assert.ok(Date.now() < deadline, `the page never showed ${text}`);
    await page.clock.runFor(NEXT_POLL_MS);
    await page.waitForTimeout(250);
  }
}

/** @param {Workspace} where @param {string} title */
const enqueue = (where, title) => where.run("enqueue", "--queue", "nightly", "--title", title, "--task", title);

test("an update keeps scroll, focus, selection, open sections and typed text", () =>
  browse(urls.served, async (page) => {
    await page.getByText("Show as a table").click();
    await page
      .locator(".need .prose")
      .first()
      .evaluate((text) => getSelection()?.selectAllChildren(text));
    const place = () =>
      page.evaluate(() => ({
        top: Math.round(document.activeElement?.getBoundingClientRect().top ?? 0),
        focus: document.activeElement?.textContent,
        selection: String(getSelection()),
        open: document.querySelectorAll("details[open]").length,
        isScrolled: scrollY > 0,
      }));
    const was = await place();
    assert.ok(was.isScrolled && was.selection && was.open === 1);
    enqueue(workspace, "Arrived later");
    await updatesTo(page, "Arrived later");
    assert.deepEqual(await place(), was);

    await visit(page, VIEWS.tasks);
    await page.getByLabel("Search tasks").fill("Arived");
    for (let left = 0; left < 4; left++) await page.keyboard.press("ArrowLeft");
    enqueue(workspace, "Arived last");
    await updatesTo(page, "Arived last");
    await page.keyboard.type("r");
    assert.equal(await page.getByLabel("Search tasks").inputValue(), "Arrived");
  }));

test("a copied command works from any folder, and its need goes away", () =>
  browse(urls.served, async (page) => {
    const need = page.locator(".need", { hasText: "Which region" });
    await need.getByRole("button").click();
    await shows(page.locator("#toast"), "Copied");
    const line = await page.evaluate(() => navigator.clipboard.readText());
    execFileSync("sh", ["-c", line.replace("ANSWER", "North")], { ...workspace.options, cwd: workspace.scratch });
    await updatesTo(page, `${HOSTILE.length} waiting for you`);
    assert.equal(await need.count(), 0);
  }));

test("a hidden tab asks for nothing, and catches up when shown", () =>
  browse(urls.served, async (page) => {
    /** Counts the requests that the page makes from now on. @param {boolean} value */
    const hide = (value) =>
      page.evaluateHandle((value) => {
        const calls = { count: 0 };
        const real = fetch;
        window.fetch = (...request) => {
          calls.count++;
          return real(...request);
        };
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
        return calls;
      }, value);
    const hidden = await hide(true);
    await page.clock.runFor(10 * NEXT_POLL_MS);
    assert.equal((await hidden.jsonValue()).count, 0);
    assert.ok((await (await hide(false)).jsonValue()).count > 0);
  }));

test("an empty workspace says how to start, fills by pages, and outlasts its server", async (t) => {
  const fresh = new Workspace();
  t.after(() => fresh.remove());
  const { url, child } = await fresh.serve();
  const drive = async (/** @type {Page} */ page) => {
    await shows(page.locator("main"), "No work here yet", "loop-engineering do");
    for (let number = 1; number <= 51; number++) enqueue(fresh, `Chore ${number}`);
    await updatesTo(page, "51 queued");
    await visit(page, VIEWS.tasks);
    assert.equal(await page.locator(".task").count(), 50);
    await page.getByRole("link", { name: "Older" }).click();
    await shows(page.locator("main"), "Page 2 of 2");

    child.kill();
    await once(child, "exit");
    await updatesTo(page, "The server is not answering");
    await shows(page.locator("header"), "Offline");
    assert.equal(await page.locator(".task").count(), 1);
    await fresh.serve("--port", new URL(url).port);
    await updatesTo(page, "Live");
  };
  await browse(url, drive, { expected: /net::ERR_/ });
});

test("the token leaves the address, and the page goes on without it", async (t) => {
  const guarded = new Workspace();
  t.after(() => guarded.remove());
  const token = "a-token-for-this-test";
  guarded.options.env.LOOPGATE_DASHBOARD_TOKEN = token;
  const { url } = await guarded.serve();
  const drive = async (/** @type {Page} */ page) => {
    assert.equal(page.url(), `${url}#/tasks`);
    await page.reload();
    await shows(page.locator("main"), "No task yet.");
    await page.context().clearCookies();
    await updatesTo(page, "The server refuses this browser");
  };
  await browse(`${url}?token=${token}#/tasks`, drive, { expected: /status of 401/ });
});
