import { STATUS_CODES } from 'node:http';
import { type Refusal, STATUS_OF_CODE } from './errors.ts';

export const PROBLEM_TYPE = 'application/problem+json';

/** A refusal as RFC 9457 problem details. */
export function problemOf({ code, message, problems }: Refusal) {
  const status = STATUS_OF_CODE[code];
  return {
    type: 'about:blank',
    title: STATUS_CODES[status] ?? '',
    status,
    code,
    detail: message,
    ...(problems.length > 0 && { problems }),
  };
}
