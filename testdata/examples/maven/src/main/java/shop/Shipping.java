package shop;

/** Postage, which large orders do not pay. */
final class Shipping {
    private Shipping() {}

    static int on(int net) {
        return net < 5000 ? 490 : 0;
    }
}
