import * as z from 'zod';
import { nodeEvents, nodeFilter, nodeView } from '../model/nodes.ts';
import { pageOf } from '../model/views.ts';
import { findNode, followNodes, listNodes } from '../operations/clusters/nodes.ts';
import { cursor, route } from './route.ts';

const path = '/v1/clusters/{cluster}';
const text = z.string().max(2000).optional();

export const nodeRoutes = [
  route(
    {
      method: 'GET',
      path: `${path}/nodes`,
      id: 'listNodes',
      summary: 'Its nodes, as the last sweep found them',
      response: pageOf(nodeView),
      query: {
        cursor,
        selector: text.describe("As for kubectl's -l"),
        fieldSelector: text.describe("As for kubectl's --field-selector"),
      },
    },
    async ({ services, param, query }) => ({
      body: await listNodes(services.store, param('cluster'), nodeFilter(query), query.cursor),
    }),
  ),
  route(
    { method: 'GET', path: `${path}/nodes/{node}`, id: 'getNode', summary: 'Read one node', response: nodeView },
    async ({ services, param }) => ({ body: await findNode(services.store, param('cluster'), param('node')) }),
  ),
  route(
    {
      method: 'GET',
      path: `${path}/node-events`,
      id: 'followNodes',
      summary: 'The nodes added, changed and removed since an earlier reply',
      query: { after: text.describe('Without it, every node is added') },
      response: nodeEvents,
    },
    async ({ services, param, query }) => ({ body: await followNodes(services.store, param('cluster'), query.after) }),
  ),
];
