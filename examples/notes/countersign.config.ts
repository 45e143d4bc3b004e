import { readFileSync } from "node:fs";
import { defineConfig, defineTool } from "countersign";
import { z } from "zod";

/** So few gists fit a small model's prompt whole, however many notes there are. */
const BATCH_SIZE = 15;

const batchSchema = z.object({ theme: z.string(), notes: z.array(z.object({ path: z.string(), gist: z.string() })) });
type Batch = z.infer<typeof batchSchema>;

const batchByTheme = defineTool({
  name: "batch_by_theme",
  description: "Pair files with their digests, in small batches of one theme. Returns [{ theme, notes }].",
  schema: z
    .object({
      files: z.array(z.object({ path: z.string() })).min(1, "there are no notes. Put .md or .txt files in notes/"),
      digests: z.array(z.object({ theme: z.string(), gist: z.string() })),
    })
    .refine(({ files, digests }) => files.length === digests.length, "give one digest for each file"),
  effect: "none",
  run({ files, digests }): Batch[] {
    const themes = new Map<string, Batch[]>();
    for (const [at, { theme, gist }] of digests.entries()) {
      const batches = themes.get(theme) ?? [];
      themes.set(theme, batches);
      const note = { path: files[at]?.path ?? "", gist: gist.replace(/\s+/g, " ") };
      const last = batches.at(-1);
      if (last && last.notes.length < BATCH_SIZE) last.notes.push(note);
      else batches.push({ theme, notes: [note] });
    }
    return [...themes.values()].flat();
  },
});

const layOutSummary = defineTool({
  name: "lay_out_summary",
  description: "Put each batch's overview and notes under its theme. Returns the Markdown.",
  schema: z.object({ batches: z.array(batchSchema), overviews: z.array(z.string()) }),
  effect: "none",
  run({ batches, overviews }): string {
    const blocks = batches.flatMap(({ theme, notes }, at) => [
      ...(theme === batches[at - 1]?.theme ? [] : [`## ${theme}`]),
      overviews[at],
      notes.map(({ path, gist }) => `- ${gist} (${path})`).join("\n"),
    ]);
    return `# Notes by theme\n\n${blocks.join("\n\n")}\n`;
  },
});

export default defineConfig({
  workspace: ".",
  storage: ".countersign",
  tools: [batchByTheme, layOutSummary],
  roles: {
    reader: { instructions: "You digest one note. Keep its dates and figures.", tier: "fast", tools: [] },
    editor: { instructions: "You sum up notes. Put what needs a decision first, and add no facts.", tools: [] },
  },
  planner: readFileSync(new URL("plan.yaml", import.meta.url), "utf8"),
});
