-- Drift: customers gain a column. One of them moves, and tea costs more.
ALTER TABLE customers ADD COLUMN tier VARCHAR(10);
UPDATE customers SET city = 'Bath', tier = 'gold', updated_at = '2025-06-03 08:00:00' WHERE id = 1;
UPDATE products SET price = 5.00 WHERE sku = 'TEA';
UPDATE orders SET status = 'shipped', updated_at = '2025-06-03 09:00:00' WHERE id = 10;
INSERT INTO orders VALUES (12, 1, '2025-06-03', 'open', '2025-06-03 12:00:00');
INSERT INTO order_lines VALUES (12, 'TEA', 3, 5.00, '2025-06-03 12:00:00');
