// The lock file holds no URLs. .npmrc keeps the registry's out, and this removes the packages' funding links.
import { readFileSync, writeFileSync } from "node:fs";

const file = new URL("../package-lock.json", import.meta.url);
const lock = JSON.parse(readFileSync(file, "utf8"), (name, value) => (name === "funding" ? undefined : value));
writeFileSync(file, `${JSON.stringify(lock, null, 2)}\n`);
