import { textAt } from '../model/json.ts';
import {
  type Desired,
  isBinding,
  isDefinition,
  isGuardrail,
  isKind,
  isNamespace,
  isRole,
  KINDS,
  keyOf,
  type Rendered,
  refTo,
} from '../model/object.ts';
import type { InventoryEntry } from '../model/records.ts';
import { address, addressBuiltIn } from './address.ts';
import type { Assignment } from './assignment.ts';
import { nameBlockers } from './blockers.ts';
import { discard } from './discard.ts';
import { ensure } from './ensure.ts';
import { Rejected } from './errors.ts';
import { digestOf } from './examine.ts';
import { ailmentOf } from './health.ts';
import { holdNamespace, namespaceDigest, objection } from './hold-namespace.ts';
import { namespaceRef } from './namespace.ts';
import { type Site, together } from './site.ts';
import { reclaim, survey } from './survey.ts';
import { grantsAccess, withdraw } from './withdraw.ts';

/** How far the work got. It is filled in as it goes, so that it also tells of work that was cut short. */
export interface Progress {
  /** Every right that is no longer wanted is gone. */
  withdrawn?: boolean;
  /** Every object was written and everything dropped is gone. */
  complete?: boolean;
  /** An object is unhealthy in a way that waiting will not mend. */
  failed?: boolean;
}

/** Stores the inventory and claims the namespace. It is called before any object is created, and may refuse. */
export type WriteAhead = (adopted: boolean) => Promise<string | undefined>;

/** What workloads refer to, and may be refused without. */
const SUPPORT = new Set([
  'ServiceAccount',
  'Secret',
  'ConfigMap',
  'PersistentVolumeClaim',
  'Service',
  'PriorityClass',
  'RuntimeClass',
  'StorageClass',
]);

function stageOf({ ref, manifest }: Desired): 0 | 1 | 2 {
  if (!manifest) return isBinding(ref) || isRole(ref) ? 1 : 0;
  if (isDefinition(ref) || isRole(ref)) return 1;
  return isBinding(ref) || SUPPORT.has(ref.kind) || isGuardrail(ref) ? 1 : 2;
}

/** Enters what is about to be written. An object that is new to us is created without a look: that write is create-only. */
function enter(site: Site, assignment: Assignment, wanted: readonly Desired[]): void {
  for (const desired of wanted) {
    const { ref, manifest } = desired;
    const entry = site.entry(ref);
    if (!entry) site.saw(ref, undefined);
    // Dropping the digest records that the object may be half changed, which a later run must not take for drift.
    site.note(ref, {
      manifest,
      digest: entry?.digest === digestOf(desired, assignment.inputs) ? entry.digest : undefined,
    });
  }
  site.prefetch(wanted.map(({ ref }) => ref));
}

/** What was entered in the inventory and never made must not keep a namespace claimed that is not ours. */
async function forgetUnmade(site: Site): Promise<void> {
  const check = async (entry: InventoryEntry) => {
    const live = await site.refresh(entry);
    if (!live || !site.owns(entry, live)) site.forget(entry);
  };
  await together(site.inventory.filter(({ uid }) => !uid).map((entry) => site.attempt(entry, () => check(entry))));
}

export function droppedFrom(site: Site, wanted: readonly Desired[], allManifestsKnown: boolean): InventoryEntry[] {
  const keys = new Set(wanted.map(({ ref }) => keyOf(ref)));
  // A manifest that could not be rendered or addressed may be any of those in the inventory.
  const mayGo = (entry: InventoryEntry) => allManifestsKnown || !entry.manifest || grantsAccess(entry);
  return site.inventory.filter((entry) => !isNamespace(entry) && !keys.has(keyOf(entry)) && mayGo(entry));
}

export async function checkBorrowedRoles(site: Site, { borrowedRoles, manifests }: Rendered): Promise<void> {
  const brought = (name: string) =>
    manifests.some((object) => isKind(object, KINDS.ClusterRole) && object.metadata.name === name);
  await together(
    borrowedRoles
      .filter((name) => !brought(name))
      .map((name) => {
        const ref = refTo(KINDS.ClusterRole, name);
        return site.attempt(ref, async () => {
          if (!(await site.kube.get(ref)))
            throw new Rejected('a member has this role, but neither the cluster nor spec.roles does');
        });
      }),
  );
}

/** Ensures one stage's objects at once. Kubernetes wants a role before its binding, and a definition before its objects. */
async function ensureStage(site: Site, assignment: Assignment, stage: readonly Desired[], hold: boolean) {
  const run = (some: readonly Desired[]) =>
    together(some.map(async (desired) => ({ desired, outcome: await ensure(site, assignment, desired, hold) })));
  const afterRoles = async () => {
    const roles = await run(stage.filter(({ ref }) => isRole(ref)));
    // A binding to a role of that name which is not ours would grant whatever that one holds.
    const missing = new Set(
      roles.filter(({ outcome }) => outcome === undefined || outcome === 'held').map(({ desired }) => desired.ref.name),
    );
    const bindings = stage.filter(({ ref }) => isBinding(ref));
    const bound = bindings.filter(({ object }) => !missing.has(textAt(object, 'roleRef', 'name') ?? ''));
    return [...roles, ...(await run(bound))];
  };
  return (await together([afterRoles(), run(stage.filter(({ ref }) => !isRole(ref) && !isBinding(ref)))])).flat();
}

