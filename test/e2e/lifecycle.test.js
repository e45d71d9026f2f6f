import { cloud, configMap, on, project, unique, user } from '../support/documents.js';
import { cloudPath, useHost } from '../support/host.js';
import { clusters } from '../support/kubectl.js';

const { a, b, c } = clusters;
const host = useHost(['a', 'b', 'c']);

const pod = (name, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name },
  spec: { containers: [{ name, image: 'app' }], ...spec },
});

test.concurrent('every field reaches every chosen cluster, is enforced there, and is gone after terminate', async () => {
  const name = unique();
  await host.apply(
    cloud(name, {
      clusters: { names: ['a'], selector: 'env in (prod), !legacy' },
      labels: { team: 'checkout', tier: 'low', env: '${{ cluster.labels.env }}' },
      annotations: { 'example.test/contact': 'see "the wiki" & $HOME' },
      members: [{ name: 'alice', roles: ['edit'] }],
      quota: { pods: 1, 'limits.cpu': '8' },
      limits: { default: { cpu: '500m', memory: '256Mi' }, max: { cpu: 2 } },
      network: { allowFrom: ['ingress-nginx', '192.0.2.0/24'] },
      overrides: [
        {
          selector: 'env=prod',
          quota: { pods: 9, 'limits.cpu': null },
          labels: { tier: null },
          network: { allowFrom: ['mesh'] },
        },
        { selector: 'env=prod', quota: { pods: 10 }, podSecurity: 'restricted' },
      ],
    }),
  );
  expect(await host.phases(name)).toEqual({ phase: 'Ready', a: 'Ready', c: 'Ready' });
  expect(await b.get(`namespace ${name}`)).toBeUndefined();

  const { metadata } = await a.get(`namespace ${name}`);
  expect(metadata.labels).toMatchObject({
    team: 'checkout',
    tier: 'low',
    env: 'dev',
    'pod-security.kubernetes.io/enforce': 'baseline',
  });
  expect(metadata.annotations['example.test/contact']).toBe('see "the wiki" & $HOME');
  const inNamespace = (namespace) => ({
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
  });
  expect((await a.get(`-n ${name} networkpolicy logicloud`)).spec).toEqual({
    podSelector: {},
    policyTypes: ['Ingress'],
    ingress: [{ from: [{ podSelector: {} }, inNamespace('ingress-nginx'), { ipBlock: { cidr: '192.0.2.0/24' } }] }],
  });

  const prodLabels = (await c.get(`namespace ${name}`)).metadata.labels;
  expect(prodLabels).toMatchObject({ team: 'checkout', 'pod-security.kubernetes.io/enforce': 'restricted' });
  expect(prodLabels).not.toHaveProperty('tier');
  expect((await c.get(`-n ${name} quota logicloud`)).spec.hard).toEqual({ pods: '10' });
  expect((await c.get(`-n ${name} networkpolicy logicloud`)).spec.ingress[0].from).toEqual([
    { podSelector: {} },
    inNamespace('mesh'),
  ]);

  const alice = await host.as(name, 'alice');
  await expect(alice.create(pod('host', { hostNetwork: true }))).rejects.toThrow('violates PodSecurity "baseline');
  await alice.create(pod('first'));
  expect((await alice.get('pod first')).spec.containers[0].resources.limits).toEqual({ cpu: '500m', memory: '256Mi' });
  await expect(alice.create(pod('second'))).rejects.toThrow('exceeded quota');
  expect((await host.json(`status ${name}`)).clusters[0]).toMatchObject({
    name: 'a',
    revision: 1,
    drift: [],
    blockers: [],
    quota: { hard: { pods: '1' }, used: { pods: '1', 'limits.cpu': '500m' } },
  });

  await host.must(`terminate ${name} --yes`);
  for (const cluster of [a, c]) {
    expect(await cluster.names(`namespaces,serviceaccounts,rolebindings -A -l logicloud/cloud=${name}`)).toEqual([]);
  }
  expect(await host.phases(name)).toEqual({ phase: 'Terminated' });
  expect((await host.json(`get clouds ${name}`)).spec.quota).toEqual({ pods: '1', 'limits.cpu': '8' });
});

