import { Rejected, Unreachable } from '../kube/errors.ts';
import { missingRights, versionOf } from '../kube/permissions.ts';
import type { Cluster, Connection } from '../model/cluster.ts';
import { asFieldChange, differences } from '../model/diff.ts';
import { Refusal } from '../model/errors.ts';
import { announce, event } from '../model/events.ts';
import { same } from '../model/json.ts';
import { MASK } from '../model/names.ts';
import type { DocumentPlan } from '../model/plan.ts';
import type { ClusterRecord } from '../model/records.ts';
import type { Outcome } from '../model/views.ts';
import { connectionFrom } from '../providers/kubeconfig.ts';
import { SHELVES, type Store } from '../store/store.ts';
import { flush } from './outbox.ts';
import { checkPrecondition, type Write } from './precondition.ts';
import { sweepSoon } from './requests.ts';
import { kubeFor, type Services } from './services.ts';

function withoutPassword(proxyUrl: string | undefined): string | undefined {
  const url = proxyUrl === undefined ? undefined : new URL(proxyUrl);
  return url && (url.username || url.password) ? `${url.protocol}//${MASK}@${url.host}` : proxyUrl;
}

/** The connection that a document gives. For an EKS cluster, it has no endpoint yet. */
function connectionOf({ spec: { kubeconfig, eks, proxyUrl } }: Cluster, stored: Connection | undefined): Connection {
  const refuse = (path: string[], message: string) => Refusal.of('invalid', [{ path: ['spec', ...path], message }]);
  const keepsProxy = proxyUrl?.includes(`//${MASK}@`) === true;
  if (keepsProxy && withoutPassword(stored?.route) !== proxyUrl)
    throw refuse(['proxyUrl'], 'is masked, and no such proxy is stored; give the real one');
  const route = keepsProxy ? stored?.route : proxyUrl;
  if (!kubeconfig) return { server: '', eks, route, proxyUrl: same(stored?.eks, eks) ? stored?.proxyUrl : undefined };
  if (kubeconfig.inline === undefined)
    throw refuse(
      ['kubeconfig', 'file'],
      'the server reads no files; send the text as inline, as the command line does',
    );
  if (kubeconfig.inline !== MASK) return { ...connectionFrom(kubeconfig.inline, kubeconfig.context), route };
  if (!stored)
    throw refuse(
      ['kubeconfig', 'inline'],
      'is masked, and no kubeconfig is stored for this cluster; give the real one',
    );
  if (kubeconfig.context !== undefined)
    throw refuse(['kubeconfig', 'context'], 'needs the real kubeconfig: only one context is stored');
  // With no certificate to check, a proxy of the caller's choosing could read the stored credentials.
  if (route !== stored.route && (stored.insecure || stored.server.startsWith('http:'))) {
    throw refuse(
      ['proxyUrl'],
      'can change only together with the real kubeconfig, because this cluster is reached without a checked certificate',
    );
  }
  return { ...stored, route };
}

async function probe(
  services: Services,
  name: string,
  connection: Connection,
): Promise<{ uid: string; kubernetesVersion: string }> {
  const kube = kubeFor(services, connection);
  try {
    const missing = await missingRights(kube);
    if (missing.length > 0) {
      throw new Refusal(
        'cluster-rejected',
        `the credentials for ${name} lack these rights: ${missing.join('; ')}. "logicloud cluster setup" prints a role that grants them`,
      );
    }
    const [uid, kubernetesVersion] = await Promise.all([kube.identity(), versionOf(kube)]);
    return { uid, kubernetesVersion };
  } catch (error) {
    if (!(error instanceof Unreachable || error instanceof Rejected)) throw error;
    throw new Refusal('cluster-rejected', `${name} at ${connection.server} cannot be used: ${error.message}`);
  }
}

async function refuseTwin(store: Store, name: string, uid: string): Promise<void> {
  const others = (await store.clusterNames.all(SHELVES.namesOf(uid)))
    .map((each) => each.name)
    .filter((other) => other !== name);
  const twin = (await store.clusters.getMany(others)).find((cluster) => cluster?.uid === uid);
  if (twin) throw new Refusal('conflict', `this cluster is already registered as ${twin.name}`);
}

/** Checks everything about a Cluster document and stores nothing. Credentials that did not change are not tried again. */
async function vet(services: Services, document: Cluster, current: ClusterRecord | undefined) {
  const { name, labels = {}, description } = document.metadata;
  const stored = current && (await services.store.connectionOf(current));
  const given = connectionOf(document, stored);
  const connection = given.eks ? { ...given, ...(await services.eks.describe(given.eks)).endpoint } : given;
  const newCredentials = !current || !same(connection, stored);
  const { uid, kubernetesVersion } = newCredentials ? await probe(services, name, connection) : current;
  if (current && uid !== current.uid) {
    throw new Refusal(
      'conflict',
      `these credentials lead to another cluster than the one registered as ${name}. Add it under a new name, or remove ${name} first`,
    );
  }
  if (!current) await refuseTwin(services.store, name, uid);
  const changes = differences(
    { labels: current?.labels, description: current?.description },
    { labels, description },
    undefined,
    ['metadata'],
  );
  if (current && newCredentials) {
    const eks = differences(stored?.eks, connection.eks, undefined, ['spec', 'eks']);
    changes.push(...(eks.length > 0 ? eks : [{ path: ['spec', 'kubeconfig'], from: MASK, to: MASK }]));
  }
  const facts = {
    name,
    labels,
    description,
    uid,
    kubernetesVersion,
    server: connection.server,
    eks: connection.eks,
    proxyUrl: withoutPassword(connection.route),
  };
  return { connection, newCredentials, facts, changes };
}

export async function planCluster(services: Services, document: Cluster): Promise<DocumentPlan> {
  const current = await services.store.clusters.get(document.metadata.name);
  const { changes } = await vet(services, document, current);
  return {
    definition: !current ? 'create' : changes.length > 0 ? 'update' : 'none',
    fields: changes.map(asFieldChange),
  };
}

export function reachableAgain(cluster: ClusterRecord): ClusterRecord {
  const { name, lost } = cluster;
  return lost
    ? announce({ ...cluster, lost: undefined }, event('Cluster Back', { cluster: name, lostAt: lost.since }))
    : cluster;
}

export async function putCluster(
  services: Services,
  document: Cluster,
  write: Write,
): Promise<{ record: ClusterRecord; outcome: Outcome }> {
  const { store } = services;
  const { name } = document.metadata;
  let before: ClusterRecord | undefined;
  const record = await store.clusters.update(name, async (current): Promise<ClusterRecord> => {
    before = current;
    checkPrecondition(write, current?.version);
    const { connection, newCredentials, facts, changes } = await vet(services, document, current);
    if (current && changes.length === 0) return current;
    if (!current) await store.clusterNames.put(facts, { name });
    const sealedConnection =
      current && !newCredentials ? current.sealedConnection : await store.sealConnection(name, connection);
    const next: ClusterRecord = {
      ...current,
      ...facts,

      sealedConnection,
      version: (current?.version ?? 0) + 1,
      closing: undefined,
    };
    return newCredentials ? reachableAgain(next) : next;
  });
  if (record === before) return { record, outcome: 'unchanged' };
  if (!before) {
    // Two names for one cluster, added at the same moment, see each other only now.
    await refuseTwin(store, name, record.uid).catch(async (error: unknown) => {
      await store.clusters.swap(name, record, undefined);
      throw error;
    });
  }
  await flush(services, store.clusters, name, record);
  await sweepSoon(services, { cluster: name });
  return { record, outcome: before ? 'changed' : 'created' };
}
