package shop;

/** Sales tax. Amounts are in cents. */
final class Tax {
    private Tax() {}

    static int on(int net) {
        return net / 5;
    }
}