test.concurrent('applying A and then B gives what applying B alone gives', async () => {
  const [changed, fresh] = [unique(), unique()];
  const reader = (verbs) => [{ name: 'reader', rules: [{ apiGroups: [''], resources: ['pods'], verbs }] }];
  const first = {
    labels: { old: 'x', kept: '1' },
    annotations: { old: 'x' },
    members: [user('u1', 'admin', 'reader'), user('u2', 'gone')],
    roles: [
      ...reader(['get', 'delete']),
      { name: 'gone', rules: [{ apiGroups: ['apps'], resources: ['*'], verbs: ['get'] }] },
    ],
    quota: { pods: 5, secrets: 5, configmaps: 2 },
    limits: { max: { cpu: 1 } },
    podSecurity: 'restricted',
    manifests: [configMap('old')],
  };
  const second = {
    labels: { kept: '2' },
    members: [user('u1', 'view', 'reader')],
    roles: reader(['get', 'list']),
    quota: { pods: 6, configmaps: 1 },
    network: { isolated: false },
    manifests: [configMap('kept')],
  };
  await host.apply(cloud(changed, { ...first, manifests: [] }));
  await host.apply(cloud(changed, first));
  await host.apply([cloud(changed, second), cloud(fresh, second)]);

  const ours = (key) => key.startsWith('logicloud/') || key === 'kubernetes.io/metadata.name';
  const others = (map = {}) => Object.entries(map).filter(([key]) => !ours(key));
  const contents = async (name) => {
    const { items } = await a.get(`-n ${name} quota,limitrange,networkpolicy,role,rolebinding,configmap`);
    const { labels, annotations } = (await a.get(`namespace ${name}`)).metadata;
    return [
      others(labels),
      others(annotations),
      items.map(({ metadata, status: _, ...body }) => ({ name: metadata.name, ...body })),
    ];
  };
  const expected = await contents(fresh);
  expect(expected[2]).toHaveLength(5);
  expect(await contents(changed)).toEqual(expected);
});

test.concurrent('a cluster is joined freely, and left only with consent', async () => {
  const name = unique();
  await host.apply(cloud(name, { ...on('a'), members: [user('u1')] }));
  await host.apply(cloud(name, { ...on('a', 'b', 'c'), members: [user('u1')] }));

  const unconfirmed = await host.tryApply(cloud(name, { ...on('a'), labels: { step: 'three' } }));
  expect(unconfirmed.code).toBe(1);
  expect(unconfirmed.stderr).toContain('--allow-removal');
  expect(await host.phases(name)).toEqual({ phase: 'Degraded', a: 'Ready', b: 'Unselected', c: 'Unselected' });
  expect((await b.get(`namespace ${name}`)).metadata).toMatchObject({ labels: { step: 'three' } });
  expect(await b.can(`list pods -n ${name} --as u1`)).toBe(false);

  expect((await host.tryApply(cloud(name, on('a')), '--allow-removal', 'b')).code).toBe(1);
  expect(await b.get(`namespace ${name}`)).toBeUndefined();
  expect((await c.get(`namespace ${name}`)).status.phase).toBe('Active');

  await host.apply(cloud(name, on('a')), '--yes');
  expect(await c.get(`namespace ${name}`)).toBeUndefined();
  expect(await host.phases(name)).toEqual({ phase: 'Ready', a: 'Ready' });
});

test.concurrent('nothing deletes the namespace of a protected logical cloud', async () => {
  const name = unique();
  await host.apply(cloud(name, { ...on('a', 'b'), protected: true }));
  for (const command of ['terminate', 'delete']) {
    expect(await host.attempt(`${command} ${name} --yes`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('is protected'),
    });
  }
  expect(await host.execute('terminate', { logicalCloud: name })).toMatchObject({
    status: 'FAILED',
    cause: expect.stringContaining('is protected'),
  });
  expect((await host.tryApply(cloud(name, { ...on('a'), protected: true }), '--yes')).code).toBe(1);
  await host.api('POST', cloudPath(name, '/apply'), { allowRemoval: ['b'] });
  await host.reaches(name, { phase: 'Degraded', a: 'Ready', b: 'Unselected' });

  await host.api('PUT', cloudPath(name), cloud(name, on('a', 'b')));
  expect((await host.api('POST', cloudPath(name, '/terminate'))).body.code).toBe('protected');
  for (const cluster of [a, b]) expect((await cluster.get(`namespace ${name}`)).status.phase).toBe('Active');

  await host.apply(cloud(name, on('a', 'b')));
  await host.must(`terminate ${name} --yes`);
});

