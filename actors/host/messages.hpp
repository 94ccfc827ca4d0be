#pragma once

// Messages that several kinds of actor take.

namespace sluice::host {

/// All actors exist, at first or after a pause.
struct Start {};

/// The engine is stopping or pausing: begin nothing new, and wait for no timer.
struct Stop {};

/// Nothing is moving. Whoever holds something back only for the sake of speed lets it go.
struct Stalled {};

/// The committer has room for another transaction.
struct Accepted {};

/// What the actor asked about is synced.
struct Committed {};

/// A timer has run out.
struct Due {};

}  // namespace sluice::host
