import * as z from "zod";
import { addressesAmong } from "../agent/exposure.ts";
import { defineTool, type RunScope, type Tool } from "../agent/tool.ts";
import { UserError } from "../base/errors.ts";
import type { Uses } from "../chat/core.ts";
import type { Feature } from "../chat/feature.ts";
import type { Draft } from "../workspace/draft.ts";
import type { Shell } from "../workspace/shell/shell.ts";
import type { FileCopies } from "./shell-files.ts";
import { type Request, riskOf, type ShellSkill, valuesFor } from "./shell-grants.ts";
import { hostShellTool } from "./shell-host.ts";
import { reportOf } from "./shell-report.ts";

export type FindSkill = (draft: Draft, name: string) => ShellSkill | undefined;

const plain = z.object({ command: z.string() });
const withGrants = plain.extend({ network: z.boolean().optional(), skill: z.string().optional() });

export function shellFeature(
  core: Uses<"settings" | "log" | "workspace" | "ledger">,
  findSkill: FindSkill,
): Feature {
  const { settings, workspace } = core;
  let shell: Promise<Shell> | undefined;
  const copiesOf = new WeakMap<AsyncDisposableStack, FileCopies>();

  const keepsFiles = ({ draft }: RunScope): boolean => draft.mayWriteWorkingFiles;
  // A scheduled task keeps nothing either, but may use what an owner has always allowed.
  const isThrowaway = (scope: RunScope): boolean => !keepsFiles(scope) && scope.kind !== "task";

  const requestOf = (args: z.infer<typeof withGrants>, { draft }: RunScope): Request => {
    const skill = args.skill ? findSkill(draft, args.skill) : undefined;
    if (args.skill && !skill) throw new UserError(`there is no usable skill named ${args.skill}.`);
    return { command: args.command, network: args.network ?? false, skill };
  };

  const run = async ({ command, network, skill }: Request, scope: RunScope): Promise<string> => {
    shell ??= import("../workspace/shell/shell.ts").then(({ Shell }) => new Shell(core));
    const env = valuesFor(skill, workspace.home);
    const options = { network, env, throwaway: isThrowaway(scope), signal: scope.signal };
    return reportOf(await (await shell).run(scope.draft, command, options), settings, Object.values(env));
  };

  const grantable = (description: string, isOffered: (scope: RunScope) => boolean): Tool =>
    defineTool({
      name: "bash",
      description,
      parameters: withGrants,
      effects: { bringsOutsideText: true, sendsOut: true, destroys: true },
      isOffered,
      effectsOf: ({ command, network }) => (network ? { reaches: addressesAmong(command) } : {}),
      risk: (args, context) => riskOf(requestOf(args, context), context.draft),
      async run(args, context) {
        const command = (): Promise<string> => run(requestOf(args, context), context);
        if (!keepsFiles(context)) return command();
        const { FileCopies } = await import("./shell-files.ts");
        const copies = copiesOf.getOrInsertComputed(context.cleanUp, (cleanUp) =>
          cleanUp.use(new FileCopies(context.draft.jail)),
        );
        return copies.around(core, context, command);
      },
    });

  return {
    tools: [
      grantable(
        "Run a command in a sandbox of this folder. Only files/ and /tmp are writable. network, and a skill's variables (name it in skill), need approval.",
        keepsFiles,
      ),
      grantable(
        "Run a command in a copy of this folder. Nothing written is kept. network and variables work only for one script of a skill (name it in skill) that is always allowed.",
        (scope) => !keepsFiles(scope) && !isThrowaway(scope),
      ),
      defineTool({
        name: "bash",
        description: "Try a command in a throwaway copy of this folder, offline. Nothing written is kept.",
        parameters: plain,
        effects: { bringsOutsideText: true, isRepeatable: true },
        isOffered: isThrowaway,
        run: (args, context) => run(requestOf(args, context), context),
      }),
      ...(settings.MULL_HOST_SHELL === "on" ? [hostShellTool(settings)] : []),
    ],
  };
}
