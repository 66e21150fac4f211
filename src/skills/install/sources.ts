import { mkdtempDisposableSync, readFileSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, parse, resolve } from "node:path";
import { MB } from "../../base/bytes.ts";
import { messageOf, UserError } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import { MINUTE } from "../../base/time.ts";
import { filesBelow } from "../../changes/bring-in.ts";
import { cleanPath, isInside, isSkillFile } from "../../workspace/paths.ts";
import { type Found, findBundles } from "./bundle.ts";
import { filesInZip } from "./zip.ts";

const GIT_URL = /^((https?|ssh|git|file):\/\/|\w[\w.-]*@\w[\w.-]*:)/i;
/** The address of a folder as GitHub and GitLab show it in a browser. */
const FOLDER_PAGE = /^(\w+:\/\/[^/]*\/[^/]+\/.+?)(?:\/-)?\/tree\/([^/]+)\/?(.*)$/;
const CLONE_MINUTES = 2;
const LARGEST_FILE_MB = 200;

/** The skills in a folder, a SKILL.md, a zip or a git repository. */
export async function readSource(source: string, settings: Settings): Promise<Found> {
  if (GIT_URL.test(source)) return readRepository(source, settings);
  const path = resolve(source);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new UserError(`${source} is not a folder, a file or a git URL.`);
  if (stats.isDirectory()) return findBundles(filesBelow(path), basename(path), settings);
  if (stats.size > LARGEST_FILE_MB * MB)
    throw new UserError(`${source} is larger than the limit of ${LARGEST_FILE_MB} MB.`);
  const name = isSkillFile(basename(path)) ? basename(dirname(path)) : parse(path).name;
  return readFile(path, readFileSync(path), name, settings);
}

/** A Markdown file is a skill by itself, and anything else is taken for a zip. */
export async function readFile(
  path: string,
  bytes: Buffer,
  name: string,
  settings: Settings,
): Promise<Found> {
  const alone = {
    path: "SKILL.md",
    size: bytes.length,
    isPlain: true,
    read: async () => ({ bytes, executable: false }),
  };
  return findBundles(/\.md$/i.test(path) ? [alone] : await filesInZip(bytes), name, settings);
}

async function readRepository(address: string, settings: Settings): Promise<Found> {
  const [, url = address, branch, inside = ""] = FOLDER_PAGE.exec(address) ?? [];
  const wanted = cleanPath(inside);
  const { shallowClone } = await import("../../base/git.ts");
  using clone = mkdtempDisposableSync(join(tmpdir(), "mull-skill-"));
  const timeout = AbortSignal.timeout(CLONE_MINUTES * MINUTE);
  await shallowClone(url, branch, clone.path, timeout).catch((error: unknown) => {
    const reason = timeout.aborted ? `It took more than ${CLONE_MINUTES} minutes.` : messageOf(error).trim();
    throw new UserError(`git could not fetch that repository. ${reason}`);
  });
  const isOnTheWay = (folder: string): boolean => isInside(folder, wanted) || isInside(wanted, folder);
  const files = filesBelow(clone.path, isOnTheWay).filter(({ path }) => isInside(path, wanted));
  return await findBundles(files, basename(url, ".git"), settings);
}
