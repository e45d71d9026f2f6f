import { messageOf, Refusal } from '../model/errors.ts';
import { type CloudId, cloudName } from '../model/names.ts';
import { type Head, type Intent, isTermination } from '../model/records.ts';
import type { Operation } from '../model/status.ts';
import type { MachineName } from '../model/system.ts';
import { issuedMember } from './credentials.ts';
import { newOperation, newOperationId, shown } from './history.ts';
import { accept, type Request } from './intent.ts';
import { noSuchCloud, requireCluster, requireHead } from './lookup.ts';
import type { Write } from './precondition.ts';
import type { Services } from './services.ts';

/** What a sweep covers. With nothing set, the fleet. */
export interface SweepScope {
  project?: string;
  logicalCloud?: string;
  cluster?: string;
}

/** An execution's name stays taken, so each restart of an operation needs one of its own. */
export function executionOf(intent: Intent): { machine: MachineName; name: string } {
  const name = intent.restarts ? `${intent.id}_${intent.restarts}` : (intent.execution ?? intent.id);
  return { machine: isTermination(intent) ? 'terminate' : 'apply', name };
}

export async function startExecution(
  { machines }: Services,
  { project, name: logicalCloud, intent }: Head,
): Promise<void> {
  if (!intent) return;
  const { machine, name } = executionOf(intent);
  await machines.start(machine, name, { project, logicalCloud });
}

/** The request is on record by now, and the sweep carries out what is on record. So a failure to start is no failure of the request. */
export async function startOrLeaveToSweep({ log }: Services, start: Promise<void>): Promise<void> {
  await start.catch((error: unknown) =>
    log.error('an execution could not be started, and is left to the sweep', { cause: messageOf(error) }),
  );
}

export async function submit(services: Services, id: CloudId, request: Request, write: Write): Promise<Operation> {
  const operation = newOperation(request.type, write.actor, { project: id.project, logicalCloud: id.name });
  const head = await accept(services, id, request, operation, write);
  services.log.info('accepted a request', { ...id, operation: operation.id, type: request.type, actor: write.actor });
  if (head.intent?.id !== operation.id) return operation;
  await startOrLeaveToSweep(services, startExecution(services, head));
  return shown(head.intent);
}

/** For a change to a cluster or a project, whose effects should not wait for the schedule. */
export function sweepSoon(services: Services, scope: SweepScope): Promise<void> {
  return startOrLeaveToSweep(services, services.machines.start('reconcile', `change-${newOperationId()}`, scope));
}

export async function startSweep(
  { store, machines }: Services,
  operation: Operation,
  cluster?: string,
): Promise<Operation> {
  await store.operations.put(operation, operation);
  await machines.start('reconcile', operation.id, {
    project: operation.project,
    logicalCloud: operation.logicalCloud,
    cluster,
  });
  return operation;
}

export async function requestSweep(
  services: Services,
  id: CloudId | undefined,
  { actor }: Write,
  cluster?: string,
): Promise<Operation> {
  if (id) await requireHead(services.store, id);
  if (cluster) await requireCluster(services.store, cluster);
  return startSweep(
    services,
    newOperation('reconcile', actor, { project: id?.project, logicalCloud: id?.name }),
    cluster,
  );
}

/** Renames the member's ServiceAccount. A sweep of the logical cloud then deletes the old one, and its tokens die with it. */
export async function revoke(services: Services, id: CloudId, member: string, { actor }: Write): Promise<Operation> {
  const { store } = services;
  await store.heads.update(id, async (head) => {
    if (!head) throw noSuchCloud(id);
    if (!head.applied)
      throw new Refusal('conflict', `${cloudName(id)} is not applied, so it has no credentials to revoke`);
    await issuedMember(store, head, member);
    const identities = head.applied.identities.map((each) =>
      each.member === member ? { member, counter: each.counter + 1 } : each,
    );
    return { ...head, applied: { ...head.applied, identities } };
  });
  return startSweep(services, newOperation('revoke', actor, { project: id.project, logicalCloud: id.name, member }));
}
