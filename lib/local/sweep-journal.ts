import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { SECOND } from '../model/duration.ts';
import { type Fields, textAt } from '../model/json.ts';
import { writePrivate } from './data-folder.ts';
import { MACHINE_PREFIX, type StepFunctions } from './step-functions.ts';

const RECONCILE = `${MACHINE_PREFIX}reconcile`;
const SUFFIX = '.json';

/**
 * Keeps a file for each sweep that was asked for, until it ends. Executions die with the host, and while an apply or
 * a terminate is started again from its head, nothing else would finish a revocation or a change of labels.
 */
export class SweepJournal {
  /** The file of each execution that this host started. */
  private readonly files = new Map<string, string>();
  private readonly timer = setInterval(() => this.forgetEnded(), SECOND).unref();

  constructor(
    private readonly folder: string,
    private readonly machines: Pick<StepFunctions, 'start' | 'describe'>,
  ) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

  /** StartExecution. It goes first, because it checks the name. */
  start(request: Fields): Fields {
    const started = this.machines.start(request);
    const executionArn = textAt(started, 'executionArn');
    if (executionArn && request.stateMachineArn === RECONCILE) {
      const { name, input } = this.machines.describe({ executionArn });
      const file = join(this.folder, name + SUFFIX);
      writePrivate(file, input);
      this.files.set(executionArn, file);
    }
    return started;
  }

  /** Starts again what an earlier host left. A sweep that runs twice does no harm. */
  resume(): void {
    const own = new Set(this.files.values());
    for (const entry of readdirSync(this.folder)) {
      const file = join(this.folder, entry);
      if (!entry.endsWith(SUFFIX) || own.has(file)) continue;
      this.start({
        stateMachineArn: RECONCILE,
        name: entry.slice(0, -SUFFIX.length),
        input: readFileSync(file, 'utf8'),
      });
    }
  }

  /** Before the machines close: what they abort then has yet to be done. */
  close(): void {
    clearInterval(this.timer);
    this.forgetEnded();
  }

  private forgetEnded(): void {
    for (const [executionArn, file] of this.files) {
      if (this.isRunning(executionArn)) continue;
      rmSync(file, { force: true });
      this.files.delete(executionArn);
    }
  }

  private isRunning(executionArn: string): boolean {
    try {
      return this.machines.describe({ executionArn }).status === 'RUNNING';
    } catch {
      // Only an execution that has ended is ever forgotten.
      return false;
    }
  }
}
