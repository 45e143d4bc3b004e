import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

const PROTECTED_NAME = /^(\.env.*|\.git|node_modules|\.countersign|countersign\.config\.[cm]?[jt]s)$/i;
const MAX_LINKS = 40;

/** The folder that built-in tools work in. */
export interface Workspace {
  /** Absolute, with links resolved. */
  root: string;
  /** Where a path really leads, from the root, with `/` between names. It starts with `..` when that is outside. */
  locate(path: string): string;
  /** The absolute path, links resolved, of a file that may not exist yet. Throws when it is outside or protected. */
  resolve(path: string): string;
  /** Whether `resolve` would accept the path. */
  admits(path: string): boolean;
}

/** `reserved` are further paths that tools must not touch: the storage and the config file. */
export function openWorkspace(folder: string, reserved: readonly string[] = []): Workspace {
  const root = followLinks(resolve(folder));
  const shut = reserved.map((path) => followLinks(resolve(path)));
  const real = (path: string): string => followLinks(resolve(root, path));

  function objection(path: string): string | undefined {
    if (path.includes("\0")) return "A path cannot hold a NUL character.";
    const target = real(path);
    if (!contains(root, target)) return `"${path}" is outside the workspace. Use a path inside it.`;
    const names = relative(root, target).split(sep);
    if (names.some((name) => PROTECTED_NAME.test(name)) || shut.some((one) => isShut(one, target))) {
      return `"${path}" is protected: tools never touch .env files, .git, node_modules, the config or the storage.`;
    }
    return undefined;
  }

  /** A storage folder that holds the workspace shuts only its own files, which are all named `countersign.*`. */
  function isShut(reservedPath: string, target: string): boolean {
    if (reservedPath === root) return dirname(target) === root && /^countersign\./i.test(basename(target));
    return !contains(reservedPath, root) && contains(reservedPath.toLowerCase(), target.toLowerCase());
  }

  return {
    root,
    locate: (path) => relative(root, real(path)).split(sep).join("/") || ".",
    admits: (path) => objection(path) === undefined,
    resolve(path) {
      const problem = objection(path);
      if (problem) throw new Error(problem);
      return real(path);
    },
  };
}

function contains(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** `realpath` for a path whose end may not exist. A dangling link leads to where a write through it would land. */
function followLinks(path: string, links = 0): string {
  const missing: string[] = [];
  for (let known = path; known !== dirname(known); known = dirname(known)) {
    try {
      return join(realpathSync.native(known), ...missing);
    } catch {
      if (isLink(known)) {
        if (links >= MAX_LINKS) throw new Error(`"${basename(known)}" is a loop of links.`);
        const target = resolve(followLinks(dirname(known), links + 1), readlinkSync(known));
        return followLinks(join(target, ...missing), links + 1);
      }
      missing.unshift(basename(known));
    }
  }
  return path;
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}
