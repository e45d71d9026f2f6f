import pMap from 'p-map';
import type { CloudId } from '../model/names.ts';
import { cloudName } from '../model/names.ts';
import type { AccessPage, Grant } from '../model/views.ts';
import { type Client, cloudPath, unlessMissing } from './client.ts';
import type { Cell } from './output/table.ts';
import { oneLine, warn } from './output/terminal.ts';
import { AT_ONCE } from './review.ts';

export type FleetGrant = Grant & { logicalCloud: string };

export const ACCESS_HEADINGS = ['SUBJECT', 'MEMBER', 'ROLE', 'LOGICAL CLOUD', 'CLUSTER', 'NAMESPACE', 'GRANTED BY'];

function subjectText({ subject: { kind, namespace, name } }: Grant): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

export function accessRow(grant: FleetGrant): Cell[] {
  const { member, role, logicalCloud, cluster, namespace = '(all)', managed, binding } = grant;
  const by: Cell = managed ? 'Logicloud' : { text: `somebody else, in binding ${binding}`, style: 'yellow' };
  return [subjectText(grant), member, role, logicalCloud, cluster, namespace, by];
}

/** Every way in which somebody might write this subject. */
function spellings({ subject: { name, namespace }, member, iamRole }: Grant): (string | undefined)[] {
  const account = namespace ? [`${namespace}/${name}`, `system:serviceaccount:${namespace}:${name}`] : [];
  return [name, member, iamRole, ...account, /^system:serviceaccount:(.*)/.exec(name)?.[1]?.replace(':', '/')];
}

export async function grantsAcross(
  client: Client,
  ids: readonly CloudId[],
  subject: string | undefined,
): Promise<{ grants: FleetGrant[]; partial: boolean }> {
  const silent = new Map<string, string>();
  const of = async (id: CloudId) => {
    const reading = client.pages<AccessPage>('GET', cloudPath(id, '/access'));
    const pages = (await (ids.length > 1 ? unlessMissing(reading) : reading)) ?? [];
    for (const { cluster, reason } of pages.flatMap(({ unchecked }) => unchecked)) silent.set(cluster, reason);
    return pages.flatMap(({ items }) => items).map((grant) => ({ logicalCloud: cloudName(id), ...grant }));
  };
  const grants = (await pMap(ids, of, AT_ONCE))
    .flat()
    .filter((grant) => subject === undefined || spellings(grant).includes(subject));
  for (const [cluster, reason] of silent) warn(oneLine(`${cluster} is missing from this answer: ${reason}`));
  return { grants: grants.sort((a, b) => subjectText(a).localeCompare(subjectText(b))), partial: silent.size > 0 };
}
