package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class ShippingTest {
    @Test
    void isFreeFromFiftyUp() {
        assertEquals(490, Shipping.on(4999));
        assertEquals(0, Shipping.on(5000));
    }
}
