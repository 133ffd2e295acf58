// `node tests/screenshots.mjs FOLDER [TITLE…]` draws each view, wide and narrow, in light and dark.

import { join } from "node:path";
import { DESKTOP, launchBrowser, PHONE, VIEWS, visit, Workspace } from "./stage.mjs";

const [folder, ...titles] = process.argv.slice(2);
if (!folder) throw new Error("Name a folder for the screenshots.");
const [workspace, empty] = [new Workspace(), new Workspace()];
const browser = await launchBrowser();
try {
  workspace.fill(titles);
  await workspace.keepBusy("Move the payment client to version 5");
  const [served, servedEmpty] = [await workspace.serve(), await empty.serve()];
  for (const [size, viewport] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
    for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
      const page = await browser.newPage({ viewport, colorScheme });
      const shoot = (/** @type {string} */ name) =>
        page.screenshot({ path: join(folder, `${name}-${size}-${colorScheme}.png`), fullPage: true, caret: "initial" });
      await page.goto(served.url);
      for (const [name, view] of Object.entries(VIEWS)) {
        await visit(page, view);
        await page.mouse.move(0, 0);
        await shoot(name);
      }
      await page.goto(servedEmpty.url);
      await page.getByText("No work here yet").waitFor();
      await shoot("empty");
      await page.close();
    }
  }
} finally {
  await Promise.all([browser.close(), workspace.remove(), empty.remove()]);
}
