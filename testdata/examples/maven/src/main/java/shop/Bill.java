package shop;

import java.util.stream.IntStream;

/** What a customer pays for some items. */
final class Bill {
    private final int net;

    Bill(int... prices) {
        net = IntStream.of(prices).sum();
    }

    int gross() {
        return net + Tax.on(net);
    }
}
