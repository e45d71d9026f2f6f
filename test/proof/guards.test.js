// Each test takes one guard out of the product, to show that the harness then reports a difference.
import { Kube } from '../../lib/kube/client.ts';
import { Lease } from '../../lib/operations/lease.ts';
import { applied, FIRST, PLAIN, SCENARIOS } from '../harness/scenarios.js';
import { crash, deviations, race } from '../harness/trials.js';
import { useWorlds } from '../harness/world.js';

const inWorld = useWorlds();
afterEach(() => jest.restoreAllMocks());

test('without resourceVersion on a deletion, a stale worker deletes the namespace of a newer apply', async () => {
  const run = (how) => race(inWorld, SCENARIOS.terminate, (world) => world.post('apply'), how);
  const clean = await run();
  const guarded = Kube.prototype.delete;
  jest.spyOn(Kube.prototype, 'delete').mockImplementation(function (ref, { metadata: { uid } }, ...rest) {
    return guarded.call(this, ref, { metadata: { uid } }, ...rest);
  });
  const cases = [{ point: 'work: a DELETE /api/v1/namespaces/WORLD #1', stale: true }];
  expect(await deviations('without the fence', clean, cases, run)).toEqual([
    expect.stringContaining('"lostItsNamespace": true'),
  ]);
});

test('without the inventory written ahead, what a crashed worker made is never pruned', async () => {
  const scenario = {
    async act(world) {
      await world.apply(FIRST);
      // The next request comes before anything has retried the first.
      while (world.fault && !world.struck) await new Promise(setImmediate);
      await applied({ ...PLAIN, manifests: [] })(world);
    },
  };
  const clean = await crash(inWorld, scenario);
  const cases = [{ point: 'work: a PATCH /api/v1/namespaces/WORLD/configmaps/old #1', mode: 'dies after' }];
  const run = (fault) => crash(inWorld, scenario, fault);
  expect(await deviations('written ahead', clean, cases, run)).toEqual([]);
  jest.spyOn(Lease.prototype, 'save').mockImplementation(async function (changes) {
    await this.write((placement) => ({ ...placement, ...changes, inventory: placement.inventory }));
  });
  expect(await deviations('without it', clean, cases, run)).toEqual([expect.stringContaining('a ConfigMap old')]);
});
