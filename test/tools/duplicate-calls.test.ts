// The index of earlier `once` calls. Which calls count as repeats is tested in guarantees/once-calls.test.ts.
import fc from "fast-check";
import { expect, test } from "vitest";
import { OnceLedger } from "../../src/run/once-ledger.js";
import { countsAsApproved, findDuplicateCall } from "../../src/tools/duplicate-calls.js";

const KEY = "step:2:mail:0:0";
const send = { name: "send", parseNow: (output) => ({ output }) };
const made = (key, more) => ({ key, tool: "send", args: { to: "ana" }, result: null, ...more });

test("the index finds the same duplicate as a scan of every earlier call", () => {
  const entry = fc.record({
    key: fc.nat(12).map(String),
    args: fc.constantFrom({ to: "ana" }, { to: "bo" }),
    outcome: fc.constantFrom("succeeded", "failed", "unknown"),
    basis: fc.nat(2),
    origin: fc.constantFrom("mine", "other"),
  });
  const entries = fc.array(entry, { maxLength: 30, size: "max" });
  const property = fc.property(entries, fc.boolean(), fc.boolean(), (added, signed, repeatApproved) => {
    const once = new OnceLedger();
    const plan = { revision: 2, basis: 2, signed, repeats: repeatApproved ? ["mail"] : [] };
    const run = { once, plan, plans: [plan], grantOf: () => "2:mail", originOf: () => "mine" };
    const isSeparate = ({ basis, origin, outcome }) =>
      basis === 2 ? origin !== "mine" : repeatApproved && outcome === "succeeded";
    for (const one of added) {
      once.add(made(one.key, one));
      const scanned = once.all.filter((call) => call.args.to === "ana" && !(signed && isSeparate(call)));
      const expected = scanned.find(({ outcome }) => outcome === "succeeded") ?? scanned.at(-1);
      expect(findDuplicateCall(run, KEY, send, { written: { to: "ana" }, args: { to: "ana" } })).toBe(expected);
    }
  });
  fc.assert(property, { numRuns: 500, seed: 1 });
});

test("of thousands of identical calls, only a few are looked at", () => {
  const once = new OnceLedger();
  for (let at = 0; at < 3000; at++) {
    const call = { basis: 1, origin: `element ${at}` };
    once.add(made(at, { ...call, outcome: "unknown" }));
    once.add(made(at, { ...call, outcome: at % 2 ? "succeeded" : "failed" }));
  }
  expect(once.candidates({ tool: "send", args: { to: "ana" } }, "element 70").map(({ key }) => key)).toEqual([
    1, 70, 2998,
  ]);
});

test("a revision's list is compared with the approved one once, not for each element", () => {
  let reads = 0;
  const each = [{ toJSON: () => ++reads && "ana" }];
  const approved = { revision: 1, plan: { steps: [{ id: "mail", tool: "send", each: ["ana"] }] } };
  const steps = [{ id: "mail", tool: "send", each }];
  const plan = { revision: 2, basis: 1, signed: true, slots: { mail: "mail" }, plan: { steps } };
  const run = { plan, plans: [approved, plan] };
  expect([countsAsApproved(run, KEY), countsAsApproved(run, "step:2:mail:1:0"), reads]).toEqual([true, true, 1]);
});
