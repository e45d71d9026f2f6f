import type { ClientOptions } from '../kube/client.ts';
import { Kube } from '../kube/client.ts';
import type { Pool } from '../kube/pool.ts';
import type { DomainEvent } from '../model/events.ts';
import type { ClusterRecord } from '../model/records.ts';
import type { MachineName } from '../model/system.ts';
import type { Store } from '../store/store.ts';

export interface Machines {
  /** Starting the same name twice starts one execution. */
  start(machine: MachineName, name: string, input: object): Promise<void>;
  isRunning(machine: MachineName, name: string): Promise<boolean>;
}

export interface Log {
  info(message: string, details: Record<string, unknown>): void;
  error(message: string, details: Record<string, unknown>): void;
}

export interface Services {
  store: Store;
  pool: Pool;
  machines: Machines;
  /** Returns the events that were accepted. */
  publish(events: readonly DomainEvent[]): Promise<DomainEvent[]>;
  log: Log;
  /** When this invocation is cut off, in milliseconds since the epoch. */
  deadline: number;
}

export async function connect(
  { store, pool }: Services,
  cluster: ClusterRecord,
  options?: ClientOptions,
): Promise<Kube> {
  return new Kube(pool.transportTo(await store.connectionOf(cluster)), options);
}
