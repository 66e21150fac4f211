import { workerData } from "node:worker_threads";
import pg from "pg";

const { port, answered } = workerData;
pg.types.setTypeParser(pg.types.builtins.INT8, Number);
pg.types.setTypeParser(pg.types.builtins.NUMERIC, Number);

/** Tests poll one database at a time, so its connection is kept. */
let open;

async function rowsOf(url, sql) {
  if (open?.url !== url) {
    await open?.client.end();
    open = { url, client: new pg.Client(url).on("error", () => {}) };
    await open.client.connect();
  }
  return (await open.client.query(sql)).rows;
}

port.on("message", async ({ url, sql }) => {
  port.postMessage(
    await rowsOf(url, sql).then(
      (rows) => ({ rows }),
      (error) => ({ fault: `${error.message}: ${sql}` }),
    ),
  );
  Atomics.store(answered, 0, 1);
  Atomics.notify(answered, 0);
});
