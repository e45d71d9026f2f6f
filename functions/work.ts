import { lambda } from '../lib/operations/lambda.ts';
import { workOnBatch } from '../lib/operations/tasks.ts';

export const handler = lambda(workOnBatch);
