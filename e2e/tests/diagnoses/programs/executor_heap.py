"""Aggregates 800 MB in one task, which exhausts the executor's heap."""

from pyspark.sql import SparkSession

rows = SparkSession.builder.getOrCreate().range(0, 400, 1, 1).selectExpr("repeat(string(id % 10), 2000000) as text")
rows.selectExpr("size(collect_list(text))").collect()
