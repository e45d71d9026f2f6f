import { lambda } from '../lib/operations/lambda.ts';
import { check } from '../lib/operations/tasks.ts';

export const handler = lambda(check);
