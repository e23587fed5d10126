"""Allocates 2 GiB in a Python worker, which exceeds the executor container's memory limit."""

from pyspark import SparkContext

SparkContext().range(1, numSlices=1).map(lambda _: len(b"x" * 2**31)).collect()
