import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { after, before, test } from "node:test";

import { eventually, example, launch, visit } from "./browser.js";

let browser;
before(async () => (browser = await launch()));
after(() => browser.close());

const lines = (count) => Array.from({ length: count }, (_, index) => `record ${index + 1}\n`).join("");

test("the main job is seen to be held back, and then to finish", async (t) => {
  const { page, at, drop, part, click, shows, picture } = await visit(t, browser, example("wait-notify.json"));
  await part("processor mark-kept").click();
  await click("Stop");
  drop("orders.txt", lines(200_000));
  await shows("held back", part("processor route"));
  await shows("waiting", part("processor wait-records"));
  await part("connection route to mark-kept").locator(".tube").click({ force: true });
  await shows("It is full, and holds back route.");
  await picture("held-back");

  await part("processor mark-kept").click();
  await click("Start");
  await shows("200K in 5 min", part("processor notify-record"));
  await shows("1 in 5 min", part("processor write"));
  await shows(/^0 in the flow/);
  assert.equal(JSON.parse(fs.readFileSync(at("out", "orders.txt")))["wait.counter.records.kept"], "100000");
  await page.getByRole("img", { name: /Flowfiles out, per second, at most [1-9]/ }).waitFor();
  await click("Light or dark");
  assert.equal(await page.evaluate(() => document.documentElement.dataset.theme), "dark");
  await picture("finished");
  await click("System", "link");
  await shows("provenance", page.getByRole("table").first());
  await picture("system");
});

test("a stuck waiter shows how far it is and why, and moves once that is mended", async (t) => {
  const flow = example("wait-notify.json");
  flow.processors.route.properties.filtered = "${fragment.index:le(1340)}";
  flow.processors["mark-kept"].disabled = true;
  const { page, at, drop, part, click, shows, picture } = await visit(t, browser, flow);
  drop("orders.txt", lines(5000));
  await click("Waiting", "link");
  const card = page.getByRole("article").filter({ hasText: "1,340 of 5,000" });
  await shows("mark-kept is disabled, and holds up 3,660 flowfiles", card);
  assert.equal(await card.getByRole("progressbar").getAttribute("value"), "1340");
  await picture("waiting");

  await click("Canvas", "link");
  await part("processor mark-kept").click();
  await click("Start");
  await click("Waiting", "link");
  await shows("Nothing is waiting.");
  await eventually(() => fs.existsSync(at("out", "orders.txt")));
});

