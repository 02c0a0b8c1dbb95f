// Runs each experiment as a test of Node: node --test races.test.mjs
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import test from "node:test";

const folder = new URL("races/", import.meta.url);

for (const file of readdirSync(folder).filter((name) => name.endsWith(".yaml"))) {
  test(file, () => {
    const run = spawnSync("faultwindow", ["explore", file], { cwd: folder, encoding: "utf8" });
    assert.ifError(run.error);
    assert.equal(run.status, 0, run.stdout + run.stderr);
  });
}
