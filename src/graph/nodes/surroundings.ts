import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { shorten } from "../../agent/shorten.js";
import { asText } from "../../json.js";
import type { Workspace } from "../../tools/workspace.js";
import type { Work } from "../work.js";

const NAMES_SHOWN = 60;
/** A folder with more in it than this is only named. */
const SMALL_FOLDER = 8;

/** The top of the workspace costs a few tokens, and usually saves the turn that would list it. */
export async function surroundings({ session, runtime, workspace }: Work, room: number): Promise<string> {
  const known = await session.fact("surroundings", async () => {
    const today = `Today is ${new Date().toLocaleDateString("en-CA")}.`;
    if (!runtime.explore.some(({ name }) => name === "list_files")) return today;
    const top = await namesIn(workspace, "");
    const names: string[] = [];
    let spare = NAMES_SHOWN - top.length;
    for (const name of top.slice(0, NAMES_SHOWN)) {
      const inside = name.endsWith("/") && spare > 0 ? await namesIn(workspace, name).catch(() => []) : [];
      const shown = inside.length > 0 && inside.length <= Math.min(SMALL_FOLDER, spare + 1) ? inside : [name];
      names.push(...shown);
      spare -= shown.length - 1;
    }
    return `${today} At the top of the workspace: ${JSON.stringify(names)}${top.length > NAMES_SHOWN ? " and more" : ""}`;
  });
  return shorten(asText(known), room);
}

/** It stops one past the most that are shown. A folder's name ends in a slash. */
async function namesIn(workspace: Workspace, folder: string): Promise<string[]> {
  const names: string[] = [];
  for (const entry of await readdir(join(workspace.root, folder), { withFileTypes: true })) {
    const path = folder + entry.name;
    if (!entry.name.startsWith(".") && workspace.admits(path)) names.push(entry.isDirectory() ? `${path}/` : path);
    if (names.length > NAMES_SHOWN) break;
  }
  return names;
}
