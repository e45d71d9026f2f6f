import pMap from 'p-map';
import { MINUTE } from '../../model/duration.ts';
import type { Store } from '../../store/store.ts';

/** Far longer than the request that wrote a draft can run. */
const GIVEN_UP_AFTER = 10 * MINUTE;

/** Deletes the content that a request stored just before it died, unless it did become a revision. */
export async function tendDrafts({ revisions, heads }: Store): Promise<void> {
  const old = (await revisions.drafts()).filter(({ at }) => Date.now() - at > GIVEN_UP_AFTER);
  await pMap(
    old,
    async (draft) => {
      const head = await heads.get(draft);
      const revision = head && (await revisions.numbered(head, draft.number));
      await (revision?.id === draft.id ? revisions.keep(draft) : revisions.discard(draft, draft));
    },
    { concurrency: 10 },
  );
}
