// Wires the server to VS Code's commands, status bar and views.

import * as vscode from "vscode";
import { WorkDoneProgressCancelNotification, type LanguageClient } from "vscode-languageclient/node";

import { Comparisons, SCHEME, subjectOf } from "./comparisons";
import { Jobs } from "./jobs";
import { ObjectView } from "./objects";
import {
  didFocus,
  objectsRequest,
  statusRequest,
  type KubernetesObject,
  type Status,
} from "./protocol";
import { Server } from "./server";
import { StatusBar, pickFromStatus } from "./statusBar";
import { escapeIcons } from "./titles";

let started: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("kubetf", { log: true });
  const jobs = new Jobs(output);
  const server = new Server(context, output, jobs);
  const statusBar = new StatusBar();
  const objects = new ObjectView(server, context.workspaceState);
  const comparisons = new Comparisons(server);
  started = server;

  const update = throttled(async () => {
    const status = (await server.running?.sendRequest(statusRequest, {})) ?? null;
    statusBar.show(status);
    const listed = status && (await server.running?.sendRequest(objectsRequest, { uri: status.root }));
    objects.show(status, listed?.objects ?? [], listed?.deleted ?? []);
    await setContext("hasRoot", Boolean(status?.clusters.length));
    const plan = status?.plan?.document;
    await setContext("planDocuments", plan ? [vscode.Uri.parse(plan).fsPath] : []);
    await comparisons.update(server.units);
    await objects.expandOnce();
  });
  const commands: Record<string, (argument?: never) => unknown> = {
    ...serverCommands(server, jobs),
    compare: async (given?: KubernetesObject) => {
      const { unit } = objects;
      const object = given ?? (await objects.pick());
      return unit && object && comparisons.open(unit, object);
    },
    output: () => output.show(),
    restart: () => server.restart(),
  };
  context.subscriptions.push(
    output,
    statusBar,
    objects,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, comparisons),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`kubetf.editor.${name}`, run),
    ),
    server.onDidChange(update),
    server.onDidStart(() => reportFocus(server)),
    jobs.onDidEnd(update),
    vscode.window.onDidChangeActiveTextEditor(() => reportFocus(server)),
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.languages.onDidChangeDiagnostics(update),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.configure()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("kubetf.serverPath")) {
        void server.restart();
      } else if (change.affectsConfiguration("kubetf")) {
        void server.configure();
      }
    }),
  );
  await server.restart();
}

export async function deactivate(): Promise<void> {
  await started?.stop();
}

/** Tells the server what is in view, from which it takes the current unit. */
function reportFocus(server: Server): void {
  const inView = vscode.window.activeTextEditor?.document.uri;
  const uri = inView?.scheme === "file" ? inView.toString() : inView && subjectOf(inView)?.uri;
  if (uri) {
    void server.running?.sendNotification(didFocus, { uri });
  }
}

function setContext(key: string, value: unknown): Thenable<unknown> {
  return vscode.commands.executeCommand("setContext", `kubetf.${key}`, value);
}

/** Makes the palette's commands that need the server. */
function serverCommands(server: Server, jobs: Jobs): Record<string, () => Promise<unknown>> {
  function withClient(run: (client: LanguageClient) => Thenable<unknown>) {
    return async () => {
      if (!server.running) {
        return vscode.window.showErrorMessage(
          'kubetf is not running: try "kubetf: Restart the Server".',
        );
      }
      return run(server.running);
    };
  }

  function withStatus(run: (status: Status) => Thenable<unknown>) {
    return withClient(async (client) => {
      const status = await client.sendRequest(statusRequest, {});
      if (!status) {
        return vscode.window.showInformationMessage("Open a Terraform file first.");
      }
      return run(status);
    });
  }

  /** In a shared file, the user first has to say which unit they mean. */
  function withChosenUnit(run: (status: Status) => Thenable<unknown>) {
    return withStatus(async (status) => {
      if (status.chosen) {
        return run(status);
      }
      return (await send("kubetf.selectUnit", { wait: true })) && withStatus(run)();
    });
  }

  return {
    plan: withClient(() => send("kubetf.plan")),
    apply: withStatus((status) => jobs.apply(status)),
    // The button of a running job gives that job's token.
    cancel: (token?: string) =>
      withClient((client) =>
        token
          ? client.sendNotification(WorkDoneProgressCancelNotification.type, { token })
          : send("kubetf.cancel"),
      )(),
    init: withClient(() => send("kubetf.init")),
    diff: withClient(() => send("kubetf.diff")),
    fetch: withClient(() => send("kubetf.fetch")),
    refresh: withClient(() => send("kubetf.refresh")),
    unit: withClient(() => send("kubetf.selectUnit")),
    context: withChosenUnit((status) => {
      const current = status.clusters.map((cluster) => cluster.name);
      return select(status, "kubetf.selectContext", "context", status.contexts, current);
    }),
    environment: withChosenUnit((status) => {
      const { environments, environment } = status;
      return select(status, "kubetf.selectEnvironment", "environment", environments, [environment]);
    }),
    status: withStatus(pickFromStatus),
  };
}

function send(command: string, argument: object = {}): Thenable<unknown> {
  return vscode.commands.executeCommand(command, argument);
}

async function select(
  unit: Status,
  command: string,
  key: string,
  names: string[],
  current: (string | null)[],
): Promise<unknown> {
  const items = names.map((name) => ({
    label: escapeIcons(name),
    description: current.includes(name) ? "current" : "",
    name,
  }));
  items.push({ label: "$(discard) Forget my choice", description: "", name: "" });
  const title = `Select the ${key} of ${unit.name}`;
  const choice = await vscode.window.showQuickPick(items, { title });
  return choice && send(command, { uri: unit.root, [key]: choice.name });
}

/**
 * Runs `work` once for a burst of calls. Its errors are dropped: it fails only while the server is
 * stopping, and runs again after that.
 */
function throttled(work: () => Promise<void>): () => void {
  let timer: NodeJS.Timeout | undefined;
  return () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      work().catch(() => undefined);
    }, 250);
  };
}
