import * as z from "zod";
import { isOwnerInPrivate } from "../../agent/policy.ts";
import { defineTool, type RunScope, type Tool } from "../../agent/tool.ts";
import type { ToolSet } from "../../agent/toolbox.ts";
import { whenNamed } from "../../agent/when-named.ts";
import { loadConfig } from "../../base/config.ts";
import { UserError } from "../../base/errors.ts";
import { secretsIn } from "../../base/settings.ts";
import { timeZoneOf } from "../../chat/accounts.ts";
import type { Conversation } from "../../chat/conversations.ts";
import type { Uses } from "../../chat/core.ts";
import type { Command, Feature } from "../../chat/feature.ts";
import { oneLine } from "../../text/strings.ts";
import { redactSpellings } from "../spellings.ts";
import { audited, latestCommands } from "./audit.ts";
import { SshHost } from "./host.ts";

type Parts = Uses<"settings" | "store" | "workspace" | "access">;

export interface SshFeature extends Feature {
  /** The tool for a review of this transcript: none, unless it is an owner's private chat that names ssh. */
  reviewTools(conversation: Conversation, transcript: string): Promise<Tool[]>;
}

const parameters = z.object({
  host: z.string(),
  command: z
    .string()
    .trim()
    .min(1)
    .max(16_000)
    .refine((command) => !command.includes("\0"), "must not hold a NUL character"),
});

export function sshFeature(core: Parts): SshFeature {
  const { home } = core.workspace;
  const hosts = Object.entries(loadConfig(home).ssh).map(
    ([name, config]) => new SshHost(name, config, home.root),
  );
  if (hosts.length === 0) return { reviewTools: async () => [] };

  // One machine may hold the password of another.
  const secrets = [
    ...secretsIn(core.settings),
    ...hosts.flatMap(({ config: { password = "", passphrase = "" } }) => [password, passphrase]),
  ];
  const withLists = hosts.filter(({ config }) => config.allow.length > 0);
  const attended = sshTool(core, hosts, secrets, "Any command that is not listed asks for approval.");
  const unattended = sshTool(core, withLists, secrets, "Only the listed commands, exactly as written.");
  const toolSet = (tool: Tool, reached: SshHost[], kinds: RunScope["kind"][]): ToolSet => ({
    ...whenNamed(tool),
    description: oneLine(`run commands on ${namesOf(reached)}`, 100),
    isOffered: (scope) => reached.length > 0 && kinds.includes(scope.kind) && isOwnerInPrivate(scope),
  });

  return {
    toolSets: [toolSet(attended, hosts, ["chat"]), toolSet(unattended, withLists, ["task", "subtask"])],
    commands: [auditCommand(core)],
    async reviewTools({ isGroup, account }, transcript) {
      if (isGroup || withLists.length === 0 || !/\bssh\b/i.test(transcript)) return [];
      return (await core.access.actor(account)).isOwner ? [unattended] : [];
    },
    async tick() {
      for (const host of hosts) host.closeIfIdle();
    },
    async close() {
      for (const host of hosts) host.close();
    },
  };
}

function sshTool({ store }: Parts, hosts: SshHost[], secrets: string[], rule: string): Tool {
  const hostFor = ({ host: name, command }: z.infer<typeof parameters>, { kind }: RunScope): SshHost => {
    const host =
      hosts.find((known) => known.name === name) ??
      hosts.find((known) => known.name.toLowerCase() === name.toLowerCase());
    if (!host) throw new UserError(`there is no host ${name} here. Use one of: ${namesOf(hosts)}.`);
    if (kind === "chat" || host.allows(command)) return host;
    throw new UserError(`nobody is here to approve that, so use a listed command.\n${describe(host)}`);
  };
  return defineTool({
    name: "ssh",
    description: `Run a command on a remote host, with no terminal or input. ${rule}\n${hosts.map(describe).join("\n")}`,
    parameters,
    effects: { bringsOutsideText: true, sendsOut: true, destroys: true },
    risk(args, context) {
      const host = hostFor(args, context);
      if (host.allows(args.command)) return undefined;
      return { reason: `It runs on ${host.name} as ${host.config.user}.`, needsOwner: true };
    },
    async run(args, context) {
      const { command } = args;
      const host = hostFor(args, context);
      const clean = (text: string): string => redactSpellings(text, secrets);
      const { outcome, succeeded, output } = await audited(
        store.db,
        context,
        { host: host.name, command },
        () => host.run(command, context.signal, (text) => context.progress?.(clean(text))),
      );
      context.signal.throwIfAborted();
      return clean(succeeded ? output || "(no output)" : `[${outcome}]\n${output}`);
    },
  });
}

function auditCommand({ store, settings }: Parts): Command {
  return {
    name: "ssh",
    description: "List the latest remote commands",
    ownersOnly: true,
    async run({ conversation }) {
      if (conversation.isGroup) throw new UserError("Ask for that in a private chat.");
      return latestCommands(store.db, await timeZoneOf(store.db, settings, conversation));
    },
  };
}

function namesOf(hosts: SshHost[]): string {
  return hosts.map(({ name }) => name).join(", ");
}

function describe({ name, config: { description, allow } }: SshHost): string {
  return `${name}${description ? ` (${description})` : ""}${allow.length > 0 ? `: ${JSON.stringify(allow)}` : ""}`;
}
