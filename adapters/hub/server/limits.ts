const KIB = 1024;
const MINUTE = 60_000;

export const LIMITS = {
  computers: 100,
  clients: 200,
  clientNameChars: 100,
  sessions: 32,
  connections: 1024,
  anonymousSockets: 32,
  helloBytes: 4 * KIB,
  // Half a frame, so that no body can grow into a frame that the computer would hang up on.
  bridgeBodyBytes: 16 * KIB * KIB,
  bridgeCalls: 256,
  ownerBodyBytes: 64 * KIB,
  ownerAnswerBytes: 16 * KIB * KIB,
  foldersChars: 8 * KIB,
  factChars: 1024,
  factRoots: 64,
  accessItems: 256,
  accessChars: 128 * KIB,
  approvals: 20,
  toolListChars: 256 * KIB,
  sandboxRows: 500,
  flowLineChars: 4 * KIB,
  flowBacklogBytes: KIB * KIB,
  flowChars: 200_000,
  flows: 10,
  failuresPerMinute: 20,
  failingAddresses: 10_000,
} as const;

export const DEADLINES = {
  pairingMs: 10 * MINUTE,
  helloMs: 10_000,
  heartbeatMs: 30_000,
  answerMs: 20_000,
  // Past the computer's own wait for Docker, so that the page hears the cause.
  listingMs: 45_000,
  fleetReportMs: 3000,
  keepAliveMs: 20_000,
  requestMs: 2 * MINUTE,
  callMs: 15 * MINUTE,
  flowMs: 60 * MINUTE,
};

export type Deadlines = typeof DEADLINES;
