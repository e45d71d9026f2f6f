import { lambda } from '../lib/operations/lambda.ts';
import { render } from '../lib/operations/tasks.ts';

export const handler = lambda(render);
