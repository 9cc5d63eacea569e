"""The order exports of Shopify, Square and WooCommerce need no flags."""

# ruff: noqa: E501

import pytest

from basketstream.analysis.study import Study
from basketstream.errors import InputError
from basketstream.options.analysis import AnalysisOptions

EXPORTS = {
    "Shopify": """\
Name,Financial Status,Paid at,Created at,Lineitem quantity,Lineitem name,Lineitem sku,Cancelled at,Location,Id,Receipt Number
#1001,paid,2027-01-02 09:56:00 -0400,2027-01-02 09:55:16 -0400,1,Tea,,,Shop,901,
#1001,,,2027-01-02 09:55:16 -0400,2,"Jam, plum",J-1,,,,
#1002,paid,,2027-01-02 10:00:00 -0400,1,Bun,,2027-01-03 08:00:00 -0400,Shop,902,
#1002,,,2027-01-02 10:00:00 -0400,1,Tea,,,,,
#1003,refunded,,2027-01-02 11:00:00 -0400,1,Bun,,,,903,
#1003,,,2027-01-02 11:00:00 -0400,1,Tea,,,,,
#1004,partially_refunded,,2027-01-02 12:00:00 -0400,1,Tea,,,,904,
""",
    "Square": """\
Date,Time,Time Zone,Category,Item,Qty,Price Point Name,SKU,Gross Sales,Transaction ID,Payment ID,Event Type,Location,Count
2027-01-02,09:55:16,London,Drinks,Tea,1.0,Regular,,£2.00,a1,p1,Payment,Shop,1
2027-01-02,09:55:16,London,Food,"Jam, plum",2.0,Large,J-1,£6.00,a1,p1,Payment,Shop,2
2027-01-02,10:00:00,London,Food,Bun,-1.0,Regular,,-£1.00,b2,p2,Refund,Shop,-1
2027-01-02,12:00:00,London,None,Custom Amount,1.0,,,£5.00,c3,p3,Payment,Shop,1
2027-01-02,12:00:00,London,Drinks,Tea,1.0,Regular,,£2.00,c3,p3,Payment,Shop,1
""",
    "WooCommerce Analytics": """\
Date,Order #,Status,Customer,Customer type,Product(s),Items sold,Coupon(s),Net Sales
2027-01-02 09:55:16,101,completed,Ann,new,"1\u00d7 Tea, 2\u00d7 Jam, plum",3,,8
2027-01-02 10:00:00,102,refunded,Bob,new,"1\u00d7 Bun, 1\u00d7 Tea",2,,3
2027-01-02 12:00:00,104,processing,Cy,new,2\u00d7 Tea,2,,4
2027-01-02 13:00:00,104,processing,Cy,new,'-1\u00d7 Tea,-1,,-2
""",
    "WooCommerce, Advanced Order Export": """\
Order Number,Order Status,Order Date,SKU,Item #,Item Name,Quantity (- Refund),Item Cost
101,Completed,2027-01-02 09:55,,1,Tea,1,2
101,Completed,2027-01-02 09:55,J-1,2,"Jam, plum",2,3
102,Cancelled,2027-01-02 10:00,,1,Bun,1,1
103,Pending payment,2027-01-02 11:00,,1,Bun,1,1
104,Processing,2027-01-02 12:00,,1,Tea,1,2
104,Processing,2027-01-02 12:00,,2,Bun,0,1
""",
    "WooCommerce, WebToffee": """\
order_id,order_number,order_date,status,order_total,transaction_id,line_item_1,line_item_2
101,101,2027-01-02 09:55:16,completed,8,,name:Tea|product_id:7|sku:|quantity:1,"name:Jam, plum|product_id:8|sku:J-1|quantity:2"
102,102,2027-01-02 10:00:00,failed,1,,name:Bun|product_id:9|sku:|quantity:1,
104,104,2027-01-02 12:00:00,processing,4,ch_1,name:Tea|product_id:7|sku:|quantity:2,
""",
}


@pytest.fixture
def sold(tmp_path):
    def sold(text, timed=False, **options):
        (tmp_path / "orders.csv").write_text(text, encoding="utf-8")
        study = Study.of(tmp_path / "orders.csv", AnalysisOptions.checked(**options), timed)
        return [sorted(basket) for basket in study.baskets.to_tuples()]

    return sold


@pytest.mark.parametrize("shop", EXPORTS)
@pytest.mark.parametrize("timed", [False, True])
def test_an_export_gives_the_orders_that_stand(sold, shop, timed):
    assert sold(EXPORTS[shop], timed) == [["Jam, plum", "Tea"], ["Tea"]]


def test_shopifys_order_is_its_name_and_not_a_column_with_blanks(sold):
    text = "Name,Lineitem name,Id,Receipt Number\n#1,tea,901,\n#1,jam,,\n#2,tea,902,\n#2,jam,,\n"
    assert sold(text) == [["jam", "tea"]] * 2


def test_the_users_options_win_and_a_filter_brings_back_no_refund(sold):
    assert sold(EXPORTS["Shopify"], item_field="Lineitem sku") == [["J-1"]]
    assert sold(EXPORTS["Square"], filter="Category!=Food") == [["Tea"], ["Tea"]]


def test_squares_transactions_are_refused_by_name(sold):
    with pytest.raises(InputError, match="Square's list of transactions; export the items' details"):
        sold('Date,Total Collected,Transaction ID,Description\n2027-01-02,$8.00,a1,"Tea, 2 x Jam (Large)"\n')
