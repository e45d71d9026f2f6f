import type { Head, Revision } from '../model/records.ts';
import { isLive } from '../model/records.ts';
import type { Store } from '../store/store.ts';
import { placementsOf } from './lookup.ts';

export const REVISIONS_KEPT = 50;

/** Ends a draft that became a revision. What that pushes out is deleted first, so that a crash leaves it to the sweep. */
export async function keepRevision(store: Store, head: Head, draft: Pick<Revision, 'id' | 'chunks'>): Promise<void> {
  const old = await store.revisions.before(head, head.latest.number - REVISIONS_KEPT + 1);
  if (old.length > 0) {
    const onClusters = [...(await placementsOf(store, head)).values()].filter(isLive).map(({ revision }) => revision);
    const needed = new Set([head.applied?.revision.number, ...onClusters]);
    for (const revision of old.filter(({ number }) => !needed.has(number)))
      await store.revisions.delete(head, revision);
  }
  await store.revisions.keep(draft);
}
