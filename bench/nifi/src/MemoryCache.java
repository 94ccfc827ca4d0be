import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.apache.nifi.controller.AbstractControllerService;
import org.apache.nifi.distributed.cache.client.AtomicCacheEntry;
import org.apache.nifi.distributed.cache.client.AtomicDistributedMapCacheClient;
import org.apache.nifi.distributed.cache.client.Deserializer;
import org.apache.nifi.distributed.cache.client.Serializer;

/** Stands in for NiFi's cache server and client: a map in the same process, with no socket between. */
public final class MemoryCache extends AbstractControllerService implements AtomicDistributedMapCacheClient<Long> {
    private record Stored(byte[] value, long revision) {}

    private final Map<ByteBuffer, Stored> map = new HashMap<>();
    private long revisions;

    private static <T> byte[] bytes(T value, Serializer<T> serializer) throws IOException {
        var out = new ByteArrayOutputStream();
        serializer.serialize(value, out);
        return out.toByteArray();
    }

    private static <K> ByteBuffer id(K key, Serializer<K> keys) throws IOException {
        return ByteBuffer.wrap(bytes(key, keys));
    }

    @Override
    public synchronized <K, V> AtomicCacheEntry<K, V, Long> fetch(K key, Serializer<K> keys, Deserializer<V> values)
            throws IOException {
        Stored stored = map.get(id(key, keys));
        return stored == null ? null : new AtomicCacheEntry<>(key, values.deserialize(stored.value), stored.revision);
    }

    @Override
    public synchronized <K, V> boolean replace(AtomicCacheEntry<K, V, Long> entry, Serializer<K> keys,
            Serializer<V> values) throws IOException {
        Stored stored = map.get(id(entry.getKey(), keys));
        if (stored != null && stored.revision != entry.getRevision().orElse(0L)) return false;
        put(entry.getKey(), entry.getValue(), keys, values);
        return true;
    }

    @Override
    public synchronized <K, V> boolean putIfAbsent(K key, V value, Serializer<K> keys, Serializer<V> values)
            throws IOException {
        return map.putIfAbsent(id(key, keys), new Stored(bytes(value, values), ++revisions)) == null;
    }

    @Override
    public synchronized <K, V> V getAndPutIfAbsent(K key, V value, Serializer<K> keys, Serializer<V> out,
            Deserializer<V> in) throws IOException {
        return putIfAbsent(key, value, keys, out) ? null : get(key, keys, in);
    }

    @Override
    public synchronized <K> boolean containsKey(K key, Serializer<K> keys) throws IOException {
        return map.containsKey(id(key, keys));
    }

    @Override
    public synchronized <K, V> void put(K key, V value, Serializer<K> keys, Serializer<V> values) throws IOException {
        map.put(id(key, keys), new Stored(bytes(value, values), ++revisions));
    }

    @Override
    public synchronized <K, V> V get(K key, Serializer<K> keys, Deserializer<V> values) throws IOException {
        Stored stored = map.get(id(key, keys));
        return stored == null ? null : values.deserialize(stored.value);
    }

    @Override
    public synchronized <K> boolean remove(K key, Serializer<K> keys) throws IOException {
        return map.remove(id(key, keys)) != null;
    }

    @Override
    public void close() {}
}
