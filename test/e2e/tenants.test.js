import { cloud, configMap, on, project, unique, user, widget, widgetDefinition } from '../support/documents.js';
import { cloudPath, useHost } from '../support/host.js';
import { clusters } from '../support/kubectl.js';
import { eventually } from '../support/process.js';

const { a, b } = clusters;
const host = useHost(['a', 'b']);

const RBAC = 'rbac.authorization.k8s.io';
const rule = (group, resource, verb) => [{ apiGroups: [group], resources: [resource], verbs: [verb] }];
const role = (rules, more = {}) => ({ roles: [{ name: 'r', rules, ...more }], members: [user('u1', 'r')] });
const rbac = (kind, body) => ({ apiVersion: `${RBAC}/v1`, kind, metadata: { name: 'm' }, ...body });
const binding = (kind, name) =>
  rbac('RoleBinding', { roleRef: { apiGroup: RBAC, kind, name }, subjects: [{ kind: 'User', name: 'u1' }] });

const waysOut = {
  'privileged pods': { podSecurity: 'privileged' },
  'privileged pods by override': { overrides: [{ selector: 'env=later', podSecurity: 'privileged' }] },
  'a pod-security label': { labels: { 'pod-security.kubernetes.io/enforce-version': 'v1.0' } },
  'a pod-security label by override': {
    overrides: [{ selector: 'env', labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } }],
  },
  adoption: { adopt: true },
  'another ClusterRole': { members: [user('u1', 'cluster-admin')] },
  'a role in another namespace': role(rule('', 'pods', 'get'), { namespace: 'kube-system' }),
  'a cluster-wide role': role(rule('', 'pods', 'get'), { clusterWide: true }),
  bind: role(rule(RBAC, 'clusterroles', 'bind')),
  'escalate by wildcard': role(rule(RBAC, '*', '*')),
  'writing its namespace': role(rule('', 'namespaces', 'patch')),
  'deleting its quota': role(rule('*', 'resourcequotas', 'deletecollection')),
  "writing its quota's status by wildcard": role(rule('', '*/status', 'update')),
  'writing limit ranges': role(rule('', 'limitranges', 'create')),
  'a manifest in another namespace': { manifests: [configMap('c', {}, { namespace: 'kube-system' })] },
  'the same through a value': {
    values: { n: 'kube-system' },
    manifests: [configMap('c', {}, { namespace: '${{ values.n }}' })],
  },
  'a quota manifest': {
    manifests: [
      { apiVersion: 'v1', kind: 'List', items: [{ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'q' } }] },
    ],
  },
  'a ClusterRole manifest': { manifests: [rbac('ClusterRole', { rules: [] })] },
  'a Role manifest that allows everything': { manifests: [rbac('Role', { rules: rule('*', '*', '*') })] },
  'a Role manifest whose verb is a value': {
    values: { v: 'delete' },
    manifests: [rbac('Role', { rules: rule('', 'resourcequotas', '${{ values.v }}') })],
  },
  'a binding manifest to cluster-admin': { manifests: [binding('ClusterRole', 'cluster-admin')] },
  'a binding behind a Role of a version that is never written': {
    manifests: [rbac('Role', { apiVersion: `${RBAC}/v1beta1` }), binding('Role', 'm')],
  },
  "a binding manifest to somebody else's Role": { manifests: [binding('Role', 'theirs')] },
};

test.each(Object.keys(waysOut))('an ordinary project is refused %s, and a privileged one is not', async (way) => {
  const [team, name] = [unique('team'), unique()];
  const { status, body } = await host.api('PUT', cloudPath(name), cloud(name, waysOut[way]));
  expect([status, body.code]).toEqual([403, 'needs-privilege']);
  expect((await host.api('GET', cloudPath(name))).status).toBe(404);
  await host.api('PUT', `/v1/projects/${team}`, project(team, { privileged: true }));
  expect((await host.api('PUT', cloudPath(`${team}/${name}`), cloud(name, waysOut[way]))).status).toBe(201);
});

