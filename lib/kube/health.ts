import { dig, type Fields, fieldsAt, isFields, listAt, mapValues, own, textAt } from '../model/json.ts';
import type { Observed } from '../model/ledger.ts';
import { SHARE_LABEL } from '../model/ledger.ts';
import { type KubeObject, kindKey } from '../model/object.ts';
import { sameQuantity } from '../model/quantity.ts';
import type { QuotaUse } from '../model/status.ts';

export interface Ailment {
  reason: string;
  /** Waiting will not mend it. */
  failed?: boolean;
}

function numberAt(object: KubeObject, ...path: string[]): number | undefined {
  const value = dig(object, ...path);
  return typeof value === 'number' ? value : undefined;
}

export function conditionsOf(object: KubeObject): Fields[] {
  return listAt(object, 'status', 'conditions').filter(isFields);
}

function condition(object: KubeObject, type: string, status: 'True' | 'False'): Fields | undefined {
  return conditionsOf(object).find((each) => each.type === type && each.status === status);
}

function wordsOf(found: Fields): string {
  return textAt(found, 'message') || textAt(found, 'reason') || `${found.type} is ${found.status}`;
}

function unobserved(object: KubeObject): Ailment | undefined {
  const behind = (numberAt(object, 'status', 'observedGeneration') ?? 0) < (object.metadata.generation ?? 0);
  return behind ? { reason: 'its controller has not yet seen this version' } : undefined;
}

function shortOf(object: KubeObject, field: string, wanted: number, what: string): Ailment | undefined {
  const have = numberAt(object, 'status', field) ?? 0;
  return have < wanted ? { reason: `${have} of ${wanted} ${what}` } : undefined;
}

const rollsByItself = (object: KubeObject) => textAt(object, 'spec', 'updateStrategy', 'type') !== 'OnDelete';

function deployment(object: KubeObject): Ailment | undefined {
  const wanted = numberAt(object, 'spec', 'replicas') ?? 1;
  const stalled = condition(object, 'Progressing', 'False');
  const refused = condition(object, 'ReplicaFailure', 'True');
  const old = (numberAt(object, 'status', 'replicas') ?? 0) - (numberAt(object, 'status', 'updatedReplicas') ?? 0);
  return (
    unobserved(object) ??
    (stalled && { reason: wordsOf(refused ?? stalled), failed: true }) ??
    (refused && { reason: wordsOf(refused) }) ??
    shortOf(object, 'updatedReplicas', wanted, 'replicas are up to date') ??
    shortOf(object, 'availableReplicas', wanted, 'replicas are available') ??
    (old > 0 ? { reason: `${old} of its old replicas still run` } : undefined)
  );
}

function statefulSet(object: KubeObject): Ailment | undefined {
  const wanted = numberAt(object, 'spec', 'replicas') ?? 1;
  const held = numberAt(object, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  return (
    unobserved(object) ??
    shortOf(object, 'readyReplicas', wanted, 'replicas are ready') ??
    shortOf(object, 'updatedReplicas', rollsByItself(object) ? wanted - held : 0, 'replicas are up to date')
  );
}

function daemonSet(object: KubeObject): Ailment | undefined {
  const wanted = numberAt(object, 'status', 'desiredNumberScheduled') ?? 0;
  return (
    unobserved(object) ??
    shortOf(object, 'updatedNumberScheduled', rollsByItself(object) ? wanted : 0, 'pods are up to date') ??
    shortOf(object, 'numberAvailable', wanted, 'pods are available')
  );
}

function job(object: KubeObject): Ailment | undefined {
  const failed = condition(object, 'Failed', 'True');
  if (failed) return { reason: `it failed: ${wordsOf(failed)}`, failed: true };
  const done = condition(object, 'Complete', 'True') || dig(object, 'spec', 'suspend') === true;
  return done ? undefined : { reason: 'it has not completed' };
}

function definition(object: KubeObject): Ailment | undefined {
  const clash = condition(object, 'NamesAccepted', 'False');
  if (clash) return { reason: wordsOf(clash), failed: true };
  return condition(object, 'Established', 'True') ? undefined : { reason: 'it is not yet established' };
}

/** Admission reads `status.hard`, so a quota admits anything until its controller has copied the spec there. */
function quota(object: KubeObject): Ailment | undefined {
  const [wanted, enforced] = [fieldsAt(object, 'spec', 'hard'), fieldsAt(object, 'status', 'hard')];
  const inForce = Object.keys({ ...wanted, ...enforced }).every((key) =>
    sameQuantity(own(wanted, key), own(enforced, key)),
  );
  return inForce ? undefined : { reason: 'the quota controller has not yet put it in force' };
}

function pod(object: KubeObject): Ailment | undefined {
  const phase = textAt(object, 'status', 'phase');
  if (phase === 'Failed') return { reason: 'it failed', failed: true };
  if (phase === 'Succeeded' || condition(object, 'Ready', 'True')) return undefined;
  return byReadyCondition(object) ?? { reason: `it is ${phase ?? 'Pending'}` };
}

function byReadyCondition(object: KubeObject): Ailment | undefined {
  const ready = conditionsOf(object).find(({ type }) => type === 'Ready');
  if (!ready) return undefined;
  const observed = ready.observedGeneration ?? numberAt(object, 'status', 'observedGeneration');
  if (typeof observed === 'number' && observed < (object.metadata.generation ?? 0)) {
    return { reason: 'its controller has not yet seen this version' };
  }
  return ready.status === 'True' ? undefined : { reason: `it is not ready: ${wordsOf(ready)}` };
}

const CHECKS: Record<string, (object: KubeObject) => Ailment | undefined> = {
  'apps/Deployment': deployment,
  'apps/StatefulSet': statefulSet,
  'apps/DaemonSet': daemonSet,
  'batch/Job': job,
  'apiextensions.k8s.io/CustomResourceDefinition': definition,
  '/ResourceQuota': quota,
  '/Pod': pod,
};

/** Why an object is not healthy, if it is not. */
export function ailmentOf(object: KubeObject): Ailment | undefined {
  return (CHECKS[kindKey(object)] ?? byReadyCondition)(object);
}

export function quotaUseOf(live: KubeObject | undefined): QuotaUse {
  return {
    hard: mapValues(fieldsAt(live, 'status', 'hard'), String),
    used: mapValues(fieldsAt(live, 'status', 'used'), String),
  };
}

export function observe(live: KubeObject): Observed {
  const share = live.metadata.labels?.[SHARE_LABEL];
  return {
    ...quotaUseOf(live),
    share: share === undefined || quota(live) || live.metadata.deletionTimestamp ? undefined : Number(share),
  };
}
