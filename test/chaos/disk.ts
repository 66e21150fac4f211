import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, statfsSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "../../src/base/errors.ts";

/** A small tmpfs, which the kernel removes with this run's mount namespace. */
export function mountDisk(folder: string) {
  mkdirSync(folder);
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=64m,mode=755", "chaos", folder]);
  const ballast = join(folder, "ballast");
  return {
    /** Leaves about this many bytes free, so that writes fail at different steps. */
    fill(spare: number): void {
      const { bavail, bsize } = statfsSync(folder);
      try {
        writeFileSync(ballast, Buffer.alloc(bavail * bsize + 2 ** 20));
      } catch (error) {
        if (!hasCode(error, "ENOSPC")) throw error;
        truncateSync(ballast, Math.max(0, statSync(ballast).size - spare));
        return;
      }
      throw new Error(`${folder} did not fill up.`);
    },
    free: (): void => rmSync(ballast, { force: true }),
    unmount: (): void => void execFileSync("umount", ["--lazy", folder]),
  };
}
