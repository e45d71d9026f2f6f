import { EVENT_SOURCE, RECONCILE_REQUESTED } from './events.ts';

// The one description of the system. The CDK construct and the local host are both built from it.

export const MACHINES = ['apply', 'terminate', 'reconcile'] as const;
export type MachineName = (typeof MACHINES)[number];

export interface FunctionSpec {
  seconds: number;
  memoryMb: number;
  /** What it may do with the key that wraps data keys. */
  key?: 'decrypt' | 'encrypt and decrypt';
  starts?: readonly MachineName[];
}

/** Named as their files in functions/, and as `${name}` in the state machines. */
export const FUNCTIONS = {
  api: { seconds: 29, memoryMb: 1024, key: 'encrypt and decrypt', starts: MACHINES },
  begin: { seconds: 60, memoryMb: 512, key: 'decrypt' },
  render: { seconds: 60, memoryMb: 512 },
  work: { seconds: 600, memoryMb: 1024, key: 'decrypt' },
  check: { seconds: 600, memoryMb: 1024, key: 'decrypt' },
  finish: { seconds: 120, memoryMb: 512 },
  'begin-sweep': { seconds: 300, memoryMb: 512, starts: ['apply', 'terminate'] },
  sweep: { seconds: 300, memoryMb: 1024, key: 'decrypt' },
  'finish-sweep': { seconds: 300, memoryMb: 512 },
} as const satisfies Record<string, FunctionSpec>;
export type FunctionName = keyof typeof FUNCTIONS;

export const FUNCTION_NAMES = Object.keys(FUNCTIONS) as FunctionName[];

export const SWEEP_EVERY_MINUTES = 5;

/** Events that start a machine with their `detail` as its input. */
export const RULES = [{ source: EVENT_SOURCE, detailType: RECONCILE_REQUESTED, machine: 'reconcile' }] as const;

export const TABLE = { partitionKey: 'pk', sortKey: 'sk', timeToLive: 'expires' } as const;

export interface Resources {
  table: string;
  key: string;
  bus: string;
  /** A machine's ARN is this and its name. Functions and machines refer to each other, so it is known beforehand. */
  machinePrefix: string;
}

export const VARIABLES: Record<keyof Resources, string> = {
  table: 'LOGICLOUD_TABLE',
  key: 'LOGICLOUD_KEY',
  bus: 'LOGICLOUD_BUS',
  machinePrefix: 'LOGICLOUD_MACHINE_PREFIX',
};

export function environmentOf(resources: Resources): Record<string, string> {
  return Object.fromEntries(
    Object.entries(VARIABLES).map(([key, variable]) => [variable, resources[key as keyof Resources]]),
  );
}
