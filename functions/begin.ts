import { begin } from '../lib/operations/begin.ts';
import { lambda } from '../lib/operations/lambda.ts';

export const handler = lambda(begin);
