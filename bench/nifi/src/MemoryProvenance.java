import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import org.apache.nifi.provenance.ProvenanceEventRecord;
import org.apache.nifi.provenance.ProvenanceEventType;
import org.apache.nifi.stateless.repository.StatelessProvenanceRepository;

/**
 * Stands in for NiFi's provenance repository, and keeps the latest events in memory. NiFi counts nothing by
 * relationship, so the race takes its counts and the time of the last work from here.
 */
public final class MemoryProvenance extends StatelessProvenanceRepository {
    /** Where flowfiles ended: a processor's id, and NiFi's reason, which names the relationship. */
    record End(String processor, String reason) {}

    // Static, since NiFi makes the one instance and hands out only a proxy of it.
    static final Map<End, LongAdder> ENDS = new ConcurrentHashMap<>();
    static volatile long lastEventNanos = System.nanoTime();

    public MemoryProvenance() {
        // Few, since each event that is kept holds its flowfile's attributes in the heap.
        super(1_000);
    }

    @Override
    public void registerEvents(Iterable<ProvenanceEventRecord> events) {
        boolean any = false;
        for (ProvenanceEventRecord event : events) {
            any = true;
            registerEvent(event);
            if (event.getEventType() == ProvenanceEventType.DROP) {
                var end = new End(event.getComponentId(), event.getDetails());
                ENDS.computeIfAbsent(end, key -> new LongAdder()).increment();
            }
        }
        if (any) lastEventNanos = System.nanoTime();
    }
}
