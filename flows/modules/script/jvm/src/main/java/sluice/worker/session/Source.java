package sluice.worker.session;

/** Bytes that content is made of: those of an input, a chunk that the engine has stored, or new ones in memory. */
class Source {
  /** 0 if the engine does not have the bytes. */
  final long id;
  /** Null if the bytes must be read from the engine. */
  byte[] array;
  int arrayOffset;

  Source(long id, byte[] array) {
    this.id = id;
    this.array = array;
  }

  final boolean isChunk() {
    return id != 0 && id % 2 == 0;
  }
}
