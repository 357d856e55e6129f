format: 1
name: shop

connections:
  shop: {url: "sqlite:///shop.db"}

# Each row is a feed, and a filled `history` cell asks for the table warehouse.FEED.
feed_tables:
  - file: feeds.csv
    columns: {table: feed, type: kind, frequency: schedule}
    defaults:
      database: {connection: shop, table: "{feed}", watermark: updated_at, deletes: true}

# Drafted by `lz model propose --style vault` and `--style star`, then edited.
models:
  vault.hub_customer: {pattern: hub, feed: customers}
  vault.hub_order: {pattern: hub, feed: orders}
  vault.sat_customer: {pattern: satellite, feed: customers, ignore: updated_at}
  vault.link_order_customer:
    pattern: link
    feed: orders
    references:
      order: {columns: id}
      customer: {columns: customer_id}

  star.dim_customer:
    pattern: dimension
    feed: customers
    ignore: updated_at
    descriptions: {city: Where orders are delivered}
  star.dim_product: {pattern: dimension, feed: products}
  star.fact_sales:
    pattern: fact
    owner: Finance
    description: One row for each line of an order that still stands
    select: |
      SELECT l.order_id, l.sku, o.customer_id, o.ordered_on, l.quantity * l.unit_price AS amount
      FROM warehouse.order_lines AS l
      JOIN warehouse.orders AS o ON o.id = l.order_id
    key: [order_id, sku]
    references:
      customer: {model: star.dim_customer, columns: customer_id, as_of: ordered_on}
      product: {model: star.dim_product, columns: sku, as_of: ordered_on}