test("a consumer that is held back shows its lag, in all and by partition", async (t) => {
  const script = `${process.env.EXAMPLES}/../tools/scripts/kafka_server.py`;
  const broker = spawn("/usr/bin/python3", ["-B", script, "--topic", "orders:2"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => broker.kill() && once(broker, "exit"));
  const address = String(await once(broker.stdout, "data", { signal: AbortSignal.timeout(300_000) })).trim();
  for (const partition of ["0", "1"])
    execFileSync("kcat", ["-P", "-b", address, "-t", "orders", "-p", partition], { input: lines(2050) });

  const properties = {
    "Kafka Connection Service": "kafka",
    "Group ID": "g",
    Topics: "orders",
    "Auto Offset Reset": "earliest",
  };
  const { page, part, shows, picture } = await visit(t, browser, {
    services: { kafka: { type: "Kafka3ConnectionService", properties: { "Bootstrap Servers": address } } },
    processors: {
      consume: { type: "ConsumeKafka", properties },
      hold: { type: "UpdateAttribute", disabled: true, terminate: ["success"] },
    },
    connections: [{ from: "consume", on: "success", to: "hold", max_count: 100 }],
  });
  await shows("4K lag", part("processor consume"));
  await part("processor consume").click();
  await shows("4,000 messages");
  await shows("orders-1", page.getByRole("table").first());
  await picture("lag");
});

test("a record is traced to its source file", async (t) => {
  const { page, at, drop, part, click, shows, picture } = await visit(t, browser, example("wait-notify.json"));
  drop("orders.txt", lines(20));
  await eventually(() => fs.existsSync(at("out", "orders.txt")));
  await click("Provenance", "link");
  await part("Processor").fill("mark-filtered");
  await part("Attribute").fill("fragment.index=7");
  await click("Search");
  await eventually(async () => (await page.getByRole("link", { name: "Trace" }).count()) === 1);
  await picture("search");
  await click("Trace", "link");
  await shows(/^record 7$/, part("Event"));
  await part("RECEIVE at read").click();
  await shows(at("in"), part("Event"));
  await shows("record 20", part("Event"));
  await picture("lineage");
});

test("a flow is built on the canvas and applied, files appear, and it is undone by its version", async (t) => {
  const text = '{\n  // Mine.\n  "processors": {\n    "old": {"type": "Funnel", "terminate": ["success"]}\n  }\n}\n';
  const { page, at, part, click, shows, picture } = await visit(t, browser, text);
  const add = async (type) => {
    await click("Add processor");
    await page.keyboard.type(type);
    await picture("catalogue");
    await page.keyboard.press("Enter");
  };
  await click("Edit");
  await add("GenerateFlowFile");
  await part("Custom Text").fill("hello");
  await part("Every").fill("50 millis");
  await part("Batch Size").fill("several");
  await shows('"several" is not a whole number', part("Details"));
  await picture("form");
  await click("Undo");

  await add("PutFile");
  await shows("it is required, and not set");
  await part("Directory").fill("out");
  await page.getByRole("checkbox", { name: "success" }).check();
  await part("processor generate-flow-file")
    .locator(".source")
    .dragTo(part("processor put-file").locator(".target"), { force: true });
  await click("Connect");
  await part("processor old").click();
  await page.keyboard.press("Delete");
  await click("Apply…");
  await shows("+ /processors/put-file");
  await picture("apply");
  await click("Apply");

  await eventually(() => fs.existsSync(at("out")) && fs.readdirSync(at("out")).length > 3);
  assert.equal(
    fs.readFileSync(
      at(
        "out",
        fs.readdirSync(at("out")).find((it) => it[0] !== "."),
      ),
      "utf8",
    ),
    "hello",
  );
  assert.match(
    fs.readFileSync(at("flow.json"), "utf8"),
    /^{\n {2}\/\/ Mine.\n {2}"processors": {\n {4}"generate-flow-file": {/,
  );
  await shows("running", part("processor put-file"));

  await click("Changes", "link");
  await click("Restore…");
  await click("Restore");
  await shows("restore, version 3");
  await picture("changes");
  assert.equal(fs.readFileSync(at("flow.json"), "utf8"), text);
});

test("markup in attributes, content and reasons stays text, and a dead letter is replayed", async (t) => {
  const markup = "<script>window.wasRun = 1</script><img src=x onerror='window.wasRun = 1'>";
  const { page, drop, part, click, shows, picture } = await visit(t, browser, {
    processors: {
      read: { type: "GetFile", properties: { "Input Directory": "in" } },
      mark: { type: "UpdateAttribute", comment: markup, properties: { note: markup, filename: markup } },
      parse: {
        type: "SplitJson",
        disabled: true,
        terminate: ["split", "original"],
        properties: { "JsonPath Expression": "$.*" },
      },
    },
    connections: [
      { from: "read", on: "success", to: "mark" },
      { from: "mark", on: "success", to: "parse" },
    ],
    labels: [{ text: markup }],
  });
  drop("a.html", markup);
  await part("connection mark to parse").locator(".tube").click({ force: true });
  await click(markup);
  await shows(markup, page.getByRole("dialog").locator("pre"));
  await shows(markup, page.getByRole("row", { name: /^note/ }));
  await picture("flowfile");
  await page.keyboard.press("Escape");

  await part("processor parse").click();
  await click("Run once");
  await shows("1 dead", part("processor parse"));
  await click("Bulletins", "link");
  await shows(markup);
  await click("Dead letters", "link");
  await shows(markup);
  await picture("dead-letters");
  await click("Replay");
  await shows("There are no dead letters.");
  assert.equal(
    await page.evaluate(() => window.wasRun ?? document.querySelectorAll("#root script, img[src=x]").length),
    0,
  );
});

test("groups are entered and edited by keyboard, and positions are kept", async (t) => {
  const end = { type: "Funnel", terminate: ["success"] };
  const { page, at, part, shows, picture } = await visit(
    t,
    browser,
    {
      processors: { read: { type: "GetFile", properties: { "Input Directory": "in" }, position: [-500, 300] } },
      groups: {
        inner: {
          position: [100, 0],
          inputs: ["in"],
          processors: { one: end, two: end },
          connections: [{ from: "in", to: "one" }],
        },
      },
      connections: [{ from: "read", on: "success", to: "inner/in" }],
    },
    { colorScheme: "dark" },
  );
  const press = async (name, key = "Enter") => {
    const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
    await page
      .getByLabel(name, { exact: true })
      .or(page.getByRole("button", { name, exact: true, disabled: false }))
      .first()
      .waitFor();
    await eventually(async () => (await focused()) === name || page.keyboard.press("Tab"));
    await page.keyboard.press(key);
  };
  assert.match(await part("processor read").getAttribute("style"), /translate\(-500px, ?300px\)/);
  await press("group inner");
  await picture("groups");
  await press("Step into");
  await press("Edit");
  await press("processor one");
  await press("Connect…");
  await page.keyboard.type("two");
  await press("Connect");
  await press("Apply…");
  await press("Apply");
  await shows(/^Edit$/);
  const { inner } = JSON.parse(fs.readFileSync(at("flow.json"), "utf8")).groups;
  assert.deepEqual(
    [inner.connections[1], inner.processors.one],
    [{ from: "one", on: "success", to: "two" }, { type: "Funnel" }],
  );
});

test("signing out leaves nothing of the admin's for the next user, in any tab", async (t) => {
  const { page, sluice, part, click, shows } = await visit(t, browser, {
    processors: {
      make: { type: "GenerateFlowFile", every: "1 hour" },
      log: { type: "LogMessage", terminate: ["success"], properties: { "Log Level": "warn", "Log message": "${a}" } },
      set: { type: "UpdateAttribute", properties: { a: "${literal('salary'):toUpper()}" } },
    },
    connections: [
      { from: "make", on: "success", to: "set" },
      { from: "set", on: "success", to: "log" },
    ],
  });
  await click("Bulletins", "link");
  await shows("SALARY");
  const other = await page.context().newPage();
  await other.goto(page.url());
  await shows("SALARY", other);

  await click("Sign out");
  await part("Password or token").fill(sluice("user", "add", "visitor"));
  assert.equal(new URL(page.url()).hash, "");
  await click("Sign in");
  await click("Bulletins", "link");
  await page.getByRole("cell", { name: "log", exact: true }).waitFor();
  assert.equal(await page.getByText("SALARY").count(), 0);
  await other.getByText("SALARY").waitFor({ state: "detached" });
});

test("a viewer signs in with a token, and can only look", async (t) => {
  const { page, sluice, part, click, shows, picture } = await visit(t, browser, example("wait-notify.nifi.json"));
  await click("Sign out");
  await part("Password or token").fill("wrong");
  await click("Sign in");
  await shows("is wrong");
  await picture("sign-in");
  await part("Password or token").fill(sluice("user", "add", "wall-screen"));
  await click("Sign in");
  await part("processor route").click();
  await shows("In, 5 min");
  await picture("imported");
  assert.deepEqual(await page.getByRole("navigation", { name: "Views" }).getByRole("link").allTextContents(), [
    "Canvas",
    "Bulletins",
    "System",
  ]);
  assert.equal(await page.getByRole("button", { name: /^(Edit|Stop)$/ }).count(), 0);
});
