import { expect, test } from "vitest";
import * as z from "zod";
import { Toolbox } from "../../src/agent/toolbox.ts";

const tool = (name: string) => ({
  name,
  description: "",
  parameters: z.object({}),
  effects: {},
  run: () => "",
});

function setOf(name: string, count: number) {
  const tools = Array.from({ length: count }, (_, index) => tool(`${name}__${index}`));
  return { name, description: name, known: () => tools, load: async () => tools };
}

const loading = (name: string): any => ({
  role: "assistant",
  text: "",
  calls: [{ name: "load_tools", arguments: JSON.stringify({ name }) }],
});

test("when more tools are loaded than a request may hold, the set used last stays whole", () => {
  const toolbox = new Toolbox(
    { tools: [], toolSets: [setOf("old", 100), setOf("new", 100), setOf("name", 1)] },
    { kind: "chat" } as any,
  );
  const names = toolbox.offered([loading("old"), loading("new")]).map(({ name }) => name);
  expect(names).toHaveLength(128);
  expect(names).toContain("new__99");
  expect(names).not.toContain("name__0");
});

test("a dead server named like a built-in tool leaves that tool working", async () => {
  const dead = { ...setOf("read", 0), load: () => Promise.reject(new Error("dead")) };
  const read = tool("read");
  expect(await new Toolbox({ tools: [read], toolSets: [dead] }, { kind: "chat" } as any).find("read")).toBe(
    read,
  );
});
