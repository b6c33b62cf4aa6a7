// How a unit is named on screen.

import type { StatusSummary } from "./protocol";

/** Gives the name with the environment, as in `shop (prod)`. */
export function unitTitle({ name, environment }: StatusSummary): string {
  return environment ? `${name} (${environment})` : name;
}

/** Adds the clusters, as in `shop (prod) on prod-eu`. */
export function unitOnClusters(status: StatusSummary): string {
  const clusters = new Set(status.clusters.flatMap((cluster) => cluster.name ?? []));
  return clusters.size ? `${unitTitle(status)} on ${[...clusters].join(", ")}` : unitTitle(status);
}

/** Keeps a name from being read as an icon. */
export function escapeIcons(text: string): string {
  return text.replaceAll("$(", "\\$(");
}
