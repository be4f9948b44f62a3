#[test]
fn tax_is_a_fifth() {
    assert_eq!(shop::tax(100), 20);
}

#[test]
fn a_bill_includes_tax() {
    assert_eq!(shop::gross(100), 120);
}

#[test]
fn a_heavy_parcel_costs_more() {
    assert!(shop::shipping(2000) > shop::shipping(200));
}
