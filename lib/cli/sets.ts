import pMap from 'p-map';
import { Refusal } from '../model/errors.ts';
import { cloudName } from '../model/names.ts';
import type { CloudPlan } from '../model/plan.ts';
import { count, listOf } from '../model/text.ts';
import { parseTimestamp } from '../model/time.ts';
import type { CloudSummary } from '../model/views.ts';
import { ApiError, type Client, unlessMissing } from './client.ts';
import { cloudsIn, projectNames, statusOf } from './clouds.ts';
import type { Exit } from './exit.ts';
import { EXIT } from './exit.ts';
import type { Loaded } from './input/documents.ts';
import { ask, canAsk, tell, warn } from './output/terminal.ts';
import { AT_ONCE, idOf } from './review.ts';

export interface SetOptions {
  set?: string;
  prune?: boolean;
}

/** A logical cloud of the set whose file has gone. */
export interface Gone {
  project: string;
  name: string;
  namespace: string;
  protected: boolean;
  /** The clusters on which deleting it would delete its namespace. */
  deletesNamespaceOn: string[];
  /** A logical cloud of the input that wants the same namespace on the same clusters. */
  renamedTo?: string;
}

/** In a set, a file whose time has passed must not keep every other from being applied. */
export function unexpired(documents: readonly Loaded[], { set }: SetOptions): Loaded[] {
  return documents.filter(({ document, title }) => {
    const at = set !== undefined && document.kind === 'LogicalCloud' ? document.spec.expiresAt : undefined;
    const expired = at !== undefined && parseTimestamp(at) <= Date.now();
    if (expired) warn(`${title} is skipped: its expiresAt, ${at}, is in the past. Remove its file`);
    return !expired;
  });
}

/** A project's owner may not list the projects, and is shown only those that the input names. */
async function visibleClouds(client: Client, plans: readonly CloudPlan[]): Promise<CloudSummary[]> {
  const projects = await projectNames(client).catch((error: unknown) => {
    if (!(error instanceof ApiError) || error.status !== 403) throw error;
    warn('you may not list the projects, so the set is looked for only in those of these documents');
    return [...new Set(plans.map(({ project }) => project))];
  });
  return cloudsIn(client, projects);
}

export async function goneFrom(
  client: Client,
  plans: readonly CloudPlan[],
  { set, prune }: SetOptions,
  inFiles: readonly Loaded[],
): Promise<Gone[]> {
  if (prune && set === undefined) throw new Refusal('invalid', '--prune needs --set, which says what may be pruned');
  if (set === undefined) return [];
  if (prune && plans.length === 0)
    throw new Refusal(
      'invalid',
      `the input has no logical cloud, so --prune would delete all of set ${set}. Use "logicloud delete" if that is meant`,
    );

  const inInput = new Set(
    inFiles.flatMap(({ document }) => (document.kind === 'LogicalCloud' ? [cloudName(idOf(document))] : [])),
  );
  const stored = await visibleClouds(client, plans);
  for (const { metadata, status } of stored) {
    if (inInput.has(cloudName(metadata)) && (status.set ?? set) !== set)
      warn(`${cloudName(metadata)} moves from set ${status.set} to set ${set}`);
  }
  const missing = stored.filter(({ metadata, status }) => status.set === set && !inInput.has(cloudName(metadata)));
  const statuses = await pMap(missing, ({ metadata }) => unlessMissing(statusOf(client, metadata)), AT_ONCE);
  return statuses
    .filter((status) => status !== undefined)
    .map(({ project, name, namespace, clusters, protected: isProtected }) => {
      const held = clusters.filter(({ vacant }) => !vacant);
      const heir = plans.find(
        (plan) =>
          plan.namespace === namespace &&
          plan.clusters.some((each) => each.action === 'join' && held.some((cluster) => cluster.name === each.name)),
      );
      const deletesNamespaceOn = held.filter(({ adopted }) => !adopted).map((cluster) => cluster.name);
      return {
        project,
        name,
        namespace,
        protected: isProtected,
        deletesNamespaceOn,
        renamedTo: heir && cloudName(heir),
      };
    });
}

export function describeGone(gone: Gone, prune: boolean | undefined): string {
  const name = cloudName(gone);
  const { namespace, deletesNamespaceOn, renamedTo } = gone;
  if (renamedTo) {
    return `${name} has no file any more, and ${renamedTo} wants its namespace "${namespace}". That looks like a rename, and deleting ${name} would take the namespace with it. Keep the old name, or run "logicloud release ${name}" and give ${renamedTo} adopt: true`;
  }
  if (!prune) return `${name} has no file any more. It stays as it is; --prune deletes it`;
  if (gone.protected)
    return `${name} has no file any more, but is protected and stays. Apply it with protected: false first, or release it`;
  return `${name} has no file any more, and is pruned${deletesNamespaceOn.length > 0 ? `, which DELETES namespace "${namespace}" and everything in it on ${listOf(deletesNamespaceOn, 50)}` : ''}`;
}

/** Tells of what has gone, and returns what may be deleted. A rename stops everything. */
export async function consentToPrune(
  gone: readonly Gone[],
  { prune, yes, allowPrune }: SetOptions & { yes?: boolean; allowPrune?: boolean },
): Promise<{ doomed: Gone[]; exit: Exit }> {
  if (allowPrune && !prune) throw new Refusal('invalid', '--allow-prune goes with --prune');
  const renamed = gone.filter(({ renamedTo }) => renamedTo);
  if (renamed.length > 0)
    throw new Refusal(
      'conflict',
      `${renamed.map((each) => describeGone(each, prune)).join('\n')}\nNothing was changed.`,
    );
  for (const each of gone) tell(describeGone(each, prune), prune ? 'red' : 'yellow');
  const doomed = prune ? gone.filter((each) => !each.protected) : [];
  if (
    doomed.length > 0 &&
    !yes &&
    !allowPrune &&
    !(canAsk() && (await ask(`Delete ${count(doomed.length, 'logical cloud')}?`)))
  ) {
    tell('Nothing is pruned: that needs --yes, --allow-prune or your answer.', 'red');
    return { doomed: [], exit: EXIT.failed };
  }
  return { doomed, exit: prune && doomed.length < gone.length ? EXIT.failed : EXIT.done };
}
