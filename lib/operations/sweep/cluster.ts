import pMap from 'p-map';
import { Census } from '../../kube/census.ts';
import { Rejected, Unreachable } from '../../kube/errors.ts';
import { MINUTE } from '../../model/duration.ts';
import { cloudName } from '../../model/names.ts';
import { ownerOf, titleOf } from '../../model/object.ts';
import { type ClusterRecord, type Head, isLive, type Placement, type ProjectRecord } from '../../model/records.ts';
import type { Finding, Operation } from '../../model/status.ts';
import { SHELVES } from '../../store/store.ts';
import { inputsHash } from '../assign.ts';
import { addFindings, ended, newOperation } from '../history.ts';
import { LEASE_PATIENCE } from '../lease.ts';
import { flush } from '../outbox.ts';
import { connect, type Services } from '../services.ts';
import { settle } from '../settle.ts';
import { work } from '../worker.ts';
import { markUnreachable, recordLost, recordReachable, recordUsage } from './cluster-state.ts';
import { findingsOf, isQuiet, revocationFindings, unaccounted } from './judge.ts';
import { tendOrphan, tendTombstone } from './leftovers.ts';
import { cloudsIn, isAttended, operationOf, type SweepTicket } from './scope.ts';

/** Logical clouds at once on one cluster. */
const concurrency = 6;

interface Sweep {
  services: Services;
  ticket: SweepTicket;
  /** The request that somebody is waiting on, if any. */
  asked: Operation | undefined;
  heads: Head[];
  projects: Map<string, ProjectRecord>;
  /** Heads whose summary may no longer match their placements. */
  unsettled: Set<Head>;
}

interface Tenant {
  head: Head;
  placement: Placement | undefined;
  inputs: string;
}

async function placementsOn({ services: { store }, ticket, heads }: Sweep, cluster: string): Promise<Placement[]> {
  if (!ticket.project) return store.placements.all(SHELVES.placements(cluster));
  return (await store.placements.getMany(heads.map(({ project, name }) => ({ project, name, cluster })))).filter(
    (found) => found !== undefined,
  );
}

async function tend(
  sweep: Sweep,
  cluster: string,
  { head, placement, inputs }: Tenant,
  census: Census,
): Promise<Finding[]> {
  const { services, asked } = sweep;
  const found = isLive(placement) ? unaccounted(census, head.id, placement).revenants : [];
  const due = found.length > 0 || !isQuiet(head, cluster, placement, inputs, census);
  const inTime = Date.now() < services.deadline - MINUTE;
  const result =
    due && inTime
      ? await work(services, head, cluster, { requested: false, patience: asked ? LEASE_PATIENCE : 0, found })
      : undefined;
  const after = result?.is === 'recorded' ? result.placement : result?.is === 'gone' ? undefined : placement;
  if (result || (head.phase === 'Ready' && after?.phase !== 'Ready')) sweep.unsettled.add(head);
  if (asked?.type === 'revoke') return revocationFindings(head, cluster, after, inputs);

  const findings = findingsOf(head, cluster, placement, result);
  const deeds = findings.filter(({ type }) => type === 'Repaired' || type === 'Updated' || type === 'Removed');
  if (deeds.length > 0 && asked?.logicalCloud === undefined) {
    const about = { project: head.project, logicalCloud: head.name, findings: deeds };
    const message = deeds.map((deed) => `${deed.type} on ${cluster}: ${deed.message}`).join('; ');
    const operation = ended(newOperation('reconcile', asked?.actor ?? 'sweep', about), 'Succeeded', { message });
    await services.store.operations.put(operation, operation);
  }
  if (due && !inTime)
    findings.push({
      type: 'Failed',
      cluster,
      logicalCloud: cloudName(head),
      message: 'there was no time left for it; the next sweep goes on',
    });
  return findings;
}

/** What carries our label and has neither record nor tombstone. It is reported, and never deleted. */
async function straysOn(
  { services: { store } }: Sweep,
  cluster: string,
  census: Census,
  placements: ReadonlyMap<string, Placement>,
): Promise<string[]> {
  const ofOwner = async (id: string) => {
    const [first] = unaccounted(census, id, placements.get(id)).strays;
    const owner = first && ownerOf(first.live);
    if (!owner) return [];
    // An apply may have run since the placements were read.
    const latest = await store.placements.get({ ...owner, cluster });
    return unaccounted(census, id, latest?.id === id ? latest : undefined).strays.map(
      ({ ref }) => `${titleOf(ref)} of ${cloudName(owner)}`,
    );
  };
  return (await pMap(census.owners, ofOwner, { concurrency })).flat();
}

