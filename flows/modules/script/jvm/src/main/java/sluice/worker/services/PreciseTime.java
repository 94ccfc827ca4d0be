package sluice.worker.services;

import java.sql.Time;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneId;

/** NiFi's class for a time of day has only milliseconds. This one also carries the rest, for a writer. */
final class PreciseTime extends Time {
  private static final long serialVersionUID = 1;
  private static final int NANOS_PER_MILLI = 1_000_000;

  private final int nanosOfMilli;

  private PreciseTime(long millis, int nanosOfMilli) {
    super(millis);
    this.nanosOfMilli = nanosOfMilli;
  }

  static Time of(long nanosOfDay) {
    long millis = LocalDate.EPOCH.atTime(LocalTime.ofNanoOfDay(nanosOfDay)).atZone(ZoneId.systemDefault()).toInstant()
        .toEpochMilli();
    int rest = (int) (nanosOfDay % NANOS_PER_MILLI);
    return rest == 0 ? new Time(millis) : new PreciseTime(millis, rest);
  }

  static long nanosOfDay(Time time) {
    long whole = LocalTime.ofInstant(Instant.ofEpochMilli(time.getTime()), ZoneId.systemDefault()).toNanoOfDay();
    return whole + (time instanceof PreciseTime precise ? precise.nanosOfMilli : 0);
  }
}
