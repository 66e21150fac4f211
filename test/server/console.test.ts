import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, inject, test } from "vitest";
import { startApi } from "./support.ts";

test("serves the console and its assets, and nothing beside them", async () => {
  expect(existsSync(join(dirname(inject("build").command), "console", "index.html"))).toBe(true);
  const page = (await startApi()).client();
  const index = await page.send("GET", "/");
  expect(index.headers.get("cache-control")).toBe("no-store");
  const script = /src="\.?\/?([^"]+\.js)"/.exec(await index.text())![1];
  const { headers } = await page.send("GET", `/${script}`);
  expect(headers.get("content-type")).toContain("javascript");
  expect(headers.get("cache-control")).toContain("immutable");
  for (const path of ["/mull.js", "/..%2Fmull.js"]) expect(await page.status("GET", path)).toBe(404);
});
