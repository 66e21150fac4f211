import { expect, test } from "vitest";
import * as z from "zod";
import { decide, isOffered } from "../../src/agent/policy.ts";

const toolWith = (effects: object, risk?: object): any => ({
  ...{ name: "any_name", description: "", parameters: z.object({}), effects },
  risk: () => risk,
});

async function decision(tool: any, kind: string, mode = "risky", isGranted = false) {
  const approver: any = { mode, isGranted: async () => isGranted };
  return (await decide({ tool, args: {}, context: { kind } as any }, approver)).kind;
}

test("what outlives a run is for chats alone, and a trial reaches nothing outside its copy", async () => {
  const kinds = ["chat", "task", "subtask", "review", "trial"];
  const runsIn = async (effects: object) => {
    const decisions = await Promise.all(kinds.map((kind) => decision(toolWith(effects), kind)));
    return kinds.filter((_, index) => decisions[index] === "run");
  };
  expect(await runsIn({ bringsOutsideText: true, destroys: true })).toEqual(kinds);
  expect(await runsIn({ sendsOut: true })).toEqual(["chat", "task", "subtask", "review"]);
  expect(await runsIn({ outlivesRun: true })).toEqual(["chat"]);
  expect(kinds.filter((kind) => isOffered(toolWith({ outlivesRun: true }), { kind } as any))).toEqual([
    "chat",
    "trial",
  ]);
});

test("a risky call asks in a chat, and elsewhere runs only if it is always allowed", async () => {
  const risky = toolWith({ sendsOut: true }, { reason: "It may change things.", grant: "it" });
  expect(await decision(risky, "chat")).toBe("ask");
  expect(await decision(risky, "task")).toBe("refuse");
  expect(await decision(risky, "task", "risky", true)).toBe("run");
  expect(await decision(risky, "trial", "none", true)).toBe("refuse");
});

test("the operator's mode widens or narrows what asks, but what needs an owner always does", async () => {
  expect(await decision(toolWith({}), "chat", "all")).toBe("ask");
  expect(await decision(toolWith({}, { reason: "" }), "chat", "none")).toBe("run");
  expect(await decision(toolWith({}, { reason: "", needsOwner: true }), "chat", "none")).toBe("ask");
});