test.concurrent('without a terminal, terminate and delete need --yes', async () => {
  const name = unique();
  await host.apply(cloud(name, on('a', 'b')));
  for (const command of ['terminate', 'delete']) {
    const { code, stderr } = await host.attempt(`${command} ${name}`);
    expect(code).toBe(1);
    expect(stderr).toMatch(new RegExp(`DELETES namespace "${name}".* on a, b.*--yes`));
  }
  expect((await host.phases(name)).phase).toBe('Ready');
});

test.concurrent('delete removes the records, after which the project can go and the name starts afresh', async () => {
  const team = unique('team');
  const name = `${team}/${unique()}`;
  await host.apply([project(team), cloud(name)]);
  await host.apply(cloud(name, { labels: { second: 'revision' } }));
  expect((await host.attempt(`delete project ${team}`)).stderr).toContain(
    `still has logical clouds; delete them first: ${name}`,
  );

  await host.must(`delete ${name} --yes`);
  expect((await host.api('GET', cloudPath(name))).status).toBe(404);
  expect((await host.json(`get operations ${name}`)).map(({ type, status }) => `${type} ${status}`)).toEqual([
    'delete Succeeded',
    'apply Succeeded',
    'apply Succeeded',
  ]);
  expect((await host.attempt(`delete ${name} --yes`)).code).toBe(1);
  await host.must(`delete ${name} --yes --ignore-not-found`);

  await host.apply(cloud(name));
  expect((await host.api('GET', cloudPath(name, '/revisions'))).body.items).toMatchObject([{ revision: 1 }]);
  await host.must(`delete ${name} --yes`);
  await host.must(`delete project ${team}`);
  expect((await host.attempt(`get projects ${team}`)).stderr).toContain('there is no project');
});

test.concurrent('the namespace can change only once no cluster holds it', async () => {
  const [name, other] = [unique(), unique()];
  await host.apply(cloud(name));
  const moved = cloud(name, { namespace: other });
  expect((await host.tryApply(moved)).stderr).toContain(
    `spec.namespace: cannot change to "${other}" while a holds "${name}"`,
  );
  await host.must(`terminate ${name} --yes`);
  await host.apply(moved);
  expect((await a.get(`namespace ${other}`)).status.phase).toBe('Active');
  expect((await host.api('POST', cloudPath(name, '/apply'), { revision: 1 })).body.code).toBe('conflict');
});

test.concurrent('one bad document keeps all the others from being stored', async () => {
  const [team, good, bad] = [unique('team'), unique(), unique()];
  const { code, stderr } = await host.tryApply([project(team), cloud(`${team}/${good}`), cloud(bad, on('aa'))]);
  expect(code).toBe(1);
  expect(stderr).toContain('<stdin>:5: spec.clusters.names[0]: no cluster aa is registered. Did you mean "a"?');
  expect((await host.api('GET', `/v1/projects/${team}`)).status).toBe(404);
});

test.concurrent('get -o yaml gives documents that apply takes back unchanged', async () => {
  const team = unique('team');
  const name = `${team}/${unique()}`;
  await host.apply([
    project(team, { clusterSelector: 'env' }),
    cloud(name, { labels: { on: 'no', mode: '0400' }, quota: { pods: 8 } }),
  ]);
  for (const what of [`projects ${team}`, `clouds ${name}`, 'clusters a']) {
    const { stdout } = await host.must(`get ${what} -o yaml`);
    expect((await host.must('apply -f -', { input: stdout })).stderr).toMatch(/^\w+ \S+ unchanged/);
  }
  expect(
    (await host.apply(cloud(name, { labels: { on: 'no', mode: '0400' }, quota: { pods: '8' } }))).stderr,
  ).toContain('unchanged (revision 1)');
  expect((await host.must('get clouds -l mode=0400')).stdout).toMatch(
    new RegExp(`^NAME +PHASE +READY.*\n${name} +Ready +1/1 .*\n$`),
  );
  expect((await host.json('get clusters -l env!=dev')).map(({ metadata }) => metadata.name)).toEqual(['b', 'c']);
});
