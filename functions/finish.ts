import { lambda } from '../lib/operations/lambda.ts';
import { finish } from '../lib/operations/tasks.ts';

export const handler = lambda(finish);
