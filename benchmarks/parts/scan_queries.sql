-- Queries of TPC-H's tables, each of which stresses one thing that a scan owes its engine.

-- group-few
SELECT l_returnflag, l_linestatus, count(*), sum(l_quantity),
       sum(l_extendedprice * (1 - l_discount))
FROM lineitem WHERE l_shipdate < DATE '1998-08-01' GROUP BY ALL;

-- filter-numbers
SELECT sum(l_extendedprice * l_tax) FROM lineitem
WHERE l_receiptdate BETWEEN DATE '1996-01-01' AND DATE '1996-12-31'
  AND l_tax <= 0.02 AND l_quantity > 30;

-- filter-strings
SELECT l_shipmode, count(*), max(l_extendedprice) FROM lineitem
WHERE l_shipmode IN ('RAIL', 'AIR') AND l_shipinstruct = 'NONE' GROUP BY ALL;

-- filter-two-columns
SELECT l_shipinstruct, count(*) FROM lineitem
WHERE l_receiptdate > l_commitdate + 80 GROUP BY ALL;

-- like
SELECT o_orderpriority, count(*) FROM orders
WHERE o_comment LIKE '%express%deposits%' GROUP BY ALL;

-- join-rare-dimension
SELECT l_shipmode, sum(l_extendedprice), max(l_comment) FROM lineitem
JOIN part ON p_partkey = l_partkey
WHERE p_brand = 'Brand#31' AND p_size = 7 AND p_container LIKE 'SM%' GROUP BY ALL;

-- join-key-range
SELECT o_orderstatus, sum(l_quantity), min(l_comment) FROM lineitem
JOIN orders ON o_orderkey = l_orderkey
WHERE o_orderkey // 1000 = 777 GROUP BY ALL;

-- join-five-tables
SELECT n_name, sum(l_extendedprice) FROM lineitem
JOIN orders ON o_orderkey = l_orderkey JOIN customer ON c_custkey = o_custkey
JOIN nation ON n_nationkey = c_nationkey JOIN region ON r_regionkey = n_regionkey
WHERE r_name = 'AFRICA' AND c_mktsegment = 'MACHINERY'
  AND o_orderdate >= DATE '1997-07-01' GROUP BY ALL;

-- top-n
SELECT * FROM lineitem
ORDER BY l_extendedprice DESC, l_orderkey, l_linenumber LIMIT 20;

-- count
SELECT count(*) FROM lineitem;

-- min-max
SELECT min(o_orderdate), max(o_orderdate), max(o_totalprice) FROM orders;

-- one-key
SELECT * FROM lineitem WHERE l_orderkey = 400001;
