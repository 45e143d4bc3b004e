import { expect, onTestFinished, test } from "vitest";
import { readInbox } from "../../src/server/inbox.js";
import { Service } from "../../src/server/service.js";
import { mailer, tempFolder } from "../support/harness.js";

test("a cached inbox follows a change of signers in the config, although the journal is the same", async () => {
  const workspace = tempFolder();
  // Stands for Redis, which outlives a restart of the server.
  const readCache = new Map();
  async function restartWith(signer) {
    const rules = [{ tools: ["send_email"], signers: { from: [signer], count: 1 } }];
    const service = await Service.open({
      workspace,
      storage: `${workspace}/.countersign`,
      tools: [mailer().tool],
      rules,
    });
    onTestFinished(() => service.close());
    return service;
  }
  async function needsMia(service) {
    const caller = { userId: "mia", approver: true };
    const { threads } = await readInbox({ service, coordinator: { readCache } }, { var: { caller } });
    return threads.map(({ needsYou }) => needsYou);
  }

  const before = await restartWith("mia");
  const plan = { steps: [{ id: "mail", tool: "send_email", args: { to: "bo", body: "Hi" } }] };
  await before.start({ plan, threadId: "t", agent: "default", userId: "ann", ownFolder: false, autoApprove: true });
  await before.runThread("t");
  expect(await needsMia(before)).toEqual([true]);
  expect(readCache.size).toBe(1);
  expect(await needsMia(await restartWith("raj"))).toEqual([false]);
});
