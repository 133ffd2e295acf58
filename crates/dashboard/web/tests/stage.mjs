// The programs, their workspaces and the browser, for the tests and the screenshots.

import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const here = fileURLToPath(new URL(".", import.meta.url));
const programs = resolve(process.env.LOOPGATE_BIN ?? join(here, "../../../../target/debug"));

export const DESKTOP = { width: 1200, height: 800 };
export const PHONE = { width: 360, height: 740 };

export function launchBrowser() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("Install chromium, or set CHROMIUM to the browser's path.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** An empty workspace with a home of its own. `remove` also ends what was started in it. */
export class Workspace {
  scratch = mkdtempSync(join(tmpdir(), "dashboard-"));
  options = {
    cwd: join(this.scratch, "shop"),
    env: { HOME: this.scratch, LOOPGATE_DASHBOARD_TOKEN: "", PATH: `${programs}${delimiter}${process.env.PATH}` },
  };
  /** @type {import("node:child_process").ChildProcess[]} */
  children = [];

  constructor() {
    mkdirSync(this.options.cwd);
  }

  /** @param {string[]} titles */
  fill(titles) {
    execFileSync(join(here, "workspace.sh"), titles, { ...this.options, stdio: "pipe", encoding: "utf8" });
  }

  /** @param {string[]} words */
  run(...words) {
    return execFileSync("loop-engineering", words, { ...this.options, encoding: "utf8" });
  }

  /** @param {string[]} words */
  start(...words) {
    const child = spawn("loop-engineering", words, { ...this.options, stdio: ["ignore", "pipe", "ignore"] });
    this.children.push(child);
    return child;
  }

  /** Leaves a task running until the workspace is removed. @param {string} title */
  async keepBusy(title) {
    this.run("enqueue", "--queue", "upgrades", "--title", title, "--task", title);
    const worker = 'touch "$HOME/busy"; while test -e "$HOME/busy"; do sleep 0.2; done';
    const runner = this.start("run-queue", "--queue", "upgrades", "--dispatcher", worker);
    while (!existsSync(join(this.scratch, "busy"))) {
      if (runner.exitCode !== null) throw new Error("run-queue ended before it started the worker.");
      await setTimeout(20);
    }
  }

  /** @param {string[]} flags */
  async serve(...flags) {
    const child = this.start("dashboard-serve", ...flags);
    let said = "";
    for await (const chunk of child.stdout.iterator({ destroyOnReturn: false })) {
      said += chunk;
      const port = /(?:127\.0\.0\.1:|"port": ?)(\d+)\D/.exec(said)?.[1];
      if (port) return { url: `http://127.0.0.1:${port}/`, child };
    }
    throw new Error(`dashboard-serve ended early: ${said}`);
  }

  export() {
    const site = join(this.scratch, "site");
    this.run("dashboard-export", "--output-dir", site);
    return pathToFileURL(join(site, "index.html")).href;
  }

  async remove() {
    const running = this.children.filter((child) => child.exitCode === null && child.signalCode === null);
    await Promise.all(running.map((child) => new Promise((done) => child.on("exit", done).kill())));
    rmSync(this.scratch, { recursive: true, maxRetries: 5 });
  }
}

/** The link on the overview that leads to each view, and that view's heading. */
export const VIEWS = {
  overview: { link: "Overview", heading: "Overview" },
  tasks: { link: "Tasks", heading: "Tasks" },
  task: { link: "Fix the rounding of cart totals", heading: "Fix the rounding of cart totals" },
  goal: { link: "saved-carts", heading: "saved-carts" },
  run: { link: "Accept gift cards at checkout", heading: "Accept gift cards at checkout" },
};

/** @param {import("playwright-core").Page} page @param {{ link: string, heading: string }} view */
export async function visit(page, { link, heading }) {
  for (const step of [VIEWS.overview, { link, heading }]) {
    await page.getByRole("link", { name: step.link, exact: true }).last().click();
    await page.getByRole("heading", { level: 1, name: step.heading, exact: true }).waitFor();
  }
}
