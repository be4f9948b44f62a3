package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class BillTest {
    @Test
    void addsTaxToTheSum() {
        assertEquals(360, new Bill(100, 200).gross());
    }
}
