import { join } from "node:path";
import { expect, test } from "vitest";
import { touchConversation } from "../../src/chat/conversations.ts";
import { playbookFeature } from "../../src/playbooks/feature.ts";
import { putFile } from "../support/bot.ts";
import { openCore } from "../support/core.ts";

test("a call that is repeated after a restart takes one step, and gets the same answer", async () => {
  const core = await openCore();
  const names = { id: "chat", space: "space", channel: "telegram", account: "telegram:1" };
  await touchConversation(core.store.db, { ...names, address: { chat: "1" }, isGroup: false });
  const phases = ["A", "B", "C"].map((name) => ({ name, instructions: "Go on." }));
  putFile(join(core.home.spaces, "space/skills/walk/playbook.yaml"), JSON.stringify({ phases }));
  const run = async (action: string, key: string) => {
    const [tool] = playbookFeature(core, (_, name) => ({
      name,
      folder: "skills/walk",
    })).toolSets![0]!.known();
    const actor = { account: names.account, name: "Ana", isOwner: false };
    return tool!.run({ action, name: "walk" }, { conversation: "chat", actor, key } as never);
  };
  expect(await run("start", "1")).toBe(await run("start", "1"));
  expect(await run("advance", "2")).toBe(await run("advance", "2"));
  expect(await run("status", "3")).toContain("phase 2 of 3");
  await expect(run("start", "4")).rejects.toThrow("Already running");
});

test("an API key can neither force a gate nor confirm one", async () => {
  const core = await openCore();
  const names = { id: "chat", space: "space", channel: "web", account: "key:1" };
  const conversation = { ...names, address: { chat: "1" }, isGroup: false };
  await touchConversation(core.store.db, conversation);
  const phases = [{ name: "A", instructions: "Ask.", gates: [{ confirm: "Ready?" }] }];
  putFile(join(core.home.spaces, "space/skills/walk/playbook.yaml"), JSON.stringify({ phases }));
  const { commands, buttons } = playbookFeature(core, (_, name) => ({ name, folder: "skills/walk" }));
  const actor = { account: names.account, name: "Script", isOwner: true };
  const saying = (args: string) => ({
    conversation,
    actor,
    args,
    key: args,
    position: 1,
    signal: new AbortController().signal,
  });
  await commands![0]!.run(saying("start walk"));
  const { id } = await core.store.db.selectFrom("playbook_runs").select("id").executeTakeFirstOrThrow();
  await expect(commands![0]!.run(saying("force"))).rejects.toThrow("Only a person");
  await expect(buttons!.playbook!(saying(`${id}:0:0`))).rejects.toThrow("Only a person");
});
