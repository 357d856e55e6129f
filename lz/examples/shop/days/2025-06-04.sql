-- Hard deletes, which no watermark shows: a closed account, and a cancelled order.
DELETE FROM customers WHERE id = 3;
DELETE FROM order_lines WHERE order_id = 11;
DELETE FROM orders WHERE id = 11;
