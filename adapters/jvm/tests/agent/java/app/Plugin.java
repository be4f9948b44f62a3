import java.util.ArrayList;
import java.util.List;

/** The project's only class. */
public final class Plugin implements Runnable {
    private static final List<Object> SEEN = new ArrayList<>();

    static int fill(Object seen) {
        return seen == null ? SEEN.size() : SEEN.add(seen) ? 1 : 0;
    }

    static int twice(int number) {
        return 2 * number;
    }

    static int lengthOf(String text) {
        return text.length();
    }

    /** Keeps an instance in a static field, and calls probes often enough to make its thread the busiest. */
    @Override
    public void run() {
        fill(this);
        for (int i = 0; i < 10_000; i++) {
            twice(i);
        }
    }
}
