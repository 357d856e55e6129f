# A small retailer's nightly batch. README.md says what each part shows.
name: retail

variables:
  BUSINESS_DATE: "{date}"

feeds:
  customers:
    owner: Loyalty scheme
    file: incoming/{date}/customers.csv
    schema: ddl/stg_customers.sql
  stores:
    owner: Store operations
    file: incoming/{date}/stores.csv
    schema: ddl/stg_stores.sql
  sales:
    owner: Tills
    file: incoming/{date}/sales.csv
    schema: ddl/stg_sales.sql
    kind: additive
    totals:
      trailer: TOTAL,{rows},{sum(quantity)}

jobs:
  - script: ddl/warehouse.btq
    once: true
  - script: jobs/prices.mld
    data_dir: incoming/{date}
  - script: jobs/stock.tpt
    data_dir: incoming/{date}
  - jobs/stage.btq
  - jobs/core.btq
  - jobs/marts.btq

compare:
  core.product:
    expected: expected/{date}/product.csv
    key: sku
    wave: merchandise
  mart.stock_value:
    expected: expected/{date}/stock_value.csv
    key: store_code
    wave: merchandise
  mart.daily_sales:
    expected: expected/{date}/daily_sales.csv
    key: [sale_date, store_code]
    wave: sales
  mart.customer_value:
    expected: expected/{date}/customer_value.csv
    key: customer_id
    wave: sales

cutover:
  days: 3
