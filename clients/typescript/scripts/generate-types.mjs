// Writes src/schema.ts from the OpenAPI spec of the Python source in this checkout, so the types are never stale.
import { spawnSync } from "node:child_process";
import { copyFileSync, existsSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import openapiTS, { astToString } from "openapi-typescript";

const inProject = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
const python = process.env.PYTHON ?? [".venv/bin/python", ".venv/Scripts/python.exe"].map(inProject).find(existsSync) ?? "python3";

const spec = spawnSync(python, ["-m", "dev.openapi"], { cwd: inProject(""), encoding: "utf8", maxBuffer: 2 ** 26 });
if (spec.status !== 0) {
  console.error(spec.stderr ?? spec.error.message);
  console.error(`${python} could not print the OpenAPI spec. Run \`make install\`, or set PYTHON to a Python that has Daicho.`);
  process.exit(1);
}
const document = JSON.parse(spec.stdout);
// Without this option, a field that has a default would be required.
const types = await openapiTS(document, { defaultNonNullable: false });
const withBody = Object.entries(document.paths).flatMap(([path, operations]) =>
  Object.keys(operations).filter((method) => operations[method].requestBody).map((method) => `${method.toUpperCase()} ${path}`),
);
const routes = `export const ROUTES_WITH_BODY: ReadonlySet<string> = new Set(${JSON.stringify(withBody, null, 2)});\n`;
writeFileSync(new URL("../src/schema.ts", import.meta.url), astToString(types) + routes);
copyFileSync(inProject("LICENSE"), new URL("../LICENSE", import.meta.url));
