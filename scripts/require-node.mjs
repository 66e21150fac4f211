// Any Node that can load a module must be able to run this file.
if (Number.parseInt(process.versions.node, 10) < 26) {
  console.error(
    `Mull needs Node.js 26 or later, and this is ${process.versions.node}. See https://nodejs.org`,
  );
  process.exit(1);
}
