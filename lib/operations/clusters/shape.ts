import type { Made, Shape } from '../../model/cluster-records.ts';
import type { TemplateSpec } from '../../model/cluster-template.ts';
import { compareVersions } from '../../model/cluster-template.ts';
import { differences } from '../../model/diff.ts';
import { formatPath, Refusal } from '../../model/errors.ts';
import { same } from '../../model/json.ts';
import type { MagnumCluster } from '../../model/providers.ts';

import { count, listOf } from '../../model/text.ts';

// What a template and a Cluster make of a cluster, and what it takes to get there. Nothing here does I/O.

export function shapeOf(template: TemplateSpec, own: { nodeCount?: number; magnum?: MagnumCluster }): Shape {
  const { version, nodeCount, nodeFlavor, controlPlaneFlavor, labels, eks, gke, magnum } = template;
  const sized = { version, nodeCount: own.nodeCount ?? nodeCount };
  if (!magnum) return { ...sized, fixed: { nodeFlavor, labels, eks, gke } };
  const { authUrl, region } = magnum.account;
  const { public: _, hidden: __, ...built } = magnum.template ?? {};
  const flavors = {
    nodeFlavor: own.magnum?.nodeFlavor ?? nodeFlavor,
    controlPlaneFlavor: own.magnum?.controlPlaneFlavor ?? controlPlaneFlavor,
  };
  const ofCluster = {
    authUrl,
    region,
    cluster: magnum.cluster,
    labels: own.magnum?.labels,
    mergeLabels: own.magnum?.mergeLabels,
  };
  return {
    ...sized,
    upgraded: { nodeFlavor, controlPlaneFlavor, labels, template: built },
    fixed: { ...flavors, magnum: ofCluster },
  };
}

/** Whether the cluster exists at its provider, or may. */
export const hasBegun = (made: Made | undefined) => (made?.memo.id ?? made?.memo.createdAt) !== undefined;

/** What would be done to a cluster, in words. It refuses what no provider can do to one that exists. */
export function actionsFor(
  name: string,
  made: Made | undefined,
  { version, nodeCount, upgraded, fixed }: Shape,
): string[] {
  if (made?.state === 'Destroying') throw new Refusal('conflict', `cluster ${name} is being destroyed`);
  if (!made || !hasBegun(made)) {
    const asBefore = made?.state === 'Creating' && same(made.shape, { version, nodeCount, upgraded, fixed });
    return asBefore ? [] : [`create cluster ${name}: Kubernetes ${version} with ${count(nodeCount, 'node')}`];
  }
  const { shape: before, state } = made;
  const settled = differences(before.fixed, fixed).map(({ path }) => formatPath(path));
  if (settled.length > 0)
    throw new Refusal(
      'conflict',
      `cluster ${name} exists, so ${listOf(settled)} cannot change. Create another cluster from another template, and drain this one`,
    );
  // A version that was only asked for can be taken back. Magnum does not tell how far it is until it has ended.
  const reached = upgraded && state !== 'Failed' ? before.version : (made.memo.version ?? before.version);
  const lower = compareVersions(version, before.version) < 0;
  if (lower && compareVersions(version, reached) < 0)
    throw new Refusal('conflict', `cluster ${name} cannot go back from version ${reached} to ${version}`);
  const actions = [
    ...(version !== before.version
      ? [
          lower
            ? `upgrade cluster ${name} no further than ${version}`
            : `upgrade cluster ${name} from ${before.version} to ${version}`,
        ]
      : !same(upgraded, before.upgraded)
        ? [`upgrade cluster ${name} to the changed template`]
        : []),
    ...(nodeCount !== before.nodeCount
      ? [`resize cluster ${name} from ${before.nodeCount} to ${count(nodeCount, 'node')}`]
      : []),
  ];
  return actions.length === 0 && state === 'Failed'
    ? [`try cluster ${name} again, which failed: ${made.message}`]
    : actions;
}
