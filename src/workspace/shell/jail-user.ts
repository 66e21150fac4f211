import { execFile } from "node:child_process";
import { realpathSync, statSync } from "node:fs";
import { promisify } from "node:util";
import type { JailRoots } from "../jail.ts";
import { isInside } from "../paths.ts";
import { bind, type Mount } from "./mounts.ts";
import type { Usage } from "./usage.ts";

/** Whom commands run as when Mull is root. Distributions give this id to nobody. */
const JAIL_USER = 65520;

export async function giveToJailUser(files: string, { owners }: Usage): Promise<void> {
  if ([...owners].every((owner) => owner === JAIL_USER)) return;
  // It fails on a file that another command has just removed, and does the rest.
  await promisify(execFile)("chown", ["-hRP", `${JAIL_USER}:${JAIL_USER}`, files]).catch(() => {});
}

function ownFolders({ workspace, builtinSkills }: JailRoots): string[] {
  return [workspace, builtinSkills].flatMap((root) => [root, realpathSync(root)]);
}

/** Whether the user can enter a folder, once Mull has opened its own. */
export function mayEnter(folder: string, roots: JailRoots): boolean {
  return (statSync(folder).mode & 0o001) !== 0 || ownFolders(roots).some((root) => isInside(folder, root));
}

export function handedOver(index: number): string {
  return `/tmp/${index}`;
}

/**
 * Even without capabilities, root is exempt from the limit on processes and owns the host's devices. So an outer
 * bubblewrap puts the mounts where an ordinary user can reach them, and that user starts the jail.
 */
export function leavingRoot(mounts: Mount[], roots: JailRoots, files: string): string[] {
  const own = ownFolders(roots);
  // What is linked in from elsewhere is not Mull's to change, and in files/ a script could swap in a link meanwhile.
  const mayOpen = ({ from }: Mount): boolean => from !== files && own.some((root) => isInside(from, root));
  const opened = mounts.flatMap((mount, index) => (mayOpen(mount) ? handedOver(index) : []));
  return [
    ["--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp", "--chdir", "/"],
    ...mounts.map((mount, index) =>
      bind({ from: mount.from, at: handedOver(index), isWritable: mount.isWritable || mayOpen(mount) }),
    ),
    // Only a parent that may signal the user can take the jail with it when it dies, and bubblewrap gives that up.
    ["sh", "-c", `${opening(opened)}\n"$@"; exit $?`, "sh"],
    ["setpriv", `--reuid=${JAIL_USER}`, `--regid=${JAIL_USER}`, "--clear-groups", "bwrap"],
  ].flat();
}

/** Lets the user read what a strict umask has closed. Through the group, so that nobody else on the host gains. */
function opening(paths: string[]): string {
  // Without a path, find would search where it starts.
  if (paths.length === 0) return "";
  const closedTo = (who: string): string => `'(' ! -perm -${who}=r -o -perm -u=x ! -perm -${who}=x ')'`;
  return [
    `find ${paths.join(" ")} -name .git -prune -o '(' -type f -o -type d ')'`,
    `'(' -group ${JAIL_USER} ${closedTo("g")} -o ! -group ${JAIL_USER} ${closedTo("o")} ')'`,
    `-exec chgrp ${JAIL_USER} {} + -exec chmod g=rX {} + 2> /dev/null`,
  ].join(" ");
}
