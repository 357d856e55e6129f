CREATE MULTISET TABLE stg.sales, NO FALLBACK (
    receipt_no  INTEGER NOT NULL,
    line_no     SMALLINT NOT NULL,
    store_code  CHAR(4) CHARACTER SET LATIN NOT CASESPECIFIC NOT NULL,
    customer_id INTEGER,
    sku         CHAR(6) CHARACTER SET LATIN NOT CASESPECIFIC NOT NULL,
    quantity    SMALLINT NOT NULL,
    discount    DECIMAL(3,2),
    sold_at     TIMESTAMP(0) NOT NULL
) PRIMARY INDEX (receipt_no);
