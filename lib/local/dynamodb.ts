import type { IncomingMessage, ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import dynalite from 'dynalite';
import { textAt } from '../model/json.ts';
import { TABLE } from '../model/system.ts';

/** dynalite as a request handler. It never listens itself, so the only way to it is past the host's token check. */
export function dynamoDb(path: string): (request: IncomingMessage, response: ServerResponse) => void {
  const server = dynalite({ path, createTableMs: 0 });
  return (request, response) => {
    server.emit('request', request, response);
    // Its own listener rethrows, so a client that hangs up would end the process.
    request.removeAllListeners('error').on('error', () => response.destroy());
  };
}

export async function ensureTable(url: string, token: string, TableName: string): Promise<void> {
  const call = async (action: string, body: object): Promise<unknown> => {
    const headers = {
      'content-type': 'application/x-amz-json-1.0',
      'x-amz-target': `DynamoDB_20120810.${action}`,
      'x-amz-security-token': token,
      'x-amz-date': 'local',
      authorization: 'AWS4-HMAC-SHA256 Credential=local, SignedHeaders=host, Signature=local',
    };
    return (await fetch(url, { method: 'POST', headers, body: JSON.stringify({ TableName, ...body }) })).json();
  };
  const keys = [
    [TABLE.partitionKey, 'HASH'],
    [TABLE.sortKey, 'RANGE'],
  ];
  const created = await call('CreateTable', {
    AttributeDefinitions: keys.map(([AttributeName]) => ({ AttributeName, AttributeType: 'S' })),
    KeySchema: keys.map(([AttributeName, KeyType]) => ({ AttributeName, KeyType })),
    BillingMode: 'PAY_PER_REQUEST',
  });
  for (let attempt = 0; attempt < 100; attempt++) {
    if (textAt(await call('DescribeTable', {}), 'Table', 'TableStatus') === 'ACTIVE') return;
    await sleep(20);
  }
  throw new Error(`the local table did not become active: ${JSON.stringify(created)}`);
}
