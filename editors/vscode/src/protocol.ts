// The server's own messages, as docs/lsp.md describes them.

import {
  NotificationType,
  RequestType,
  type Location,
  type MessageType,
} from "vscode-languageclient/node";

export interface ClusterStatus {
  provider: string;
  name: string | null;
  server: string | null;
  connection: "connected" | "connecting" | "unreachable" | "unbound" | "offline";
  problem: string | null;
}

export interface StatusSummary {
  root: string;
  name: string;
  trusted: boolean;
  workspace: string | null;
  environment: string | null;
  clusters: ClusterStatus[];
  counts: { errors: number; warnings: number; infos: number; checked: number; skipped: number };
}

export interface Status extends StatusSummary {
  contexts: string[];
  environments: string[];
  details: [string, string][];
  /** The names of the units that share the file in view. */
  units: string[];
  /** False while the user has chosen none of those. */
  chosen: boolean;
  plan: Plan | null;
}

export interface ListedObject {
  address: string;
  /** Tells apart the objects of one resource instance. */
  index: number;
  label: string;
  severity: "error" | "warning" | "info" | null;
  codes: string[];
  location: Location | null;
}

export interface KubernetesObject extends ListedObject {
  /** Whether the object comes from the chart of the Helm release with the same address. */
  inRelease: boolean;
  state: "in-sync" | "differs" | "live" | "new" | "missing" | "unknown";
}

export interface Objects {
  root: string;
  objects: KubernetesObject[];
  /** The objects that apply deletes. */
  deleted: ListedObject[];
}

export interface Message {
  type: MessageType;
  message: string;
  button:
    | { title: string; command: string; argument: object }
    | { title: string; document: string };
}

export interface Plan {
  plan: string;
  document: string | null;
}

export interface Confirmation {
  question: string;
  details: string[];
  action: string;
  document: string | null;
}

/** Names a unit by its folder or one of its files. With no URI, it is the current unit. */
export interface UnitParams {
  uri?: string;
}

export const statusChanged = new NotificationType<{ roots: StatusSummary[] }>(
  "kubetf/statusChanged",
);
export const messageWithButton = new NotificationType<Message>("kubetf/message");
export const didFocus = new NotificationType<{ uri: string }>("kubetf/didFocus");
export const confirmRequest = new RequestType<Confirmation, boolean, void>("kubetf/confirm");
export const statusRequest = new RequestType<UnitParams, Status | null, void>("kubetf/status");
export const objectsRequest = new RequestType<UnitParams, Objects | null, void>("kubetf/objects");
export const objectYamlRequest = new RequestType<
  UnitParams & { address: string; index: number },
  { live: string; desired: string },
  void
>("kubetf/objectYaml");
