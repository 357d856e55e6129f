#!/usr/bin/env bash
# Store a project that a released lz has worked in: make_workspace.sh PATH/TO/THAT/lz OUT.tar.xz
set -euo pipefail
lz=$(realpath "$1") out=$(realpath "$2")
cd "$(mktemp -d)"

cat > lz.yaml <<'END'
site: {century_break: 50}
connections:
  shop: {url: "sqlite:///shop.db"}
feeds:
  sales: {file: "sales_{date}.csv*", schema: sales.sql, kind: additive, quiet_seconds: 0}
  people: {file: "people_{date}.csv", sensitive: {email: encrypt}, key: id, quiet_seconds: 0}
  orders:
    database: {connection: shop, table: orders, watermark: changed}
models:
  dw.people: {pattern: scd2, feed: people}
jobs:
  - {script: setup.btq, once: true}
  - daily.btq
compare:
  dw.takings: {expected: "takings_{date}.csv", key: sold_on}
cutover: {days: 1}
END
echo 'CREATE TABLE sales (id INTEGER, amount DECIMAL(7,2));' > sales.sql
cat > setup.btq <<'END'
CREATE MULTISET TABLE dw.takings (sold_on DATE, total DECIMAL(9,2));
CREATE MULTISET TABLE dw.rate$ (code CHAR(3) NOT CASESPECIFIC, n INTEGER);
CREATE VIEW dw.rates AS SELECT code, n / 2 AS half FROM dw.rate$;
END
cat > daily.btq <<'END'
INSERT INTO dw.takings SELECT DATE, SUM(amount) FROM landing.sales WHERE lz_business_date = DATE;
.IMPORT VARTEXT ',' FILE = rates.txt
.REPEAT *
USING (code VARCHAR(3), n VARCHAR(3)) INSERT INTO dw.rate$ VALUES (:code, :n);
END
echo 'UPDATE dw.takings SET total = total + 1;' > bonus.btq
echo 'eur,7' > rates.txt
python3 -c 'import sqlite3; sqlite3.connect("shop.db").executescript("""
CREATE TABLE orders (id INTEGER PRIMARY KEY, changed TIMESTAMP);
INSERT INTO orders VALUES (1, "2024-01-01 00:00:00"), (2, "2024-12-31 00:00:00")""")'
echo sold_on,total > takings.csv
for day in 1 2 3; do
  printf 'id,amount\n%s,%s.50\n' $day $day > sales_2025-01-0$day.csv
  printf 'id,email\n1,ann%s@example.com\n' $day > people_2025-01-0$day.csv
  echo 2025-01-0$day,$day.50 >> takings.csv
  cp takings.csv takings_2025-01-0$day.csv
done

"$lz" keys create keys.json
export LZ_KEYSET=keys.json
"$lz" migrate --date 2025-01-01
"$lz" runbook skip capture:orders --date 2025-01-02 --by Ann --reason closed
"$lz" runbook run --date 2025-01-02
"$lz" convert setup.btq daily.btq bonus.btq --out converted
rm -r .lz/reports .lz/locks
tar --create --xz --owner=0 --group=0 --file "$out" .
