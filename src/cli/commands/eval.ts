import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UserError } from "../../base/errors.ts";
import { findHome, homeAt } from "../../base/home.ts";
import { silentLog } from "../../base/log.ts";
import { loadSettings } from "../../base/settings.ts";
import { printable } from "../../channels/terminal/format.ts";
import { createModels } from "../../model/models.ts";
import { plural } from "../../text/strings.ts";
import { addCase } from "../eval/add.ts";
import { addedCases, casesAt, SHIPPED_CASES } from "../eval/cases.ts";
import { runCases } from "../eval/run.ts";
import { describeScore, score } from "../eval/score.ts";
import { missingModel, refuseMissing } from "../missing.ts";
import { type Output, show } from "../output.ts";
import { stopRequested } from "../signals.ts";
import { spaceOption } from "../space-option.ts";
import { openCore } from "../with-home.ts";

interface Options extends Output {
  cases?: string;
  add?: string;
  space?: string;
}

export async function evaluate(options: Options): Promise<void> {
  if (options.add !== undefined || options.space !== undefined) return add(options);
  const home = findHome();
  const settings = loadSettings(home);
  refuseMissing(home, missingModel(settings));
  const models = createModels(settings, silentLog);
  const cases = casesAt(options.cases ?? SHIPPED_CASES);
  if (options.cases === undefined && (settings.MULL_DATABASE_URL || existsSync(home.database))) {
    await using core = await openCore();
    cases.push(...(await addedCases(core.store.db)));
  }

  const temporary = homeAt(mkdtempSync(join(tmpdir(), "mull-eval-")));
  process.on("exit", () => rmSync(temporary.root, { recursive: true, force: true, maxRetries: 3 }));
  console.error(`Reviewing ${plural(cases.length, "case")} with ${models.review.name}. This spends tokens.`);
  const onProgress = (done: number): void => {
    if (process.stderr.isTTY) process.stderr.write(done < cases.length ? `${done} done\r` : "\x1b[K");
  };
  const results = await Promise.race([
    runCases(cases, { home: temporary, settings, models, onProgress }),
    stopRequested(),
  ]);
  if (!results) throw new UserError("Stopped before the last case.");

  const scored = score(results);
  const names = { reviewModel: models.review.name, chatModel: models.chat.name };
  show(options, { ...names, ...scored }, describeScore(scored));
  if (scored.errors > 0) process.exitCode = 1;
}

async function add({ add: typed = "", space }: Options): Promise<void> {
  const [, number] = /^#?(\d{1,9})$/.exec(typed) ?? [];
  if (!number || !space)
    throw new UserError(
      "Name an undone change and its space, as in `mull eval --add 3 --space telegram-1001`.",
    );
  await using core = await openCore();
  console.log(printable(await addCase(core, await spaceOption(core, space), Number(number))));
  console.error(
    `Added #${number} as a case that should stay quiet.\nThe scrub is only a first pass at addresses, numbers, links and known names. Read the case before you share it.`,
  );
}
