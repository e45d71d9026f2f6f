import { Rejected, Unreachable } from '../../kube/errors.ts';
import { nodesOn } from '../../kube/nodes.ts';
import type { ClusterRecord, Job, Made } from '../../model/cluster-records.ts';
import { MINUTE } from '../../model/duration.ts';
import { Refusal } from '../../model/errors.ts';
import { dig, same } from '../../model/json.ts';
import { count } from '../../model/text.ts';
import type { Memo, Reading, Step } from '../../model/waiter.ts';
import type { Provider, Wanted } from '../../providers/provider.ts';
import { ProviderError } from '../../providers/provider.ts';
import { SHELVES } from '../../store/store.ts';
import type { Services } from '../services.ts';
import { kubeFor } from '../services.ts';
import { refuseTenants } from './jobs.ts';
import { requireTemplate } from './provider.ts';
import { hasBegun } from './shape.ts';

// The next thing to do for a cluster that Logicloud makes, and how to look at it.

/** A request to create whose reply was lost may have worked all the same, and a new cluster shows within this time. */
const SHOWS_WITHIN = 3 * MINUTE;

/** The job is no longer its cluster's. */
export class Superseded extends Error {}

export interface Work {
  services: Services;
  job: Job;
  cluster: ClusterRecord;
  provider: Provider;
}

/** Changes what is remembered of the cluster, but only for its newest job. */
export async function revise(
  { services, job }: Pick<Work, 'services' | 'job'>,
  change: (cluster: ClusterRecord, made: Made) => ClusterRecord,
): Promise<ClusterRecord> {
  return services.store.clusters.update(job.cluster, (cluster) => {
    if (cluster?.made?.job !== job.id) throw new Superseded();
    return change(cluster, cluster.made);
  });
}

export function remember(work: Pick<Work, 'services' | 'job'>, memo: Memo): Promise<ClusterRecord> {
  return revise(work, (cluster, made) => ({ ...cluster, made: { ...made, memo: { ...made.memo, ...memo } } }));
}

const mayYetShow = ({ id, createdAt = 0 }: Memo) => id === undefined && Date.now() - createdAt < SHOWS_WITHIN;
const SHOWING: Step = {
  doing: 'waiting for the cluster to show',
  watch: ['shows'],
  pending: ['not yet'],
  target: ['settled'],
  failed: [],
};

/** Magnum would make both, and then find neither by its name. */
async function namesakeOf({ services, cluster }: Work): Promise<ClusterRecord | undefined> {
  if (!cluster.magnum) return undefined;
  const placeOf = ({ magnum, made }: ClusterRecord) => [
    magnum?.name,
    ...['authUrl', 'region'].map((key) => dig(made?.shape.fixed, 'magnum', key)),
  ];
  return (await services.store.clusters.all(SHELVES.clusters)).find(
    (other) => other.name !== cluster.name && hasBegun(other.made) && same(placeOf(other), placeOf(cluster)),
  );
}

/** The request is on record before it is sent, and is not sent again while the cluster may yet show. */
async function create(work: Work, wanted: Wanted): Promise<Step> {
  let first = false;
  await revise(work, (cluster, made) => {
    first = !mayYetShow(made.memo);
    return first ? { ...cluster, made: { ...made, memo: { createdAt: Date.now() } } } : cluster;
  });
  if (!first) return SHOWING;
  const namesake = await namesakeOf(work);
  if (namesake) {
    await remember(work, { createdAt: undefined });
    throw new Refusal('conflict', `Cluster ${namesake.name} has the same name at Magnum. Choose another`);
  }
  return work.provider.create(wanted).catch(async (error: unknown) => {
    if (error instanceof ProviderError && error.status >= 400 && error.status < 500 && error.status !== 409)
      await remember(work, { createdAt: undefined });
    throw error;
  });
}

/** Undefined once there is nothing left to do. */
export async function nextStep(work: Work, made: Made): Promise<Step | undefined> {
  const { services, job, cluster, provider } = work;
  const { store } = services;
  const { mark, memo, shape } = made;
  const found = await provider.find();
  const ours =
    found &&
    (found.mark === mark || (found.mark === undefined && found.id === memo.id && cluster.magnum !== undefined));
  if (found && !ours)
    throw new Refusal(
      'conflict',
      'a cluster of this name exists at the provider and is not the one that Logicloud made, so it was left alone',
    );
  const { id, version = memo.version } = found ?? {};
  if (found && (id !== memo.id || version !== memo.version)) await remember(work, { id, version });
  if (job.goal === 'destroy') {
    await refuseTenants(store, cluster);
    return found ? found.destroy() : mayYetShow(memo) ? SHOWING : undefined;
  }

  const template = await requireTemplate(store, made.template);
  const wanted = {
    template: { ...template.spec, version: shape.version },
    templateId: template.providerId,
    nodeCount: shape.nodeCount,
    mark,
    memo,
    remember: (more: Memo) => remember(work, more),
  };
  if (!found && memo.id !== undefined)
    throw new Refusal(
      'conflict',
      'the cluster is gone from its provider. Remove it here, and apply it again to create a new one',
    );
  const step = await (found ? found.update(wanted) : create(work, wanted));
  if (step) return step;

  const doing = `waiting for ${count(shape.nodeCount, 'node')} to be ready`;
  if (job.done.at(-1) === doing) return undefined;
  const before = await store.connectionOf(cluster);
  const connection = { ...before, ...(await provider.connect(before)) };
  const sealedConnection = same(connection, before) ? undefined : await store.sealConnection(cluster.name, connection);
  if (sealedConnection)
    await revise(work, (current) =>
      current.sealedConnection === cluster.sealedConnection
        ? { ...current, sealedConnection, server: connection.server }
        : current,
    );
  return { doing, watch: ['nodes'], pending: ['not yet'], target: ['ready'], failed: [] };
}

export async function lookAt({ services, cluster, provider }: Work, step: Step): Promise<Reading> {
  const [kind] = step.watch;
  if (kind === 'shows')
    return { state: mayYetShow(cluster.made?.memo ?? {}) && !(await provider.find()) ? 'not yet' : 'settled' };
  if (kind !== 'nodes') return provider.look(step);
  try {
    const ready = (await nodesOn(kubeFor(services, await services.store.connectionOf(cluster)))).filter(
      (each) => each.ready,
    ).length;
    return { state: ready >= (cluster.made?.shape.nodeCount ?? 0) ? 'ready' : 'not yet', reason: `${ready} ready` };
  } catch (error) {
    if (!(error instanceof Unreachable || error instanceof Rejected)) throw error;
    // A new cluster's name, route and permissions all take a while.
    return { state: 'not yet', reason: error.message };
  }
}
