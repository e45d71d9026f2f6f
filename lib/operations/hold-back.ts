import type { Progress } from '../kube/converge.ts';
import { withdrawOnly } from '../kube/converge.ts';
import { restamp } from '../kube/hold-namespace.ts';
import type { Placement } from '../model/records.ts';
import { assignmentFor, stampOf } from './assignment.ts';
import type { Verdict } from './conclude.ts';
import { changed, obstacles } from './conclude.ts';
import type { Visit } from './visit.ts';
import { onSite } from './visit.ts';

/** Only takes access away, and leaves the rest as it is: where the applied revision may not go yet. */
export async function holdBack(visit: Visit, reason: Verdict): Promise<Placement | undefined> {
  const assignment = await assignmentFor(visit);
  const progress: Progress = { withdrawn: visit.lease.placement.inventory.length === 0 };
  const { site, unreachable } = await onSite(visit, async (each) => {
    if (progress.withdrawn) return;
    const ours = await withdrawOnly(each, assignment, progress);
    if (!ours || visit.lease.placement.withdrawn === assignment.inputs) return;
    await visit.lease.save(stampOf(visit.head, assignment));
    await restamp(each, assignment);
  });
  return visit.lease.end((placement) => {
    const current = placement.inputs === assignment.inputs && !visit.head.leaving.includes(placement.cluster);
    let verdict: Verdict = current && placement.phase !== 'Unreachable' ? placement : reason;
    if (site.problems.length > 0) verdict = { phase: 'Failed', message: obstacles(site) };
    if (unreachable) verdict = { phase: 'Unreachable', message: unreachable };
    const withdrawn = progress.withdrawn ? assignment.inputs : undefined;
    return changed(placement, {
      phase: verdict.phase,
      message: verdict.message,
      held: verdict.held,
      // Nothing looks at them again while it is held back.
      blockers: [],
      withdrawn,
      inventory: site.inventory,
      generation: visit.head.generation,
    });
  });
}
