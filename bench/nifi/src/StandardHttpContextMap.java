import jakarta.servlet.AsyncContext;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.nifi.controller.AbstractControllerService;
import org.apache.nifi.http.HttpContextMap;

/** Stands in for NiFi's service of this name, whose jar is not on Maven Central. It has no limit and no expiry. */
public final class StandardHttpContextMap extends AbstractControllerService implements HttpContextMap {
    private record Exchange(HttpServletResponse response, AsyncContext context) {}

    private final Map<String, Exchange> open = new ConcurrentHashMap<>();

    @Override
    public boolean register(String id, HttpServletRequest request, HttpServletResponse response, AsyncContext context) {
        return open.putIfAbsent(id, new Exchange(response, context)) == null;
    }

    @Override
    public HttpServletResponse getResponse(String id) {
        Exchange exchange = open.get(id);
        return exchange == null ? null : exchange.response();
    }

    @Override
    public void complete(String id) {
        open.remove(id).context().complete();
    }

    @Override
    public long getRequestTimeout(TimeUnit unit) {
        return unit.convert(1, TimeUnit.MINUTES);
    }
}
