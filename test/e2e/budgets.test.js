import { packaged } from '../../lib/packaged.ts';
import { cloud, inside, on, pod, project, unique } from '../support/documents.js';
import { faults } from '../support/front.js';
import { cloudPath, useHost } from '../support/host.js';
import { clusters } from '../support/kubectl.js';
import { eventually } from '../support/process.js';

const NAMES = ['a', 'b', 'c'];
const { a, b } = clusters;
const host = useHost(NAMES, { fronted: true });

const limitsOf = (name, key, names = NAMES) =>
  Promise.all(names.map(async (each) => (await clusters[each].get(`-n ${name} quota logicloud`))?.status.hard[key]));

/** Asks for more pods than any share allows, and returns how many run afterwards. */
async function fill(cluster, name, resources) {
  const items = inside(name, ...Array.from({ length: 16 }, () => pod(unique(), resources)));
  await eventually(async () =>
    expect(
      (await cluster.attempt('create -f -', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }))).stderr,
    ).toContain('exceeded quota'),
  );
  return (await cluster.names(`-n ${name} pods`)).length;
}

test('the example starts evenly split, follows demand, stays still, and says when it is cut below its use', async () => {
  const [name, key] = ['training', 'requests.cpu'];
  await host.must(`apply -f ${packaged('examples', 'features', 'budget.yaml')}`);
  expect([await limitsOf(name, key), await fill(a, name)]).toEqual([['5', '5', '5'], 5]);

  await host.must('reconcile');
  expect([await limitsOf(name, key), await fill(a, name), await fill(b, name)]).toEqual([['13', '1', '1'], 13, 1]);
  await host.must('reconcile');
  for (const front of Object.values(host.fronts)) front.reset();
  await host.must('reconcile');
  expect(Object.values(host.fronts).flatMap((front) => front.writes())).toEqual([]);
  expect((await host.must('status research/training')).stdout).toContain('Budget: requests.cpu 14/15');

  const document = await host.json('get clouds research/training');
  await host.apply({ ...document, spec: { ...document.spec, budget: { [key]: 7 } } });
  expect(await limitsOf(name, key)).toEqual(['6500m', '500m', '0']);
  expect((await host.must('status research/training')).stdout).toContain('requests.cpu 14/7. It is EXCEEDED');
  await a.must(`-n ${name} delete pods --all`);
  await eventually(async () => {
    await host.must('reconcile');
    expect((await host.status('research/training')).budget).toEqual({
      [key]: { total: '7', reserved: '7', exceeded: false },
    });
  });
  await host.must('delete research/training --yes');
  expect((await host.json('get projects research')).status.holdings).toEqual({});
});

test('an unreachable cluster keeps its share, and whole GPUs are never split', async () => {
  const [name, key] = [unique(), 'requests.nvidia.com/gpu'];
  await host.apply(cloud(name, { ...on(...NAMES), budget: { [key]: 10, 'requests.memory': '10Gi' } }));
  expect([await limitsOf(name, key), await limitsOf(name, 'requests.memory')]).toEqual([
    ['4', '3', '3'],
    ['3414Mi', '3413Mi', '3413Mi'],
  ]);
  const gpu = { limits: { 'nvidia.com/gpu': 1, memory: '1Mi' } };
  expect(await fill(b, name, gpu)).toBe(3);
  host.fronts.a.fault = faults.down;
  await host.attempt('reconcile');
  expect(await limitsOf(name, key)).toEqual(['4', '5', '1']);
  host.fronts.a.reset();
  await fill(b, name, gpu);
  await host.must(`reconcile ${name}`);
  expect([await limitsOf(name, key), await fill(b, name, gpu)]).toEqual([['1', '8', '1'], 8]);
  await host.must(`release ${name} --yes`);
});

