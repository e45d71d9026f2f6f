import type { AccessEntry } from '@aws-sdk/client-eks';
import pMap from 'p-map';
import { Rejected } from '../kube/errors.ts';
import type { Site } from '../kube/site.ts';
import { MINUTE } from '../model/duration.ts';
import { INSTALLATION_TAG } from '../model/eks-policy.ts';
import { Refusal } from '../model/errors.ts';
import { type EksCluster, roleKey, usernameOf } from '../model/iam.ts';
import { same, textAt } from '../model/json.ts';
import { refTo } from '../model/object.ts';
import type { ClusterRecord, Placement, Principal } from '../model/records.ts';
import type { Services } from './services.ts';
import type { Visit } from './visit.ts';

// EKS has one access entry per role and cluster. An entry only gives the role a username, and each logical cloud binds
// that name in its own namespace. A record of an entry's holders says when the last of them has let go.

const AWS_AUTH = refTo({ apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps' }, 'aws-auth', 'kube-system');
const DELETION_TAKES = MINUTE;
const concurrency = 4;

/** The role must not be bound any more, as opposed to EKS not having answered. */
class Unusable extends Error {}

export function titleOfEntry({ arn }: Pick<Principal, 'arn'>): string {
  return `access entry ${arn}`;
}

/** Binding a username that another principal can also have would let that one in. */
async function usableName(
  { eks }: Services,
  cluster: EksCluster,
  entry: AccessEntry,
  all: readonly string[],
): Promise<string> {
  const { username = '', principalArn = '', type } = entry;
  const fix = `Give it a username of its own with "aws eks update-access-entry --cluster-name ${cluster.name} --principal-arn ${principalArn} --username NAME", or make the member one of the entry's groups`;
  if (type !== 'STANDARD') throw new Unusable(`it exists and is of type ${type}, which is for nodes. Use another role`);
  if (username.includes('{{'))
    throw new Unusable(`it exists, is not Logicloud's, and has a username that changes with each session. ${fix}`);
  const others = await pMap(
    all.filter((arn) => arn !== principalArn),
    (arn) => eks.entry(cluster, arn),
    { concurrency },
  );
  const twin = others.find((other) => other?.username === username);
  if (twin)
    throw new Unusable(`it exists, is not Logicloud's, and shares its username with ${twin.principalArn}. ${fix}`);
  return username;
}

/** A new entry would silently replace the role's mapping in aws-auth, and with it an administrator's or a node's rights. */
async function refuseUnlessFree({ eks }: Services, site: Site, cluster: EksCluster, arn: string): Promise<void> {
  if ((await eks.describe(cluster)).authenticationMode !== 'API_AND_CONFIG_MAP') return;
  const mapped = textAt(await site.kube.get(AWS_AUTH), 'data', 'mapRoles')?.match(/arn:[^\s"',}]+/g) ?? [];
  if (mapped.some((each) => roleKey(each) === roleKey(arn))) {
    throw new Unusable(
      'the role is mapped in aws-auth, which an access entry would override. Move that mapping to an access entry first',
    );
  }
}

/** Undefined while EKS, which is eventually consistent, or another logical cloud is still busy with the entry. */
async function hold(
  { services, lease }: Visit,
  site: Site,
  cluster: EksCluster,
  known: Principal,
): Promise<Principal | undefined> {
  const { store, eks } = services;
  const { id, cluster: name } = lease.placement;
  const shared = await store.entryHolders.update({ cluster: name, role: roleKey(known.arn) }, (current) => {
    if (current && (current.holders.includes(id) || (current.deletingUntil ?? 0) > Date.now())) return current;
    return { role: roleKey(known.arn), holders: [...(current?.holders ?? []), id] };
  });
  if (!shared.holders.includes(id)) return undefined;

  // An entry is found by its exact ARN, and whoever made it may have written the role with or without its path.
  const all = await eks.principals(cluster);
  const arn = all.find((each) => roleKey(each) === roleKey(known.arn)) ?? known.arn;
  const [entry, installation] = await Promise.all([eks.entry(cluster, arn), store.installation()]);
  if (entry) {
    const ours = entry.tags?.[INSTALLATION_TAG] === installation && entry.username === usernameOf(arn);
    return { arn, username: ours ? usernameOf(arn) : await usableName(services, cluster, entry, all) };
  }
  await refuseUnlessFree(services, site, cluster, arn);
  lease.proceed();
  return (await eks.createEntry(cluster, arn, installation))
    ? { arn, username: usernameOf(arn), madeAt: Date.now() }
    : undefined;
}

/** False while an entry that was made a moment ago cannot be seen yet. */
async function letGo(
  { services, lease }: Visit,
  cluster: EksCluster,
  { arn, madeAt = 0 }: Principal,
): Promise<boolean> {
  const { store, eks } = services;
  const key = { cluster: lease.placement.cluster, role: roleKey(arn) };
  const shared = await store.entryHolders.update(key, (current) => {
    const holders = current?.holders.filter((holder) => holder !== lease.placement.id) ?? [];
    return { role: key.role, holders, deletingUntil: holders.length === 0 ? Date.now() + DELETION_TAKES : undefined };
  });
  if (shared.holders.length > 0) return true;
  const spelt = (await eks.principals(cluster)).find((each) => roleKey(each) === key.role) ?? arn;
  const entry = await eks.entry(cluster, spelt);
  if (!entry && Date.now() - madeAt < MINUTE) return false;
  lease.proceed();
  if (entry && entry.tags?.[INSTALLATION_TAG] === (await store.installation())) await eks.deleteEntry(cluster, spelt);
  await store.entryHolders.swap(key, shared, undefined);
  return true;
}

/** Makes the placement hold an entry for exactly these roles. What goes wrong is told to the site. */
export async function settleEntries(visit: Visit, site: Site, wanted: readonly string[]): Promise<void> {
  const { lease, cluster } = visit;
  const { eks } = cluster;
  const before = lease.placement.principals ?? [];
  if (!eks || before.length + wanted.length === 0) return;
  const isWanted = new Set(wanted.map(roleKey));
  // As with the inventory, a role is on record before anything is made for it.
  const all = [
    ...new Map(
      [...wanted.map((arn): Principal => ({ arn })), ...before].map((each) => [roleKey(each.arn), each]),
    ).values(),
  ];
  if (all.length > before.length) await lease.save({ principals: all });

  const settle = async (known: Principal): Promise<Principal[]> => {
    try {
      if (!isWanted.has(roleKey(known.arn)) && (await letGo(visit, eks, known))) return [];
      const held = isWanted.has(roleKey(known.arn)) ? await hold(visit, site, eks, known) : undefined;
      if (!held)
        site.blockers.push({ object: titleOfEntry(known), reason: 'EKS has not yet caught up with its last change' });
      return [{ ...known, ...held }];
    } catch (error) {
      if (!(error instanceof Unusable || error instanceof Refusal || error instanceof Rejected)) throw error;
      site.problems.push(`${titleOfEntry(known)}: ${error.message}`);
      return [error instanceof Unusable ? { arn: known.arn } : known];
    }
  };
  const principals = (await pMap(all, settle, { concurrency })).flat();
  if (!same(principals, lease.placement.principals)) await lease.save({ principals });
}

/** The roles whose entry is no longer what a placement has bound. One request per role, however many share it. */
export async function changedEntries(
  { eks }: Services,
  cluster: ClusterRecord,
  placements: readonly Placement[],
): Promise<Set<string>> {
  const bound = placements.flatMap(({ principals = [] }) => principals).filter(({ username }) => username);
  const { eks: where } = cluster;
  const differs = async (arn: string) => {
    const now = where && (await eks.entry(where, arn).catch(() => undefined))?.username;
    return bound.some((each) => each.arn === arn && each.username !== now) ? [arn] : [];
  };
  return new Set((await pMap(new Set(bound.map(({ arn }) => arn)), differs, { concurrency })).flat());
}
