package sluice.worker.wire;

/** The types of frames in docs/internals/worker-protocol.md. */
public final class FrameType {
  public static final int REQUEST = 1;
  public static final int RUN = 2;
  public static final int ANSWER = 3;
  public static final int REFUSAL = 4;

  public static final int REPLY = 16;
  public static final int OUTPUT = 17;
  public static final int COMMIT = 18;
  public static final int FAULT = 19;
  public static final int END = 20;
  public static final int TAKEN = 21;
  public static final int LOG = 22;
  public static final int STORE = 23;
  public static final int DYING = 24;
  public static final int READ = 32;
  public static final int EVALUATE = 33;
  public static final int SERVICE = 34;
  public static final int RESERVE = 35;

  private FrameType() {}
}
