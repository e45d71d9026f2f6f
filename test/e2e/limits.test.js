import { randomBytes } from 'node:crypto';
import { cloud, configMap, on, unique } from '../support/documents.js';
import { useHost } from '../support/host.js';
import { clusters } from '../support/kubectl.js';

const { c } = clusters;
const host = useHost(['c']);

const randomName = (length) => randomBytes(length).toString('hex').slice(0, length);

test('200 members and 500 manifests with the longest names are applied, and all replaced at once', async () => {
  const name = `${unique()}-${randomName(52)}`;
  const full = () =>
    cloud(name, {
      ...on('c'),
      members: Array.from({ length: 200 }, () => ({ name: randomName(63), roles: ['view'] })),
      manifests: Array.from({ length: 500 }, () => configMap(randomName(253))),
    });
  await host.apply(full());
  const second = full();
  await host.apply(second);
  expect(await c.names(`-n ${name} configmaps`)).toEqual(
    second.spec.manifests.map(({ metadata }) => metadata.name).sort(),
  );
  await (await host.as(name, second.spec.members[199].name, 'c')).must('get pods');
  await host.must(`delete ${name} --yes`);
  expect(await c.names(`-n logicloud-system serviceaccounts -l logicloud/cloud=${name}`)).toEqual([]);
});
