// What is listed in public-api.txt is a promise: a line may be added, and none may go or change.
import { readFileSync } from "node:fs";
import ts from "typescript";
import { expect, test } from "vitest";
import { ROUTES } from "../../src/server/routes.js";
import { project } from "../support/cli.js";

const ENTRIES = {
  countersign: "dist/index.d.ts",
  "countersign/server": "dist/server/index.d.ts",
  "countersign/testing": "dist/testing/index.d.ts",
};
const program = ts.createProgram(Object.values(ENTRIES), { module: ts.ModuleKind.NodeNext, strict: true, types: [] });

/** Each export, and the fields and literal values of the exported types, two levels down. */
function library() {
  const checker = program.getTypeChecker();
  const isOurs = (symbol) => !symbol.declarations?.some((at) => at.getSourceFile().fileName.includes("node_modules"));

  function describe(name, type, depth) {
    return (type.isUnion() ? type.types : [type]).flatMap((variant) => {
      if (variant.isStringLiteral()) return [`${name} = "${variant.value}"`];
      if (checker.isArrayLikeType(variant))
        return name.endsWith("[]") ? [] : describe(`${name}[]`, variant.getNumberIndexType(), depth);
      if (depth === 0 || !(variant.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) return [];
      return variant
        .getProperties()
        .filter(isOurs)
        .flatMap((field) => [
          `${name}.${field.name}`,
          ...describe(`${name}.${field.name}`, checker.getTypeOfSymbol(field), depth - 1),
        ]);
    });
  }

  return Object.entries(ENTRIES).flatMap(([entry, file]) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))).flatMap((alias) => {
      const symbol = checker.getAliasedSymbol(alias);
      const name = `${entry}: ${alias.name}`;
      const isType = symbol.flags & ts.SymbolFlags.Type;
      return [name, ...(isType ? describe(name, checker.getDeclaredTypeOfSymbol(symbol), 2) : [])];
    }),
  );
}

async function commandLine(run, path = []) {
  const { stdout } = await run([...path, "--help"]);
  const section = (title) => new RegExp(`^${title}:\\n((?:.+\\n)+)`, "m").exec(stdout)?.[1] ?? "";
  const name = ["command:", ...path].join(" ");
  const flags = [...section("Options").matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)].map(([, flag]) => `${name} ${flag}`);
  const commands = [...section("Commands").matchAll(/^ {2}(?!help)([a-z]+)/gm)];
  const below = await Promise.all(commands.map(([, command]) => commandLine(run, [...path, command])));
  return [name, ...flags.filter((flag) => !flag.endsWith("--help")), ...below.flat()];
}

test("the exports, options, commands, flags and routes are the published ones", async () => {
  const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
  const lines = [
    ...Object.keys(exports).map((path) => `package: ${path}`),
    ...library(),
    ...(await commandLine(project().run)),
    ...ROUTES.map(({ method, path }) => `route: ${method.toUpperCase()} ${path}`),
  ];
  await expect(`${[...new Set(lines)].sort().join("\n")}\n`).toMatchFileSnapshot("../public-api.txt");
});

test("the published types need no package that a user may lack", () => {
  const files = program.getSourceFiles().map(({ fileName }) => fileName);
  expect(files.filter((name) => /node_modules\/(@types\/(?!node|json-schema)|ioredis|bullmq)/.test(name))).toEqual([]);
});
