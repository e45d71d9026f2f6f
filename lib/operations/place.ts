import type { Assignment } from '../kube/assignment.ts';
import { converge, type Progress, withdrawOnly } from '../kube/converge.ts';
import { quotaUseOf } from '../kube/health.ts';
import type { Site } from '../kube/site.ts';
import { roleKey } from '../model/iam.ts';
import { same } from '../model/json.ts';
import { cloudName } from '../model/names.ts';
import { isNamespace, KINDS, type Rendered, refTo } from '../model/object.ts';
import { holdsObjects, type Placement } from '../model/records.ts';
import { isSelected } from '../model/selection.ts';
import { GUARDRAIL_NAME } from '../render/guardrails.ts';
import type { Store } from '../store/store.ts';
import { releaseClaim } from './abandon.ts';
import { settleEntries } from './access-entries.ts';
import { assign, inputsHash, tenancyOf } from './assign.ts';
import { changed, obstacles, orderly, UNSELECTED, UNSELECTED_PROTECTED, type Verdict, verdictOn } from './conclude.ts';
import { onSite, type Visit } from './visit.ts';

const NOTHING: Rendered = {
  labels: {},
  annotations: {},
  generated: [],
  manifests: [],
  guardrails: 0,
  borrowedRoles: [],
  iamRoles: [],
  problems: [],
};

/** Settles a race for a namespace before either side writes. Returns who holds it, if another does. */
async function claim(store: Store, placement: Placement): Promise<string | undefined> {
  const { id, project, name, cluster, namespace } = placement;
  const holder = await store.claims.update(placement, async (current) => {
    if (current?.id === id) return current;
    const rival = current && (await store.placements.get({ ...current, cluster }));
    return current && rival?.id === current.id && holdsObjects(rival) && rival.namespace === namespace
      ? current
      : { id, project, name };
  });
  return holder.id === id ? undefined : `namespace "${namespace}" belongs to logical cloud ${cloudName(holder)}`;
}

async function writeAhead(
  { services: { store }, lease, head }: Visit,
  site: Site,
  adopted: boolean,
): Promise<string | undefined> {
  const { placement } = lease;
  const claimed = placement.inventory.some((entry) => isNamespace(entry) && entry.uid);
  const refusal = claimed ? undefined : await claim(store, placement);
  const ahead = {
    inventory: site.inventory,
    adopted: adopted || undefined,
    stamped: head.generation,
    removing: undefined,
  };
  if (!refusal && !same({ ...placement, ...ahead }, placement)) await lease.save(ahead);
  return refusal;
}

async function assignmentFor({
  services: { store },
  lease,
  head,
  cluster,
  project,
  requested,
}: Visit): Promise<Assignment> {
  const { placement } = lease;
  const { applied, generation } = head;
  const tenancy = await tenancyOf(store, cluster.uid, placement);
  const how = { generation, inputs: inputsHash(head, project, cluster), salt: '', reclaim: false, reportOnly: false };
  if (!applied) return { ...tenancy, ...how, render: () => NOTHING, privileged: false, adopt: false };

  const { document, salt } = await store.revisions.open(head, applied.revision);
  const usernameOf = (arn: string) =>
    lease.placement.principals?.find((each) => roleKey(each.arn) === roleKey(arn))?.username;
  // Until a cluster has had the newest apply, the sweep is finishing that apply, with all that it was asked to do.
  const finishing = requested || placement.tried !== generation;
  return assign(
    tenancy,
    {
      owner: placement,
      document,
      project,
      cluster,
      identities: applied.identities,
      usernameOf: cluster.eks && usernameOf,
    },
    {
      ...how,
      salt,
      reclaim: head.intent?.reclaim === true && finishing,
      reportOnly: document.spec.drift === 'report' && !finishing,
    },
  );
}

async function quotaOn(site: Site, namespace: string): Promise<Placement['quota']> {
  const ref = refTo(KINDS.ResourceQuota, GUARDRAIL_NAME, namespace);
  const live = site.entry(ref)?.uid ? await site.look(ref).catch(() => undefined) : undefined;
  return live && { ...quotaUseOf(live), at: new Date().toISOString() };
}

