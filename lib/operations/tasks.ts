import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { CLUSTERS_AT_ONCE } from '../kube/pool.ts';
import { MINUTE, SECOND } from '../model/duration.ts';
import { type Head, holdsObjects, type Intent } from '../model/records.ts';
import { secondsUntilNextLook } from '../model/rollout.ts';
import type { CloudPhase, Operation } from '../model/status.ts';
import type { Ticket } from './begin.ts';
import { rebalanceNow } from './budget/rebalance.ts';
import { findOperation } from './history.ts';
import { LEASE_PATIENCE } from './lease.ts';
import { candidatesFor, placementsOf, requireProject } from './lookup.ts';
import { awaited, isUnderWay, mayBeOverdue, outcomeOf, pollSeconds } from './outcome.ts';
import { removeRetired } from './retire.ts';
import { advanced, clustersToWatch } from './rollout.ts';
import { batchesOf, shuffled, withChosen, withDepartures } from './roster.ts';
import type { Services } from './services.ts';
import { type Fleet, fleetOf, settle } from './settle.ts';
import { work } from './worker.ts';

// The tasks of the apply and terminate machines. Each does nothing once its operation is no longer the head's.

const BATCH = 25;

function running(head: Head | undefined, { operation }: Pick<Ticket, 'operation'>): head is Head & { intent: Intent } {
  return head?.intent?.id === operation && head.intent.status === 'Running';
}

/** Settles which clusters the operation joins and leaves, and returns them all in batches. */
export async function render({ store }: Services, ticket: Ticket): Promise<{ batches: string[][] }> {
  const head = await store.heads.update(ticket, async (current) => {
    if (!running(current, ticket) || !current.applied || current.intent.type !== 'apply' || current.intent.rendered)
      return current;
    const { applied, intent } = current;
    const [project, candidates] = await Promise.all([
      requireProject(store, current.project),
      candidatesFor(store, applied.selection),
    ]);
    const { head: chosen, unchosen } = withChosen(current, project.spec, candidates);
    const [placements, others] = await Promise.all([
      placementsOf(store, current, unchosen),
      store.clusters.getMany(unchosen),
    ]);
    const joined = withDepartures(
      chosen,
      others.filter((cluster) => cluster !== undefined),
    );
    const leaving = unchosen.filter((name) => {
      const placement = placements.get(name);
      if (!holdsObjects(placement) || joined.leaving.includes(name)) return true;
      return !applied.revision.protected && (intent.allowRemoval?.includes(name) || placement.removing);
    });
    return advanced(store, {
      ...joined,
      leaving,
      intent: { ...intent, rendered: true, allowRemoval: undefined, unselected: unchosen.length - leaving.length },
    });
  });
  return { batches: running(head, ticket) ? batchesOf(head.clusters, BATCH) : [] };
}

/**
 * Ends an apply on time while a slow cluster's worker is still busy. That worker goes on, and the phase follows when
 * it is done. Returns how to stop watching.
 */
function endOnTime(services: Services, { intent, project, name, rollout }: Head): () => void {
  if (intent?.type !== 'apply' || rollout) return () => undefined;
  const due = (fleet: Fleet) => {
    const { head } = fleet;
    const overdue = running(head, { operation: intent.id }) && awaited(fleet, head.intent, Date.now()).length === 0;
    return overdue ? outcomeOf(fleet, head.intent) : undefined;
  };
  // A look that fails is made again in a moment, and by the last task at the latest.
  const look = () =>
    mayBeOverdue(intent, Date.now()) && settle(services, { project, name }, due).catch(() => undefined);
  const timer = setInterval(look, 3 * SECOND);
  return () => clearInterval(timer);
}

/**
 * Works on the clusters at once, each recording its own result. While a slow one is still at its first attempt, the
 * others go on checking, so that it holds none of them up.
 */