test.concurrent('even an admin member has no power over its quota, limits or pod security', async () => {
  const name = unique();
  await host.apply(
    cloud(name, { members: [{ name: 'boss', roles: ['admin'] }], quota: { pods: 1 }, limits: { max: { cpu: 1 } } }),
  );
  const boss = await host.as(name, 'boss');
  const attempts = [
    'delete quota logicloud',
    'delete limitrange logicloud',
    `label namespace ${name} pod-security.kubernetes.io/enforce=privileged --overwrite`,
    'create rolebinding up --clusterrole cluster-admin --user me',
    'create role up --verb delete --resource resourcequotas',
    'create token default -n logicloud-system',
  ];
  for (const attempt of attempts) expect((await boss.attempt(attempt)).stderr).toMatch(/forbidden/i);
});

test.concurrent('a custom kind that only the cluster knows to be cluster-scoped is refused there', async () => {
  const [name, group] = [unique(), `${unique()}.example.test`];
  await a.create(widgetDefinition(group, ['v1'], 'Cluster'));
  await a.must(`wait --for condition=Established crd/widgets.${group}`);
  expect((await host.tryApply(cloud(name, { manifests: [widget(`${group}/v1`, 'w')] }))).stderr).toContain(
    'only a privileged project may have a Widget',
  );
  expect(await a.names(`widgets.${group}`)).toEqual([]);
});

test.concurrent("a project's logical clouds stay on the clusters that it allows", async () => {
  const [team, name] = [unique('team'), unique()];
  await host.apply(project(team, { clusterSelector: 'env=dev' }));
  expect((await host.tryApply(cloud(`${team}/${name}`, on('b')))).stderr).toContain(
    "cluster b is outside the project's clusterSelector",
  );
  await host.apply(cloud(`${team}/${name}`, { clusters: { selector: 'env' } }));
  expect(await host.phases(`${team}/${name}`)).toEqual({ phase: 'Ready', a: 'Ready' });
  expect(await b.get(`namespace ${name}`)).toBeUndefined();
});

test.concurrent('a privileged project grants outside its namespace, until it loses the privilege', async () => {
  const [team, name, who] = [unique('team'), unique(), unique('user')];
  const roles = [
    { name: 'nodes', clusterWide: true, rules: rule('', 'nodes', 'list') },
    { name: 'public', namespace: 'kube-public', rules: rule('', 'secrets', 'list') },
  ];
  await host.apply([
    project(team, { privileged: true }),
    cloud(`${team}/${name}`, {
      roles,
      podSecurity: 'privileged',
      members: [user(who, 'nodes', 'public', 'cluster-admin', 'view')],
    }),
  ]);
  const rights = () =>
    Promise.all(
      ['list nodes', 'list secrets -n kube-public', `delete quota -n ${name}`, `list pods -n ${name}`].map((right) =>
        a.can(`${right} --as ${who}`),
      ),
    );
  expect(await rights()).toEqual([true, true, true, true]);

  await host.apply(project(team));
  await eventually(async () =>
    expect(await host.on(`${team}/${name}`, 'a')).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('only a privileged project may'),
    }),
  );
  expect(await rights()).toEqual([false, false, false, true]);
  expect((await a.get(`namespace ${name}`)).metadata.labels['pod-security.kubernetes.io/enforce']).toBe('baseline');
  expect(await host.execute('apply', { project: team, logicalCloud: name })).toMatchObject({
    status: 'FAILED',
    error: 'Refusal',
  });
});

test.concurrent('a role that neither the document nor the cluster has is named', async () => {
  const team = unique('team');
  const { stderr } = await host.tryApply([
    project(team, { privileged: true }),
    cloud(`${team}/${unique()}`, { members: [user('u1', 'edt')] }),
  ]);
  expect(stderr).toContain('ClusterRole edt: a member has this role, but neither the cluster nor spec.roles does');
});

test.concurrent("a Role of somebody else's that has the name of ours is not bound", async () => {
  const name = unique();
  await host.apply(cloud(name));
  await a.create({
    ...rbac('Role', { rules: rule('', 'resourcequotas', '*') }),
    metadata: { name: 'm', namespace: name },
  });
  expect(
    (await host.tryApply(cloud(name, { manifests: [rbac('Role', { rules: [] }), binding('Role', 'm')] }))).code,
  ).toBe(1);
  expect(await a.can(`delete quota -n ${name} --as u1`)).toBe(false);
});
