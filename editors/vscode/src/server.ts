// Starts and restarts the language server, and passes it the settings and the workspace's trust.

import * as vscode from "vscode";
import {
  CloseAction,
  DidChangeConfigurationNotification,
  ErrorAction,
  LanguageClient,
  RevealOutputChannelOn,
  ShowMessageRequest,
  State,
  type CloseHandlerResult,
  type LanguageClientOptions,
  type StaticFeature,
} from "vscode-languageclient/node";

import { findBinary } from "./binary";
import type { Jobs } from "./jobs";
import { choose, confirm, showWithButton } from "./messages";
import { JobProgress } from "./progress";
import { confirmRequest, messageWithButton, statusChanged, type StatusSummary } from "./protocol";

const SETTINGS = [
  "context",
  "kubeconfig",
  "offline",
  "dryRun",
  "environment",
  "varFiles",
  "kubernetesVersion",
  "terraform",
  "terragrunt",
  "helm",
];
const TERRAFORM_FILES = "**/*.{tf,tofu,tfvars,hcl,tf.json,tofu.json,tfvars.json}";
const DATA_FILES = "**/{*.yaml,*.yml,*.tftpl,*.tpl,kubetf.toml}";

/** The server is not restarted once it has crashed this often within `CRASH_WINDOW_MS`. */
const MAX_CRASHES = 3;
const CRASH_WINDOW_MS = 180_000;

/** Tells the server to send `kubetf/confirm` and `kubetf/message` in place of plain text. */
const offersDialogs: StaticFeature = {
  fillClientCapabilities(capabilities) {
    const offered = { kubetfConfirm: true, kubetfButtons: true };
    capabilities.experimental = { ...capabilities.experimental, ...offered };
  },
  initialize() {},
  getState: () => ({ kind: "static" }),
  clear() {},
};

export class Server {
  /** What the server last said of the loaded units. */
  units: StatusSummary[] = [];
  private client?: LanguageClient;
  private readonly progress = new JobProgress();
  private lastRestart = Promise.resolve();
  private crashes: number[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  /** Fires when a root's status may have changed. */
  readonly onDidChange = this.changed.event;
  private readonly started = new vscode.EventEmitter<void>();
  readonly onDidStart = this.started.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly output: vscode.LogOutputChannel,
    private readonly jobs: Jobs,
  ) {}

  get running(): LanguageClient | undefined {
    return this.client?.isRunning() ? this.client : undefined;
  }

  /** A restart waits for the one before it, which would otherwise leave its server running. */
  restart(): Promise<void> {
    this.lastRestart = this.lastRestart.then(
      () => this.restartNow(),
      () => this.restartNow(),
    );
    return this.lastRestart;
  }

  private async restartNow(): Promise<void> {
    await this.stop();
    try {
      const command = await findBinary(this.context);
      const client = new LanguageClient("kubetf", { command, args: ["lsp"] }, this.options());
      client.onNotification(statusChanged, ({ roots }) => {
        this.units = roots;
        this.changed.fire();
      });
      client.onNotification(messageWithButton, showWithButton);
      client.onRequest(ShowMessageRequest.type, choose);
      client.onRequest(confirmRequest, confirm);
      client.registerFeature(offersDialogs);
      client.onDidChangeState(({ newState }) => {
        this.progress.dispose();
        this.changed.fire();
        if (newState === State.Running) {
          this.started.fire();
        }
      });
      this.client = client;
      await client.start();
    } catch (error) {
      void this.showError(
        `kubetf did not start: ${error instanceof Error ? error.message : error}`,
      );
    }
  }

  async stop(): Promise<void> {
    const client = this.running;
    this.client = undefined;
    await client?.stop();
  }

  /** The server answers by asking for the settings again. */
  async configure(): Promise<void> {
    await this.running?.sendNotification(DidChangeConfigurationNotification.type, {
      settings: null,
    });
  }

  private options(): LanguageClientOptions {
    return {
      // Files are matched by path, since `.tf` is plain text without a Terraform extension.
      documentSelector: [TERRAFORM_FILES, DATA_FILES].map((pattern) => ({
        scheme: "file",
        pattern,
      })),
      initializationOptions: settings,
      outputChannel: this.output,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      middleware: {
        workspace: { configuration: ({ items }) => items.map(settings) },
        executeCommand: (command, args) => this.client && this.jobs.run(this.client, command, args),
        handleWorkDoneProgress: (token, progress) => this.progress.update(token, progress),
      },
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue }),
        closed: () => this.crashed(),
      },
    };
  }

  private crashed(): CloseHandlerResult {
    this.crashes = [
      ...this.crashes.filter((time) => Date.now() - time < CRASH_WINDOW_MS),
      Date.now(),
    ];
    const givesUp = this.crashes.length >= MAX_CRASHES;
    const next = givesUp
      ? "again, and is not restarted. Please report it with its output"
      : "and was restarted";
    void this.showError(`kubetf stopped unexpectedly ${next}. A running apply goes on.`);
    return { action: givesUp ? CloseAction.DoNotRestart : CloseAction.Restart, handled: true };
  }

  private async showError(message: string): Promise<void> {
    const actions = {
      "Show Output": () => this.output.show(),
      Settings: () =>
        vscode.commands.executeCommand("workbench.action.openSettings", "kubetf.serverPath"),
      Restart: () => this.restart(),
    };
    const choice = await vscode.window.showErrorMessage(
      message,
      ...(Object.keys(actions) as (keyof typeof actions)[]),
    );
    if (choice) {
      await actions[choice]();
    }
  }
}

/** Trust comes from VS Code itself, so that no settings file can grant it. */
function settings(): Record<string, unknown> {
  const section = vscode.workspace.getConfiguration("kubetf");
  // An empty value is sent too, since it must override the one that the server started with.
  const entries = SETTINGS.map((name) => [name, section.get(name)]);
  const trusted = vscode.workspace.isTrusted;
  return { ...Object.fromEntries(entries), trusted, restricted: !trusted };
}
