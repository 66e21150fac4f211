// Checks that imports run downward through the layers of src/: node scripts/check-imports.mjs [FOLDER]
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

/** From the top. A part may import from itself and from lower layers, but not from its neighbours. */
const LAYERS = [
  ["cli"],
  ["app.ts"],
  ["wiring.ts"],
  ["cluster"],
  ["channels"],
  ["server"],
  ["evolution"],
  ["privacy"],
  ["schedule", "memory", "skills", "tools", "operating", "playbooks"],
  ["background"],
  ["chat"],
  ["agent"],
  ["changes"],
  ["workspace"],
  ["model"],
  ["store"],
  ["documents"],
  ["base"],
  ["text"],
];

// A bundler would miss imports of types, which count too.
const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?\s*["'](\.\.?\/[^"']+)["']/g;

const source = resolve(process.argv[2] ?? fileURLToPath(new URL("../src", import.meta.url)));
const partOf = (file) => relative(source, file).split(sep)[0];
const depthOf = (part) => LAYERS.findIndex((layer) => layer.includes(part));

function faultsIn(file) {
  const part = partOf(file);
  const name = relative(dirname(source), file);
  if (depthOf(part) < 0) return [`${name}: ${part} has no layer in scripts/check-imports.mjs`];
  const text = readFileSync(file, "utf8");
  return [...text.matchAll(RELATIVE_IMPORT)].flatMap(({ 1: path, index }) => {
    const target = partOf(resolve(dirname(file), path));
    if (target === part || depthOf(target) > depthOf(part)) return [];
    return [`${name}:${text.slice(0, index).split("\n").length}: ${part} may not import ${path}`];
  });
}

const files = readdirSync(source, { recursive: true }).filter((file) => file.endsWith(".ts"));
const faults = files.sort().flatMap((file) => faultsIn(join(source, file)));
if (faults.length > 0) {
  console.error(faults.join("\n"));
  process.exit(1);
}
console.log(`Imports run downward in all ${files.length} files.`);
