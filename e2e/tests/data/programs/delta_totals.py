"""Creates a Delta table from orders.csv in the directory sys.argv[1], deletes rows, and totals both versions."""

import sys

import order_filters
from delta.tables import DeltaTable
from pyspark.sql import SparkSession

directory: str = sys.argv[1]
table_url: str = f"{directory}/orders"
spark: SparkSession = SparkSession.builder.getOrCreate()
print("APPLICATION", spark.sparkContext.applicationId)
print("DEPENDENCIES", spark.sparkContext.parallelize([0], 1).map(lambda _: order_filters.get_delete_condition()).first())

spark.read.csv(f"{directory}/orders.csv", "id INT, region STRING, amount INT").write.format("delta").save(table_url)
DeltaTable.forPath(spark, table_url).delete(order_filters.get_delete_condition())
for version in (1, 0):
    orders = spark.read.format("delta").option("versionAsOf", version).load(table_url)
    totals = sorted(orders.groupBy("region").sum("amount").collect())
    print(f"VERSION-{version}", " ".join(f"{region},{total}" for region, total in totals))
spark.stop()
