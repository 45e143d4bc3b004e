import { BaseSequencer, type TestSpecification } from "vitest/node";
import { kindOf } from "./kinds.js";

/** The kinds of file, from the longest. A worker is reused only within a project, so those of one stay together. */
const ORDER = ["package", "isolated", "slow", "fast"];

/** Starts the long files first, so that no core idles while the last of them ends. */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const sorted = await super.sort(files);
    const kinds = sorted.map(({ project, moduleId }) => (project.name === "package" ? "package" : kindOf(moduleId)));
    return ORDER.flatMap((kind) => sorted.filter((_file, at) => kinds[at] === kind));
  }
}
