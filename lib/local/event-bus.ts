import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { type Fields, isFields, listAt, textAt } from '../model/json.ts';
import { RULES } from '../model/system.ts';
import { namedError } from './functions.ts';
import { MACHINE_PREFIX, type StepFunctions } from './step-functions.ts';

function detailOf(entry: unknown): Fields | undefined {
  try {
    const detail: unknown = JSON.parse(textAt(entry, 'Detail') ?? '');
    return isFields(detail) ? detail : undefined;
  } catch {
    return undefined;
  }
}

/** PutEvents: appends each event to a file, in the envelope of EventBridge, and runs the system's rules on it. */
export function eventBus(file: string, machines: StepFunctions): (request: Fields) => Fields {
  const put = (entry: unknown) => {
    const [source, type, detail] = [textAt(entry, 'Source'), textAt(entry, 'DetailType'), detailOf(entry)];
    if (!source || !type || !detail)
      return {
        ErrorCode: 'MalformedDetail',
        ErrorMessage: 'an entry needs Source, DetailType, and Detail as a JSON object',
      };
    const id = randomUUID();
    const event = { version: '0', id, 'detail-type': type, source, time: new Date().toISOString(), detail };
    appendFileSync(file, `${JSON.stringify(event)}\n`, { mode: 0o600 });
    for (const { machine } of RULES.filter((rule) => rule.source === source && rule.detailType === type)) {
      machines.start({ stateMachineArn: MACHINE_PREFIX + machine, name: id, input: JSON.stringify(detail) });
    }
    return { EventId: id };
  };
  return (request) => {
    const entries = listAt(request, 'Entries');
    if (entries.length < 1 || entries.length > 10)
      throw namedError('ValidationException', 'PutEvents takes 1 to 10 entries');
    const Entries = entries.map(put);
    return { Entries, FailedEntryCount: Entries.filter(({ EventId }) => !EventId).length };
  };
}
