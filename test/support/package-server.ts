import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

const FILES_PER_PACKAGE = 15;

function tarball(folder, name) {
  mkdirSync(join(folder, "package"), { recursive: true });
  writeFileSync(join(folder, "package/package.json"), JSON.stringify({ name, version: "1.0.0" }));
  for (let file = 0; file < FILES_PER_PACKAGE; file++)
    writeFileSync(join(folder, "package", `${file || "index"}.js`), `module.exports = "${name}";\n`.padEnd(3000));
  return execFileSync("tar", ["-czf", "-", "package"], { cwd: folder });
}

function wheel(folder) {
  const info = join(folder, "greeting-1.0.dist-info");
  mkdirSync(info, { recursive: true });
  writeFileSync(join(folder, "greeting.py"), 'TEXT = "hello"\n');
  writeFileSync(join(info, "METADATA"), "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n");
  writeFileSync(join(info, "WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
  writeFileSync(join(info, "RECORD"), "");
  execFileSync("python3", ["-m", "zipfile", "-c", "wheel", "greeting.py", "greeting-1.0.dist-info"], { cwd: folder });
  return readFileSync(join(folder, "wheel"));
}

/** An npm registry with `count` packages and a Python index with one, on loopback. It builds them in `folder`. */
export async function packageServer(folder, count) {
  const pages = new Map();
  const downloads = [];
  const server = createServer(({ url }, response) => {
    if (/\.(tgz|whl)$/.test(url)) downloads.push(url);
    const type = url.endsWith("/") ? "text/html" : "application/json";
    response.writeHead(pages.has(url) ? 200 : 404, { "content-type": type }).end(pages.get(url) ?? "{}");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const host = `127.0.0.1:${server.address().port}`;
  const names = Array.from({ length: count }, (_, index) => `part${index}`);
  for (const name of names) {
    const [path, bytes] = [`/${name}/-/${name}-1.0.0.tgz`, tarball(folder, name)];
    const integrity = `sha512-${createHash("sha512").update(bytes).digest("base64")}`;
    const versions = { "1.0.0": { name, version: "1.0.0", dist: { tarball: `http://${host}${path}`, integrity } } };
    pages.set(path, bytes).set(`/${name}`, JSON.stringify({ name, "dist-tags": { latest: "1.0.0" }, versions }));
  }
  pages.set("/simple/greeting/", '<a href="/greeting-1.0-py3-none-any.whl">greeting-1.0-py3-none-any.whl</a>');
  pages.set("/greeting-1.0-py3-none-any.whl", wheel(folder));
  return {
    host,
    downloads,
    dependencies: Object.fromEntries(names.map((name) => [name, "1.0.0"])),
    npmrc: `registry=http://${host}/\n//${host}/:_authToken=SECRET\naudit=false\nfund=false\nupdate-notifier=false\n`,
    close: () => server.close().closeAllConnections(),
  };
}
