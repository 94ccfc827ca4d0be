// Opens a flow's page in headless Chromium, writes to a file how long its boxes took to be drawn, and stays until SIGTERM.
//
//   node visitor.mjs BUILD_DIRECTORY LINK BOXES REPORT

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const [build, link, boxes, report] = process.argv.slice(2);
const { chromium } = createRequire(path.resolve(build, "page", "package.json"))("playwright-core");

const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"], handleSIGTERM: false });
process.on("SIGTERM", () => browser.close());
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
// The browser's own start goes on for a while.
await page.waitForTimeout(1500);
await page.goto(link);
const millis = await page.evaluate(async (count) => {
  const frame = () => new Promise(requestAnimationFrame);
  while (document.querySelectorAll(".box:not(.new)").length < count || !document.querySelector(".arrow")) await frame();
  await frame();
  await frame();
  return performance.now();
}, Number(boxes));
fs.writeFileSync(report + ".new", String(millis / 1000));
fs.renameSync(report + ".new", report);
