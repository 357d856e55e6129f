-- The shop opens.
CREATE TABLE customers (
  id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL, city VARCHAR(40), updated_at TIMESTAMP NOT NULL
);
CREATE TABLE products (sku VARCHAR(8) NOT NULL PRIMARY KEY, title VARCHAR(40), price DECIMAL(7, 2));
CREATE TABLE orders (
  id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), ordered_on DATE,
  status VARCHAR(10), updated_at TIMESTAMP NOT NULL
);
CREATE TABLE order_lines (
  order_id INTEGER NOT NULL REFERENCES orders (id), sku VARCHAR(8) NOT NULL REFERENCES products (sku),
  quantity INTEGER, unit_price DECIMAL(7, 2), updated_at TIMESTAMP NOT NULL,
  PRIMARY KEY (order_id, sku)
);

INSERT INTO customers VALUES
  (1, 'Customer One', 'Leeds', '2025-06-02 09:00:00'),
  (2, 'Customer Two', 'York', '2025-06-02 09:10:00'),
  (3, 'Customer Three', NULL, '2025-06-02 09:20:00');
INSERT INTO products VALUES ('TEA', 'Loose tea', 4.50), ('POT', 'Teapot', 18.00);
INSERT INTO orders VALUES
  (10, 1, '2025-06-02', 'open', '2025-06-02 10:00:00'),
  (11, 2, '2025-06-02', 'open', '2025-06-02 11:00:00');
INSERT INTO order_lines VALUES
  (10, 'TEA', 2, 4.50, '2025-06-02 10:00:00'),
  (10, 'POT', 1, 18.00, '2025-06-02 10:00:00'),
  (11, 'TEA', 1, 4.50, '2025-06-02 11:00:00');
