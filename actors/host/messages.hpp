#pragma once

// The messages that several kinds of actor handle.

namespace sluice::host {

/// All actors exist, so work may begin. It is sent at the start, and again after each pause.
struct Start {};

/// The engine is stopping or pausing: start no new work, and wait for no timer.
struct Stop {};

/// The flow is idle. An actor that delays work only to batch it should do that work now.
struct Stalled {};

/// The committer has memory for the actor's next transaction.
struct Accepted {};

/// The transactions that the actor asked about are synced.
struct Committed {};

/// A timer has expired.
struct Due {};

}  // namespace sluice::host
