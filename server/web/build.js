// Usage: node build.js ARCHIVE
//
// Bundles src/ into the archive that server/api/browser.cpp reads.
import { Buffer } from "node:buffer";
import { readFileSync, writeFileSync } from "node:fs";
import { basename, extname } from "node:path";
import { argv } from "node:process";
import { build } from "esbuild";

const TYPES = {
  ".css": "text/css;charset=utf-8",
  ".html": "text/html;charset=utf-8",
  ".js": "text/javascript;charset=utf-8",
  ".svg": "image/svg+xml",
};

const { outputFiles } = await build({
  entryPoints: ["src/main.tsx", "src/styles/styles.css", "src/icon.svg"],
  entryNames: "[name]-[hash]",
  outdir: "assets",
  loader: { ".svg": "copy" },
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  target: ["chrome111", "firefox121", "safari16.4"],
  write: false,
});

const assets = outputFiles.map(({ path, contents }) => ({
  path: `/assets/${basename(path)}`,
  type: TYPES[extname(path)],
  bytes: contents,
}));

// The page names its assets without their hashes.
const page = readFileSync("src/index.html", "utf8").replace(
  /(\/assets\/\w+)(\.\w+)/g,
  (_, name, ending) =>
    assets.find(({ path }) => path.startsWith(`${name}-`) && path.endsWith(ending)).path,
);

const files = [{ path: "/", type: TYPES[".html"], bytes: Buffer.from(page) }, ...assets];
writeFileSync(
  argv[2],
  Buffer.concat(
    files.flatMap(({ path, type, bytes }) => [
      Buffer.from(`${path} ${type} ${bytes.length}\n`),
      bytes,
    ]),
  ),
);