async function checkHealth(site: Site, wanted: readonly Desired[], progress: Progress): Promise<void> {
  for (const { ref } of wanted) {
    const live = await site.look(ref).catch(() => undefined);
    const ailment = live && site.owns(ref, live) && !live.metadata.deletionTimestamp ? ailmentOf(live) : undefined;
    if (ailment) site.waitFor(ref, ailment.reason);
    if (ailment?.failed) progress.failed = true;
  }
}

/** Only takes access away, for a logical cloud whose operation was stopped. */
export async function withdrawOnly(site: Site, assignment: Assignment, progress: Progress): Promise<void> {
  const { standing } = await survey(site, assignment);
  if (standing.is === 'newer') return void site.problems.push(standing.message);
  const { generated, manifests } = assignment.render(standing.adopted);
  progress.withdrawn = await withdraw(
    site,
    [...generated, ...addressBuiltIn(manifests, assignment.namespace)],
    assignment,
  );
}

/** Makes a logical cloud on one cluster as wanted: access out, namespace, guardrails, access in, manifests, pruning. */
export async function converge(
  site: Site,
  assignment: Assignment,
  writeAhead: WriteAhead,
  progress: Progress,
): Promise<void> {
  const namespace = namespaceRef(assignment.namespace);
  const judged = await survey(site, assignment);
  const rendered = assignment.render(judged.standing.adopted);
  if (judged.standing.is === 'newer' && assignment.reclaim && judged.live) {
    await reclaim(
      site,
      judged.live,
      (await address(site, rendered.manifests, assignment)).map(({ ref }) => ref),
    );
    judged.standing = { is: 'ours', adopted: judged.standing.adopted };
  }
  if (judged.standing.is !== 'newer') {
    progress.withdrawn = await withdraw(
      site,
      [...rendered.generated, ...addressBuiltIn(rendered.manifests, namespace.name)],
      assignment,
    );
  }
  const objected = objection(judged.standing, assignment);
  if (objected) {
    await forgetUnmade(site);
    return void site.problems.push(objected);
  }
  if (judged.live?.metadata.deletionTimestamp) return nameBlockers(site, namespace, judged.live);

  site.problems.push(...rendered.problems);
  const manifests = await address(site, rendered.manifests, assignment);
  const allKnown = rendered.problems.length === 0 && manifests.length === rendered.manifests.length;
  const wanted = [...rendered.generated, ...manifests];
  const before = site.inventory;
  site.note(namespace, site.entry(namespace)?.digest === namespaceDigest(rendered) ? {} : { digest: undefined });
  enter(site, assignment, wanted);
  const refusal = await writeAhead(judged.standing.adopted);
  if (refusal) {
    for (const entry of site.inventory) if (!before.some((each) => keyOf(each) === keyOf(entry))) site.forget(entry);
    return void site.problems.push(refusal);
  }

  const held = await holdNamespace(site, assignment, rendered, judged);
  if (!held) return forgetUnmade(site);
  const stage = (index: number, hold: boolean) =>
    ensureStage(
      site,
      assignment,
      wanted.filter((desired) => stageOf(desired) === index),
      hold,
    );
  const [first] = await Promise.all([stage(0, held !== 'done'), checkBorrowedRoles(site, rendered)]);
  const guarded =
    held === 'done' && first.every(({ desired, outcome }) => !isGuardrail(desired.ref) || outcome === 'done');
  const hold = !guarded || !progress.withdrawn;
  const problemsBefore = site.problems.length;
  let rest = [...(await stage(1, hold)), ...(await stage(2, hold))];

  // While a new guardrail is not in force, an old one may be all there is.
  const dropped = droppedFrom(site, wanted, allKnown).filter((entry) => guarded || !isGuardrail(entry));
  const problemsAfter = site.problems.length;
  const pruned = await discard(site, dropped);
  const failed = rest.filter(({ outcome }) => outcome === undefined).map(({ desired }) => desired);
  if (dropped.length > 0 && failed.length > 0) {
    // What was just pruned may have used up the quota, or held the port, that its successor needs.
    site.problems.splice(problemsBefore, problemsAfter - problemsBefore);
    for (const desired of failed) site.note(desired.ref, { manifest: desired.manifest });
    await writeAhead(judged.standing.adopted);
    rest = [
      ...rest.filter(({ outcome }) => outcome !== undefined),
      ...(await ensureStage(site, assignment, failed, hold)),
    ];
  }
  await checkHealth(site, wanted, progress);
  const written = [...first, ...rest].every(({ outcome }) => outcome === 'done' || outcome === 'drifted');
  progress.complete = written && pruned && site.problems.length === 0;
}
