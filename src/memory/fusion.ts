/** The least cosine similarity of a match, unless `memory.threshold` gives another. */
export const DEFAULT_THRESHOLD = 0.3;

/** How far down each ranking is read, at least. */
export const FUSION_DEPTH = 100;

const DAMPING = 60;

/** Reciprocal rank fusion of rankings, each best first. What leads them all scores 1. Ties follow the first ranking. */
export function fuse<Id>(rankings: Id[][]): { id: Id; score: number }[] {
  const scores = new Map<Id, number>();
  for (const ranking of rankings) {
    for (const [place, id] of ranking.entries()) {
      scores.set(id, (scores.get(id) ?? 0) + DAMPING / (DAMPING + place) / rankings.length);
    }
  }
  return Array.from(scores, ([id, score]) => ({ id, score })).sort((a, b) => b.score - a.score);
}