/** Only takes access away, and leaves the rest as it is: for a stopped logical cloud, or one whose namespace cannot move. */
export async function holdBack(visit: Visit, reason: Verdict): Promise<Placement | undefined> {
  const assignment = await assignmentFor(visit);
  const progress: Progress = { withdrawn: visit.lease.placement.inventory.length === 0 };
  const { site, unreachable } = await onSite(visit, async (each) =>
    progress.withdrawn ? undefined : withdrawOnly(each, assignment, progress),
  );
  return visit.lease.end((placement) => {
    let verdict: Verdict =
      placement.inputs === assignment.inputs && placement.phase !== 'Unreachable' ? placement : reason;
    if (site.problems.length > 0) verdict = { phase: 'Failed', message: obstacles(site) };
    if (unreachable) verdict = { phase: 'Unreachable', message: unreachable };
    const withdrawn = progress.withdrawn ? assignment.inputs : undefined;
    return changed(placement, {
      phase: verdict.phase,
      message: verdict.message,
      // Nothing looks at them again while it is stopped.
      blockers: [],
      withdrawn,
      inventory: site.inventory,
      generation: visit.head.generation,
    });
  });
}

/** Brings one cluster to the applied revision, and records how that went. */
export async function place(visit: Visit): Promise<Placement | undefined> {
  const {
    services: { store },
    lease,
    head,
    cluster,
    project,
  } = visit;
  const { applied, generation } = head;
  if (!applied) throw new Error('nothing is applied');
  const { namespace, number: revision } = applied.revision;
  const empty = lease.placement.inventory.length === 0;
  if (lease.placement.namespace !== namespace) {
    const message = `it still holds namespace "${lease.placement.namespace}", which cannot become "${namespace}". Terminate the logical cloud first`;
    if (!empty) return holdBack(visit, { phase: 'Failed', message });
    await releaseClaim(store, lease.placement);
    await lease.save({ namespace, adopted: undefined });
  }
  const assignment = await assignmentFor(visit);
  const { inputs } = assignment;
  const unselected = isSelected(applied.selection, project, cluster)
    ? undefined
    : applied.revision.protected
      ? UNSELECTED_PROTECTED
      : UNSELECTED;
  if (unselected && empty) {
    return lease.end((placement) =>
      changed(placement, { phase: 'Unselected', message: unselected, generation, revision, inputs, withdrawn: inputs }),
    );
  }

  const progress: Progress = {};
  const { site, unreachable } = await onSite(visit, (each) =>
    converge(
      each,
      assignment,
      {
        admit: (roles) => settleEntries(visit, each, roles),
        writeAhead: (adopted) => writeAhead(visit, each, adopted),
      },
      progress,
    ),
  );
  if (unreachable) {
    const withdrawn = progress.withdrawn ? inputs : lease.placement.withdrawn;
    return lease.end((placement) =>
      changed(placement, {
        phase: 'Unreachable',
        message: unreachable,
        blockers: [],
        inventory: site.inventory,
        generation,
        withdrawn,
      }),
    );
  }

  const quota = await quotaOn(site, namespace);
  if (site.inventory.length === 0) await releaseClaim(store, lease.placement);
  const verdict = verdictOn(site, progress, unselected);
  const stuck = !progress.complete && (verdict.phase === 'Failed' || verdict.phase === 'Drifted');
  const now = new Date().toISOString();
  return lease.end((placement) =>
    changed(placement, {
      ...verdict,
      ...(progress.complete && { revision }),
      ...(site.repaired.length > 0 && { repaired: { at: now, drift: orderly(site.repaired) } }),
      generation,
      tried: generation,
      failing: stuck
        ? { inputs, since: (placement.failing?.inputs === inputs && placement.failing.since) || now, at: now }
        : undefined,
      inputs: progress.complete ? inputs : undefined,
      withdrawn: progress.withdrawn ? inputs : undefined,
      inventory: site.inventory,
      adopted: site.inventory.length > 0 ? placement.adopted : undefined,
      blockers: orderly(site.blockers),
      drift: orderly(site.drift),
      quota,
      readyAt:
        verdict.phase !== 'Ready'
          ? undefined
          : ((placement.generation === generation ? placement.readyAt : undefined) ?? now),
    }),
  );
}
