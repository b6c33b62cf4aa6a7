// The server's own messages, as docs/lsp.md describes them.

import { NotificationType, RequestType, type Location } from "vscode-languageclient/node";

export interface Cluster {
  provider: string;
  name: string | null;
  server: string | null;
  connection: "connected" | "connecting" | "unreachable" | "unbound" | "offline";
  problem: string | null;
}

export interface Summary {
  root: string;
  trusted: boolean;
  workspace: string | null;
  environment: string | null;
  clusters: Cluster[];
  counts: { errors: number; warnings: number; infos: number; checked: number; skipped: number };
}

export interface Status extends Summary {
  contexts: string[];
  environments: string[];
  details: [string, string][];
}

export interface KubernetesObject {
  address: string;
  label: string;
  state: "in-sync" | "differs" | "live" | "new" | "missing" | "unknown";
  severity: "error" | "warning" | "info" | null;
  codes: string[];
  location: Location | null;
}

export interface Objects {
  root: string;
  objects: KubernetesObject[];
}

export interface Plan {
  plan: string;
  document: string;
}

export interface Confirmation {
  question: string;
  details: string[];
  action: string;
  document: string | null;
}

export interface Place {
  uri?: string;
}

export const statusChanged = new NotificationType<{ roots: Summary[] }>("kubetf/statusChanged");
export const confirmRequest = new RequestType<Confirmation, boolean, void>("kubetf/confirm");
export const statusRequest = new RequestType<Place, Status | null, void>("kubetf/status");
export const objectsRequest = new RequestType<Place, Objects | null, void>("kubetf/objects");
export const objectYamlRequest = new RequestType<Place & { address: string }, { live: string; desired: string }, void>(
  "kubetf/objectYaml",
);
