export const LIMITS = {
  documentBytes: 4 * 1024 * 1024,
  objects: 500,
  members: 200,
  roles: 100,
  clusters: 1000,
  depth: 100,
  kubeconfigBytes: 128 * 1024,
  /** The faults that one refusal reports. */
  problems: 50,
} as const;
