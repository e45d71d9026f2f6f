import { provision } from '../lib/operations/clusters/tasks.ts';
import { lambda } from '../lib/operations/lambda.ts';

export const handler = lambda(provision);