async function workOnAll(services: Services, head: Head, clusters: readonly string[]): Promise<void> {
  const errand = { requested: true, patience: LEASE_PATIENCE };
  const allTried = new AbortController();
  let untried = clusters.length;
  const pause = () => sleep(SECOND, true, { signal: allTried.signal }).catch(() => false);
  const attend = async (name: string) => {
    const inTime = Date.now() < services.deadline - 2 * MINUTE;
    let result = await (inTime ? work(services, head, name, errand) : Promise.resolve(undefined)).finally(() => {
      if (--untried === 0) allTried.abort();
    });
    const repeats = clusters.length <= CLUSTERS_AT_ONCE && head.intent?.type !== 'stop';
    while (repeats && result?.is === 'recorded' && isUnderWay(result.placement) && (await pause())) {
      result = await work(services, head, name, errand);
    }
  };
  await pMap(clusters, attend, { concurrency: CLUSTERS_AT_ONCE, stopOnError: false }).finally(
    endOnTime(services, head),
  );
}

export async function workOnBatch(
  services: Services,
  { ticket, clusters }: { ticket: Ticket; clusters: string[] },
): Promise<void> {
  const head = await services.store.heads.get(ticket);
  if (running(head, ticket)) await workOnAll(services, head, clusters);
}

interface Waiting {
  waiting: boolean;
  seconds: number;
}

/** Takes a rollout as far as it goes without waiting. Undefined once it is through. */
async function roll(services: Services, ticket: Ticket, seen: Head): Promise<Waiting | undefined> {
  const { store } = services;
  for (let head: Head | undefined = seen; ; ) {
    if (!running(head, ticket) || head.rollout?.halted) return { waiting: false, seconds: 0 };
    const before = head.rollout;
    if (!before) return undefined;
    await workOnAll(services, head, await clustersToWatch(store, head, before));
    head = await store.heads.update(ticket, (current) =>
      running(current, ticket) ? advanced(store, current) : current,
    );
    const after = head?.rollout;
    const stands = after?.admitted.length === before.admitted.length || Date.now() > services.deadline - 3 * MINUTE;
    if (after && !after.halted && stands) return { waiting: true, seconds: secondsUntilNextLook(after, Date.now()) };
  }
}

/** Looks again at the clusters that are not yet healthy, or not yet gone, and says whether to go on waiting. */
export async function check(services: Services, ticket: Ticket): Promise<Waiting> {
  const { store } = services;
  const first = await store.heads.get(ticket);
  const staged =
    running(first, ticket) && first.intent.type === 'apply' && (first.rollout ?? first.ledger) !== undefined;
  if (staged) await rebalanceNow(services, first);
  const rolling = staged ? await roll(services, ticket, first) : undefined;
  if (rolling) return rolling;

  const look = async (known?: Head) => {
    const head = known ?? (await store.heads.get(ticket));
    return running(head, ticket)
      ? { head, clusters: awaited(await fleetOf(store, head), head.intent, Date.now()) }
      : undefined;
  };
  const before = await look(staged ? undefined : first);
  if (!before?.clusters.length) return { waiting: false, seconds: 0 };
  // Past the time that one task has, a different few are left over each round.
  await workOnAll(services, before.head, shuffled(before.clusters));
  return { waiting: Boolean((await look())?.clusters.length), seconds: pollSeconds(before.head.intent, Date.now()) };
}

export async function finish(
  services: Services,
  ticket: Ticket,
): Promise<Pick<Operation, 'id' | 'status'> & { phase: CloudPhase }> {
  const head = await settle(services, ticket, (fleet) =>
    running(fleet.head, ticket) ? outcomeOf(fleet, fleet.head.intent) : undefined,
  );
  const { id, status } =
    head?.intent?.id === ticket.operation
      ? head.intent
      : await findOperation(services.store, { ...ticket, logicalCloud: ticket.name, id: ticket.operation });
  if (head?.purging) await removeRetired(services);
  services.log.info('an operation ended its execution', { ...ticket, status });
  return { id, status, phase: head?.phase ?? 'Terminated' };
}
