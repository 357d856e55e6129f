# yaml-language-server: $schema=lz.schema.json
# An lz project. Paths are relative to this file. {date} is the business date, as 2025-01-31;
# {date:%Y%m%d} spells it another way. Remove the # from the lines that you need.
format: 1
name: migration

# How the Teradata system is set up. These are its stock values, and each one changes results.
site:
  session_mode: teradata       # or ansi
  round_halfway_mag_up: false  # false rounds ties to even
  date_form: integerdate       # or ansidate
  default_date_format: YY/MM/DD
  # century_break: 0           # two-digit years below this are 20yy
  max_decimal: 15              # or 18, 38
  time_zone: UTC

# Teradata's databases become datasets of the same name, unless they are listed here.
names:
#  default_database: sales
#  databases:
#    Sales_T: sales

# Values for the ${NAME} variables of every job. Keep passwords out: no job needs one.
variables:
#  BUSINESS_DATE: "{date}"

# What is landed each day. A feed's rows appear in the table landing.NAME.
feeds:
#  orders:
#    owner: Order management
#    file: incoming/orders_{date:%Y%m%d}.csv
#    schema: ddl/orders.sql    # a Teradata CREATE TABLE
#    kind: full                # or delta, additive
#    schedule: weekdays
#    max_rejects: 0
#    allow_empty: false         # whether a full snapshot may have no rows
#    totals:
#      trailer: TRL|{rows}|{sum(amount)}

# Where `lz publish` copies a feed that has `store: NAME`. `lz advise` helps to choose.
stores:
#  wide: {bigtable: my-instance}   # or cloud_sql, spanner, datastore

# Many feeds at once, one from each row of a control table.
feed_tables:
#  - file: feeds.csv
#    defaults:
#      file: incoming/{feed}_{date}.csv

# Tables kept from feeds by a load pattern, with no script. `lz model propose` drafts them.
models:
#  dw.orders:
#    pattern: scd2             # or overwrite, append, merge, persistent_staging, hub, fact...
#    feed: orders
#    key: order_id
#    select: SELECT order_id, net + tax AS gross FROM batch

# Teradata scripts of any kind, in the order they run.
jobs:
#  - script: ddl/tables.btq
#    once: true                # not part of each day
#  - script: jobs/prices.mld
#    data_dir: incoming        # holds the files that the script names
#  - jobs/marts.btq

# Each table, and the rows of Teradata's that it must equal.
compare:
#  mart.daily_sales:
#    expected: exports/{date}/daily_sales.csv
#    key: [sale_date, store]
#    ignore: [loaded_at]
#    where: sale_date={date}
#    delimiter: "|"            # and the other keys of a feed's file
#    wave: finance

# A table is ready once it has balanced on this many consecutive business dates.
cutover:
#  days: 5
#  calendar: weekdays
#  waivers:
#    - {table: mart.daily_sales, owner: Finance, reason: Known rounding, expires: 2025-06-30}

# Where the project runs.
targets:
  local:
    workspace: .lz             # snapshots, warehouse, ledger and reports
#  gcp:                        # used with --target gcp, or LZ_TARGET=gcp
#    project: my-project
#    location: EU              # of the BigQuery datasets
#    bucket: my-project-landing
#    maximum_bytes_billed: 1 TiB   # a query or script that would cost more fails
#    region: europe-west1      # with staging_bucket, for lz submit
#    staging_bucket: my-project-staging
