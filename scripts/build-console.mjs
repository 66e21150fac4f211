// Bundles the web console. scripts/build.mjs writes the result.
import { readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { build } from "esbuild";

/** What console/index.html names. In the built page, each is replaced by its hashed file. */
const ENTRIES = ["main.tsx", "styles/index.css", "icon.svg"];

export async function buildConsole(root, outdir) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: ENTRIES.map((entry) => `console/${entry}`),
    outdir,
    entryNames: "assets/[name]-[hash]",
    assetNames: "assets/[name]-[hash]",
    loader: { ".svg": "copy" },
    bundle: true,
    format: "esm",
    target: ["chrome123", "firefox120", "safari17.5"],
    minify: true,
    legalComments: "none",
    metafile: true,
    write: false,
    logLevel: "warning",
  });
  const builtFrom = (entry) => {
    const [path] = Object.entries(metafile.outputs).find(([, { inputs }]) => `console/${entry}` in inputs);
    return relative(outdir, resolve(root, path)).replaceAll("\\", "/");
  };
  const page = ENTRIES.reduce(
    (html, entry) => html.replace(`"${entry}"`, `"/${builtFrom(entry)}"`),
    readFileSync(join(root, "console", "index.html"), "utf8"),
  );
  return { outputFiles: [...outputFiles, { path: join(outdir, "index.html"), contents: page }], metafile };
}
