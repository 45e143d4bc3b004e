import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig, defineTool } from "countersign";
import { z } from "zod";

const sendSummary = defineTool({
  name: "send_summary",
  description: "Send a summary by email. Returns { file }, its place in the outbox.",
  schema: z.object({ to: z.email(), subject: z.string().regex(/^.+$/, "write one line"), body: z.string() }),
  effect: "once",
  confirm: true,
  run({ to, subject, body }, { workspace }): { file: string } {
    const file = `outbox/${randomUUID()}.eml`;
    const message = `To: ${to}\nSubject: ${subject}\nContent-Type: text/plain; charset=utf-8\n\n${body}\n`;
    mkdirSync(join(workspace, "outbox"), { recursive: true });
    writeFileSync(join(workspace, file), message);
    return { file };
  },
});

export default defineConfig({ workspace: ".", storage: ".countersign", tools: [sendSummary] });