test('a cluster that joins gets its share only from the others, and a paused one gives up nothing', async () => {
  const name = unique();
  await host.apply(cloud(name, { ...on('a'), budget: { pods: 12 } }));
  await host.apply(cloud(name, { ...on('a', 'b'), budget: { pods: 12 } }));
  expect(await limitsOf(name, 'pods')).toEqual(['6', '6', undefined]);
  await host.must(`pause ${name} --cluster a --for 1h --reason incident`);
  await host.tryApply(cloud(name, { ...on(...NAMES), budget: { pods: 12 } }));
  expect(await limitsOf(name, 'pods')).toEqual(['6', '3', '3']);
  await host.must(`release ${name} --yes`);
});

test("a project's ceiling holds under concurrent applies and as clusters join, and a refusal shows who holds what", async () => {
  const team = unique();
  const names = Array.from({ length: 6 }, () => unique());
  const asking = (name, pods) => cloud(`${team}/${name}`, { clusters: { selector: 'env=dev' }, quota: { pods } });
  await host.apply(project(team, { budget: { pods: 10 } }));
  expect((await host.tryApply(cloud(`${team}/${unique()}`))).stderr).toContain(
    'the project has a budget for pods, so spec.quota or spec.budget has to set it',
  );

  for (const name of names) await host.api('PUT', cloudPath(`${team}/${name}`), asking(name, 4));
  const replies = await Promise.all(names.map((name) => host.api('POST', cloudPath(`${team}/${name}`, '/apply'))));
  const [first, second, ...more] = names.filter((_, index) => replies[index].status === 202).sort();
  expect([more, replies.filter(({ body }) => body.code === 'over-budget').length]).toEqual([[], 4]);
  for (const name of [first, second]) await host.reaches(`${team}/${name}`, { phase: 'Ready', a: 'Ready' });
  expect((await host.plan(asking(unique(), 3))).stderr).toContain(
    `is 1 short in pods: of 10, ${first} holds 4, ${second} holds 4`,
  );
  expect((await host.tryApply(project(team, { budget: { pods: 7 } }))).stderr).toContain(
    'is less than is given already',
  );
  expect((await host.api('POST', cloudPath(`${team}/${first}`, '/release'))).body.code).toBe('needs-privilege');

  await host.add('b', 'env=dev');
  await host.reaches(`${team}/${first}`, { phase: 'Degraded', a: 'Ready', b: 'Failed' });
  expect([(await host.on(`${team}/${first}`, 'b')).message, await b.get(`namespace ${first} ${second}`)]).toEqual([
    expect.stringContaining('short in pods'),
    undefined,
  ]);

  expect((await host.tryApply(asking(first, 4))).stderr).toContain(`${first} on b is Failed`);
  await host.apply(asking(second, 1));
  await host.must('reconcile');
  expect([await limitsOf(first, 'pods'), await limitsOf(second, 'pods')]).toEqual([
    ['4', '4', undefined],
    ['1', '1', undefined],
  ]);
  await host.must(`release ${team}/${first} --yes`);
  expect((await host.json(`get projects ${team}`)).status.holdings).toEqual({ [second]: { pods: '2' } });
  await host.add('b');
});

test('a ceiling that is added later counts what is given already', async () => {
  const [team, name] = [unique(), unique()];
  await host.apply([project(team), cloud(`${team}/${name}`, { ...on('a', 'c'), quota: { pods: 4 } })]);
  expect((await host.tryApply(project(team, { budget: { services: 9 } }))).stderr).toContain(`these do not: ${name}`);
  expect((await host.tryApply(project(team, { budget: { pods: 7 } }))).stderr).toContain(`${name} holds 8`);
  await host.apply(project(team, { budget: { pods: 9 } }));
  expect((await host.tryApply(cloud(`${team}/${unique()}`, { quota: { pods: 2 } }))).stderr).toContain(
    'is 1 short in pods',
  );
  await host.must(`reconcile ${team}/${name}`);
  expect(host.events(({ logicalCloud, phase }) => logicalCloud === name && phase === 'Degraded')).toEqual([]);
});