async function sweepLost(
  sweep: Sweep,
  cluster: ClusterRecord,
  tenants: readonly Tenant[],
  message: string,
): Promise<Finding[]> {
  await recordLost(sweep.services, cluster, message);
  const mark = async ({ head, placement, inputs }: Tenant) => {
    const marked = isLive(placement) ? await markUnreachable(sweep.services, placement, message) : undefined;
    if (marked !== placement || head.phase === 'Ready') sweep.unsettled.add(head);
    return revocationFindings(head, cluster.name, marked, inputs);
  };
  const unrevoked = (await pMap(tenants, mark, { concurrency })).flat();
  return sweep.asked?.type === 'revoke' ? unrevoked : [{ type: 'Unreachable', cluster: cluster.name, message }];
}

async function sweepCluster(sweep: Sweep, cluster: ClusterRecord): Promise<Finding[]> {
  const { services, ticket, asked, heads, projects } = sweep;
  const { name } = cluster;
  const placements = await pMap(
    await placementsOn(sweep, name),
    (each) => flush(services, services.store.placements, each, each),
    { concurrency },
  );
  const byOwner = new Map(placements.map((placement) => [placement.id, placement]));
  const listed = new Map(heads.filter(({ clusters }) => clusters.includes(name)).map((head) => [head.id, head]));
  const tenants = [...listed.values()]
    .filter((head) => asked?.logicalCloud !== undefined || !isAttended(head))
    .map((head) => ({
      head,
      placement: byOwner.get(head.id),
      inputs: inputsHash(head, projects.get(head.project)?.spec ?? {}, cluster),
    }));

  const takenAt = new Date().toISOString();
  let census: Census;
  try {
    const inUse = placements.flatMap(({ inventory, formerKinds = [], removedAt }) =>
      removedAt ? formerKinds : inventory,
    );
    census = await Census.take(
      await connect(services, cluster),
      cluster.uid,
      inUse,
      ticket.logicalCloud && heads[0]?.id,
    );
  } catch (error) {
    if (!(error instanceof Unreachable || error instanceof Rejected)) throw error;
    return sweepLost(sweep, cluster, tenants, error.message);
  }

  const findings = (
    await pMap(tenants, (tenant) => tend(sweep, name, tenant, census), { concurrency, stopOnError: false })
  ).flat();
  const tendLeftover = (placement: Placement) =>
    isLive(placement)
      ? tendOrphan(services, placement)
      : tendTombstone(services, cluster, placement, unaccounted(census, placement.id, placement).revenants);
  await pMap(
    placements.filter((each) => !isLive(each) || !listed.has(each.id)),
    tendLeftover,
    { concurrency },
  );

  const strays = ticket.project ? undefined : await straysOn(sweep, name, census, byOwner);
  await Promise.all([
    recordReachable(services, cluster, strays),
    strays && recordUsage(services.store, name, placements, census, takenAt),
  ]);
  return [
    ...findings,
    ...(strays ?? []).slice(0, 20).map((message): Finding => ({ type: 'Stray', cluster: name, message })),
  ];
}

/** Compares each cluster with its records, and sends a worker only where they differ. */
export async function sweepBatch(
  services: Services,
  { ticket, clusters: names }: { ticket: SweepTicket; clusters: string[] },
): Promise<void> {
  const { store } = services;
  const id = operationOf(ticket);
  const [clouds, clusters, asked] = await Promise.all([
    cloudsIn(store, ticket),
    store.clusters.getMany(names),
    id && store.operations.get(id),
  ]);
  const sweep: Sweep = { services, ticket, asked, ...clouds, unsettled: new Set() };
  const findings = await pMap(
    clusters.filter((cluster) => cluster !== undefined),
    (cluster) => sweepCluster(sweep, cluster),
    { stopOnError: false },
  );
  await pMap(sweep.unsettled, (head) => settle(services, head), { concurrency: 10 });
  if (id) await addFindings(store, id, findings.flat());
}
