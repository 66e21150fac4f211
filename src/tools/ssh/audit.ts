import type { RunScope } from "../../agent/tool.ts";
import { localTime } from "../../base/time.ts";
import type { Db } from "../../store/store.ts";
import { codeBlock, head, literal } from "../../text/strings.ts";
import type { Execution } from "./execute.ts";

const LISTED = 10;
const LONGEST_LISTED_COMMAND = 300;

/** Records a command, runs it, and records how it ended. Without the first record it does not run. */
export async function audited(
  db: Db,
  { id: run, kind, space, actor }: RunScope,
  { host, command }: { host: string; command: string },
  work: () => Promise<Execution>,
): Promise<Execution> {
  const { id } = await db
    .insertInto("ssh_commands")
    .values({ space, run, kind, account: actor?.account ?? null, host, command, started_at: Date.now() })
    .returning("id")
    .executeTakeFirstOrThrow();
  let outcome = "not run, because there was no login";
  try {
    const execution = await work();
    outcome = execution.outcome;
    return execution;
  } finally {
    await db
      .updateTable("ssh_commands")
      .set({ outcome, ended_at: Date.now() })
      .where("id", "=", id)
      .execute();
  }
}

/** As Markdown, newest first. */
export async function latestCommands(db: Db, timeZone: string | undefined): Promise<string> {
  const rows = await db.selectFrom("ssh_commands").selectAll().orderBy("id", "desc").limit(LISTED).execute();
  const entries = rows.map(({ started_at, account, kind, space, host, command, outcome }) => {
    const ending = outcome ?? "still running, or cut off by a restart";
    const line = `${localTime(started_at, timeZone)}, ${account ?? space} (${kind}) on ${host}: ${ending}`;
    const shown = head(command, LONGEST_LISTED_COMMAND);
    return `${literal(line)}\n${codeBlock(shown === command ? shown : `${shown}…`)}`;
  });
  return entries.join("\n") || "No remote command has been run.";
}
