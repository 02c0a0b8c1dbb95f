// @ts-check
// Restocks through graphile-worker's queue: "jobs.js add" migrates and adds two jobs, and
// "jobs.js work" runs them. Add --fixed for the right handler.
import { makeWorkerUtils, run } from "graphile-worker";

const connectionString = process.env.DATABASE_URL;

/** @type {import("graphile-worker").Task} */
async function restock(_, helpers) {
  if (process.argv.includes("--fixed")) {
    await helpers.query("UPDATE stock SET n = n + 1");
  } else {
    const { rows } = await helpers.query("SELECT n FROM stock");
    await helpers.query("UPDATE stock SET n = $1", [rows[0].n + 1]);
  }
}

if (process.argv[2] === "add") {
  const queue = await makeWorkerUtils({ connectionString });
  await queue.migrate();
  await queue.addJob("restock", {});
  await queue.addJob("restock", {});
  await queue.release();
} else {
  await run({ connectionString, taskList: { restock } });
}
