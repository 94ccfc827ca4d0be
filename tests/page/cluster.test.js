import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { eventually, launch, open } from "./browser.js";

const { SLUICE, EXAMPLES } = process.env;

/** The example, once 30,000 lines have gone through its three nodes. */
async function startCluster(t) {
  const example = spawn(path.join(EXAMPLES, "cluster", "run"), ["--stay", "--lines", "30000", "--sluice", SLUICE], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exit = once(example, "exit");
  let output = "";
  example.stdout.on("data", (bytes) => (output += bytes));
  const stop = () => example.kill("SIGINT") && exit;
  t.after(stop);
  await eventually(() => output.includes("Ctrl-C") || example.exitCode !== null);
  assert.equal(example.exitCode, null, output);
  const link = (node) => new RegExp(`The page of ${node}: (\\S+)`).exec(output)[1];
  return { root: /files are in (\S+)/.exec(output)[1], link, stop };
}

test("a cluster's page shows the totals or one node, says what is local, and edits the balance", async (t) => {
  const { root, link, stop } = await startCluster(t);
  const browser = await launch();
  const { page, part, click, shows, picture } = await open(t, browser, link("b"));
  t.after(() => browser.close());

  await shows("30K in 5 min", part("processor route"));
  await part("processor route").click();
  await shows(/concern the node b alone/);
  assert.equal(await part("By node").getByRole("cell", { name: "10,000" }).count(), 3);
  const other = await page.getByRole("note").getByRole("link", { name: "c" }).getAttribute("href");
  assert.equal(new URL(other).origin, new URL(link("c")).origin);
  await click("Stop");
  await part("By node")
    .getByRole("row", { name: /^b stopped/ })
    .waitFor();
  await part("By node")
    .getByRole("row", { name: /^a running/ })
    .waitFor();
  await shows("stopped", part("processor route"));
  await picture("cluster-totals");
  await click("Start");
  await part("Whose figures").selectOption("c");
  await shows("10K in 5 min", part("processor route"));

  await click("Nodes", "link");
  await page.getByRole("row", { name: /^Total .* 4 \/ 4 / }).waitFor();
  assert.equal(await page.getByText("connected", { exact: true }).count(), 3);
  assert.equal(await page.getByText("primary", { exact: true }).count(), 1);
  await picture("cluster-nodes");
  await click("Provenance", "link");
  await shows(/concern the node b alone/);
  await picture("cluster-local");

  await click("Canvas", "link");
  await click("Edit");
  await part("processor report").click();
  await part("Primary only").selectOption("false");
  await part("connection split-chunks to split-records").locator(".tube").click({ force: true });
  assert.equal(await part("Balance").inputValue(), "round_robin");
  await part("Balance").selectOption("attribute");
  await part("Attribute").fill("fragment.index");
  await part("Compress").selectOption("all");
  await picture("cluster-balance");
  await click("Apply…");
  await click("Apply");
  const token = fs.readFileSync(path.join(root, "c", "data", "control", "admin.token"), "utf8").trim();
  const flowOfC = async () =>
    (await fetch(new URL("/api/flow", link("c")), { headers: { Authorization: `Bearer ${token}` } })).json();
  await eventually(async () => (await flowOfC()).version === 2);
  const { connections, processors } = (await flowOfC()).document;
  assert.deepEqual([connections[2].balance, connections[2].compress], [{ attribute: "fragment.index" }, "all"]);
  assert.equal(processors.report.primary_only, false);

  await stop();
  assert.ok(!fs.existsSync(root));
  await assert.rejects(fetch(link("a")));
});
