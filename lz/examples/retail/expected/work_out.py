"""Write the tables that stand for Teradata's exports, from the incoming files.

This is plain Python that follows Teradata's documented rules. It uses no part of lz.
"""

import csv
import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from pathlib import Path

HERE = Path(__file__).parent
PLANTED_ON = dt.date(2025, 3, 5)

Row = Sequence[object]
Record = dict[str, str]
Products = dict[str, tuple[str, Decimal]]


@dataclass(frozen=True)
class SaleLine:
    day: dt.date
    receipt: str
    line: str
    store: str
    customer: str
    quantity: int
    net: Decimal


def cents(amount: Decimal, rounding: str = ROUND_HALF_EVEN) -> Decimal:
    """Teradata rounds a tie to the even digit, in a division and when it stores a value."""
    return amount.quantize(Decimal("0.01"), rounding)


def records(path: Path) -> list[Record]:
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def fields(path: Path) -> list[list[str]]:
    return [line.split("|") for line in path.read_text("utf-8").splitlines()]


def sale_lines(sales: list[Record], products: Products, day: dt.date) -> Iterator[SaleLine]:
    for sale in sales:
        quantity, price = int(sale["quantity"]), products[sale["sku"].upper()][1]
        net = cents(quantity * price * (1 - Decimal(sale["discount"] or 0)))
        store = sale["store_code"].upper()  # text compares without regard to letter case
        yield SaleLine(
            day, sale["receipt_no"], sale["line_no"], store, sale["customer_id"], quantity, net
        )


def stock_value(counts: list[list[str]], products: Products) -> Iterator[Row]:
    yield "store_code", "units", "retail_value"
    stores = defaultdict(list)
    for store, sku, on_hand in set(map(tuple, counts)):  # TPT's Load drops exact duplicates
        stores[store].append((int(on_hand), products[sku][1]))
    for store, held in sorted(stores.items()):
        yield store, sum(units for units, _ in held), sum(units * price for units, price in held)


def daily_sales(lines: set[SaleLine], stores: list[Record]) -> Iterator[Row]:
    yield (
        *("sale_date", "store_code", "region", "receipts", "net_amount"),
        *("items_per_receipt", "average_receipt"),
    )
    regions = {store["store_code"]: store["region"] for store in stores}
    for day, store in sorted({(line.day, line.store) for line in lines}):
        own = [line for line in lines if (line.day, line.store) == (day, store)]
        receipts = len({line.receipt for line in own})
        net = sum((line.net for line in own), Decimal())
        items = sum(line.quantity for line in own) // receipts  # integers divide to an integer
        yield day, store, regions[store], receipts, net, items, cents(net / receipts)


def customer_value(lines: set[SaleLine], customers: list[Record], day: dt.date) -> Iterator[Row]:
    yield (
        "customer_id",
        "letter_name",
        "tier",
        "spend",
        "loyalty_credit",
        "spend_rank",
        "last_visit",
    )
    visits = defaultdict(list)
    for line in lines:
        if line.customer:
            visits[line.customer].append(line)
    spends = {key: sum((line.net for line in own), Decimal()) for key, own in visits.items()}
    # THE PLANTED FAULT: on one day, ties are rounded as at a site with RoundHalfwayMagUp set.
    rounding = ROUND_HALF_UP if day == PLANTED_ON else ROUND_HALF_EVEN
    for customer in customers:
        key, tier = customer["customer_id"], customer["tier"].upper()
        if key in spends:
            spend = spends[key]
            credit = cents(spend * Decimal("0.10" if tier == "GOLD" else "0.05"), rounding)
            rank = 1 + sum(other > spend for other in spends.values())
            name = f"{customer['full_name']:12.12}"  # CHAR(12) cuts and pads
            last = max(line.day for line in visits[key])
            yield key, name, tier and f"{tier:6}", spend, credit, rank, f"{last:%d %b %Y}"


def write(path: Path, rows: Iterable[Row]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_exports(out: Path) -> None:
    products: Products = {}
    lines: set[SaleLine] = set()  # a SET table holds no row twice
    for folder in sorted((HERE.parent / "incoming").iterdir()):
        day, exports = dt.date.fromisoformat(folder.name), out / folder.name
        for sku, name, price in fields(folder / "prices.txt"):
            products[sku] = name, cents(Decimal(price))
        *sales, _trailer = records(folder / "sales.csv")
        lines.update(sale_lines(sales, products, day))
        product_rows = [(sku, *product) for sku, product in sorted(products.items())]
        write(exports / "product.csv", [("sku", "product_name", "unit_price"), *product_rows])
        write(exports / "stock_value.csv", stock_value(fields(folder / "stock.txt"), products))
        write(exports / "daily_sales.csv", daily_sales(lines, records(folder / "stores.csv")))
        customers = records(folder / "customers.csv")
        write(exports / "customer_value.csv", customer_value(lines, customers, day))


if __name__ == "__main__":
    write_exports(HERE)
