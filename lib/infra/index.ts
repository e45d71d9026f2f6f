export { Logicloud } from './logicloud.ts';
export type { LogicloudProps } from './props.ts';
