import { serveProxyEvent } from '../lib/api/gateway.ts';
import { lambda } from '../lib/operations/lambda.ts';

export const handler = lambda(serveProxyEvent);
