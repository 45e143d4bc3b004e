import { existsSync, statSync } from "node:fs";
import { CountersignError } from "../errors.js";
import { createModels } from "../models/index.js";
import type { Models } from "../models/model.js";
import type { Catalog } from "../plan/catalog.js";
import { openStorage } from "../storage/open.js";
import type { Storage } from "../storage/storage.js";
import { didYouMean } from "../suggest.js";
import { LOCAL_READS } from "../tools/builtin/index.js";
import { loadTools } from "../tools/registry.js";
import type { Tool } from "../tools/tool.js";
import { openWorkspace, type Workspace } from "../tools/workspace.js";
import { type Options, optionsSchema, parseSettings, type Role } from "./options.js";

/** The options, checked and opened: what every run of one orchestrator or graph shares. */
export interface Runtime extends Catalog {
  options: Options;
  tools: ReadonlyMap<string, Tool>;
  roles: Readonly<Record<string, Role>>;
  explore: Tool[];
  models: Models | undefined;
  storage: Storage;
  /** Set for a replay, which must leave no mark outside its own storage. */
  replaying?: true;
  workspaceOf(userId: string): Workspace;
  close(): Promise<void>;
}

/** What the command line and the server know, beside the options. */
export interface Host {
  /** Kept from the tools, whatever its name. */
  configFile?: string;
}

export async function openRuntime(given: unknown, host: Host = {}): Promise<Runtime> {
  const options = parseSettings(optionsSchema, given, "config");
  const { workspace: folder = ".", roles = {} } = options;
  if (!existsSync(folder) || !statSync(folder).isDirectory()) {
    throw new CountersignError(
      "invalid_config",
      `The workspace "${folder}" is not a folder. Create it, or name another.`,
    );
  }
  const models = createModels(options);
  const tools = await loadTools(options);
  const named = (name: string, where: string): Tool => {
    const tool = tools.get(name);
    if (tool) return tool;
    throw new CountersignError(
      "invalid_config",
      `${where} names the unknown tool "${name}".${didYouMean(name, [...tools.keys()])}`,
    );
  };
  for (const [role, { tools: ceiling = [] }] of Object.entries(roles))
    for (const name of ceiling) named(name, `The role "${role}"`);
  const localReads = LOCAL_READS.filter(
    (name) => tools.get(name)?.confirms === "never" && options.builtins?.[name] !== false,
  );
  const explore = (options.explore ?? localReads).map((name) => named(name, `"explore"`));
  const unfit = explore.find(
    ({ name, effect, confirms }) => effect !== "none" || confirms !== "never" || name === "ask_user",
  );
  if (unfit) {
    const message = `"explore" runs before any approval, so it takes only reads that need no person. "${unfit.name}" is not one.`;
    throw new CountersignError("invalid_config", message);
  }

  const storage = await openStorage(options.storage ?? (process.env.COUNTERSIGN_STORAGE || ".countersign"));
  const workspace = openWorkspace(
    folder,
    [storage.folder, host.configFile].filter((path) => path !== undefined),
  );
  return {
    options,
    tools,
    roles,
    explore,
    models,
    storage,
    workspaceOf: () => workspace,
    close: () => storage.close(),
  };
}
