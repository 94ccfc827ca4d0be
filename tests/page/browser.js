// A real `sluice run`, and its page in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { chromium } from "playwright-core";

const { SLUICE, EXAMPLES, SCREENSHOTS } = process.env;

export const example = (name) => JSON.parse(fs.readFileSync(path.join(EXAMPLES, name), "utf8"));

export const launch = () =>
  chromium.launch({
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu"],
  });

export async function eventually(condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(50))
    assert.ok(Date.now() < deadline, `${condition} never held`);
}

/** Signs in by the link. The test fails if the page reports an error or asks another host. */
export async function open(test, browser, link, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
  const faults = [];
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (it) => it.type() === "error" && !it.text().startsWith("Failed to load") && faults.push(it.text()),
  );
  page.on("request", (it) => new URL(it.url()).origin !== new URL(link).origin && faults.push(it.url()));
  await page.goto(link);
  return {
    page,
    part: (label) => page.getByLabel(label, { exact: true }),
    click: (name, role = "button") => page.getByRole(role, { name, exact: true }).last().click(),
    shows: (text, within = page) => within.getByText(text).first().waitFor(),
    picture: async (name) => SCREENSHOTS && page.screenshot({ path: path.join(SCREENSHOTS, `${name}.png`) }),
  };
}

/** Starts the flow, and opens its page. */
export async function visit(test, browser, flow, options = {}) {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), "sluice-page-"));
  const at = (...names) => path.join(root, ...names);
  fs.mkdirSync(at("in"));
  fs.writeFileSync(at("flow.json"), typeof flow === "string" ? flow : JSON.stringify(flow, null, 2));
  const engine = spawn(SLUICE, ["run", "flow.json", "--listen", "127.0.0.1:0"], {
    cwd: root,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exit = once(engine, "exit");
  let log = "";
  engine.stderr.on("data", (bytes) => (log += bytes));
  test.after(async () => {
    engine.kill("SIGKILL");
    await exit;
    fs.rmSync(root, { recursive: true });
  });
  await eventually(() => log.includes("are at") || engine.exitCode !== null);
  assert.equal(engine.exitCode, null, log);

  const sluice = (...words) => execFileSync(SLUICE, words, { cwd: root, encoding: "utf8", stdio: "pipe" }).trim();
  return {
    ...(await open(test, browser, sluice("open"), options)),
    at,
    sluice,
    drop(name, text) {
      fs.writeFileSync(at("partial"), text);
      fs.renameSync(at("partial"), at("in", name));
    },
  };
}
