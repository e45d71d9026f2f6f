import pMap from 'p-map';
import { MINUTE } from '../../model/duration.ts';
import type { Store } from '../../store/store.ts';
import { keepRevision } from '../retention.ts';

/** Far longer than the request that wrote a draft can run. */
const GIVEN_UP_AFTER = 10 * MINUTE;

/** Deletes the content that a request stored just before it died, unless it did become a revision. */
export async function tendDrafts(store: Store): Promise<void> {
  const { revisions, heads } = store;
  const old = (await revisions.drafts()).filter(({ at }) => Date.now() - at > GIVEN_UP_AFTER);
  await pMap(
    old,
    async (draft) => {
      const head = await heads.get(draft);
      const revision = head && (await revisions.numbered(head, draft.number));
      await (head && revision?.id === draft.id ? keepRevision(store, head, draft) : revisions.discard(draft, draft));
    },
    { concurrency: 10 },
  );
}
