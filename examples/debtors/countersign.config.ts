import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig, defineTool } from "countersign";
import { z } from "zod";

const sendReminder = defineTool({
  name: "send_reminder",
  description: "Send one reminder by email. Returns { file }, its place in the outbox.",
  schema: z.object({ to: z.email(), subject: z.string().regex(/^.+$/, "write one line"), body: z.string() }),
  effect: "once",
  run({ to, subject, body }, { workspace }): { file: string } {
    // Like a mail server, this delivers a second message if it is called again.
    const name = `${randomUUID()}.eml`;
    const draft = join(workspace, "outbox", "drafts", name);
    mkdirSync(join(workspace, "outbox", "drafts"), { recursive: true });
    writeFileSync(draft, `To: ${to}\nSubject: ${subject}\nContent-Type: text/plain; charset=utf-8\n\n${body}`);
    renameSync(draft, join(workspace, "outbox", name));
    return { file: `outbox/${name}` };
  },
});

export default defineConfig({ workspace: ".", storage: ".countersign", tools: [sendReminder] });
