// The service does what its OpenAPI document says: every operation, with every parameter.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import Ajv from "ajv/dist/2020.js";
import { bitgym, folder, serve } from "./rig.js";

const url = await serve();
bitgym("eval lava --agent solver --run first --tag nightly --record a.bgr");
bitgym("eval blast --agent random --episodes 3 --run other --record b.bgr");
bitgym(`replay push a.bgr --to ${url}`);
const api = await (await fetch(`${url}/api/v1/openapi.json`)).json();
const ajv = new Ajv({ strict: false });
const resolved = (part) =>
  part.$ref
    ? part.$ref
        .split("/")
        .slice(1)
        .reduce((at, key) => at[key], api)
    : part;
const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({
    path,
    method: method.toUpperCase(),
    ...operation,
  })),
);

/** The fields that a schema names, through its `allOf`. */
function fields(schema) {
  const { allOf = [], properties = {} } = resolved(schema);
  return Object.assign({}, properties, ...allOf.map(fields));
}

function assertNothingUndocumented(value, schema) {
  const known = fields(schema);
  if (Array.isArray(value))
    value.forEach((item) => assertNothingUndocumented(item, resolved(schema).items ?? {}));
  else if (value && Object.keys(known).length) {
    for (const [name, inner] of Object.entries(value)) {
      assert.ok(name in known, `${name} is not documented`);
      assertNothingUndocumented(inner, known[name]);
    }
  }
}

async function check(operation, route, isRefusal) {
  const body = operation.requestBody && readFileSync(join(folder, "b.bgr"));
  const response = await fetch(url + route, { method: operation.method, body });
  const { content } = resolved(
    operation.responses[isRefusal ? "default" : response.status] ??
      assert.fail(`${route}: ${response.status}`),
  );
  const { schema } = content[response.headers.get("content-type")];
  assert.equal(response.ok, !isRefusal, route);
  if (!schema) return response.body.cancel();
  const answer = await response.json();
  assert.ok(
    ajv.validate({ ...schema, components: api.components }, answer),
    `${route}: ${ajv.errorsText()}`,
  );
  assertNothingUndocumented(answer, schema);
}

// Deletions come last, from the smallest to the largest.
const order = ["deleteEpisode", "deleteRun", "deleteUpload"];
for (const operation of operations.toSorted(
  (a, b) => order.indexOf(a.operationId) - order.indexOf(b.operationId),
)) {
  test(operation.operationId, async () => {
    const route = operation.path.replace("{id}", 1).replace("{name}", "other");
    await check(operation, route);
    for (const { name, example } of (operation.parameters ?? []).map(resolved)) {
      if (example !== undefined) await check(operation, `${route}?${name}=${example}`);
    }
    if (operation.path.includes("{"))
      await check(operation, operation.path.replace(/{.*}/, 999999), true);
  });
}

test("no route takes a method that is not documented", async () => {
  for (const [path, methods] of Object.entries(api.paths)) {
    const { headers } = await fetch(url + path.replace(/{.*}/, 1), { method: "PUT" });
    const allowed = headers
      .get("allow")
      .toLowerCase()
      .split(",")
      .filter((method) => method !== "head");
    assert.deepEqual(allowed.sort(), Object.keys(methods).sort(), path);
  }
});
