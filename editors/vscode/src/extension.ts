// Wires the server to VS Code's commands, status bar and views.

import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

import { Jobs } from "./jobs";
import { ObjectView, SCHEME } from "./objects";
import { objectsRequest, statusRequest, type KubernetesObject, type Status } from "./protocol";
import { Server } from "./server";
import { StatusBar, pickFromStatus } from "./statusBar";

let started: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("kubetf", { log: true });
  const jobs = new Jobs(output);
  const server = new Server(context, output, jobs);
  const statusBar = new StatusBar();
  const objects = new ObjectView(server);
  started = server;

  const update = throttled(async () => {
    const status = (await server.running?.sendRequest(statusRequest, server.unitInView)) ?? null;
    statusBar.show(status);
    objects.show((await server.running?.sendRequest(objectsRequest, server.unitInView)) ?? null);
    await vscode.commands.executeCommand(
      "setContext",
      "kubetf.hasRoot",
      Boolean(status?.clusters.length),
    );
  });
  const commands: Record<string, (object?: KubernetesObject) => unknown> = {
    ...serverCommands(server, jobs),
    compare: (object) => objects.compare(object),
    output: () => output.show(),
    restart: () => server.restart(),
  };
  context.subscriptions.push(
    output,
    statusBar,
    vscode.window.registerTreeDataProvider("kubetf.objects", objects),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, objects),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`kubetf.editor.${name}`, run),
    ),
    server.onDidChange(update),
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
      const status = await client.sendRequest(statusRequest, server.unitInView);
      if (!status) {
        return vscode.window.showInformationMessage("Open a Terraform file first.");
      }
      return run(status);
    });
  }

  function send(command: string, argument: object = {}) {
    return vscode.commands.executeCommand(command, { ...server.unitInView, ...argument });
  }

  async function select(command: string, key: string, names: string[]) {
    const items = names.map((name) => ({ label: name, name }));
    items.push({ label: "$(discard) Forget my choice", name: "" });
    const choice = await vscode.window.showQuickPick(items, { title: `Select ${key}` });
    return choice && send(command, { [key]: choice.name });
  }

  return {
    plan: withClient(() => send("kubetf.plan")),
    apply: withClient(() => send("kubetf.apply", { plan: jobs.planToApply?.plan })),
    cancel: withClient(() => send("kubetf.cancel")),
    init: withClient(() => send("kubetf.init")),
    diff: withClient(() => send("kubetf.diff")),
    fetch: withClient(() => send("kubetf.fetch")),
    refresh: withClient(() => send("kubetf.refresh")),
    context: withStatus((status) => select("kubetf.selectContext", "context", status.contexts)),
    environment: withStatus((status) =>
      select("kubetf.selectEnvironment", "environment", status.environments),
    ),
    status: withStatus(pickFromStatus),
  };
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
