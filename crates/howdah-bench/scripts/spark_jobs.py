"""The benchmark's jobs in Spark: spark-submit spark_jobs.py JOB INPUT OUTPUT."""

import os
import sys

from pyspark import RDD
from pyspark.sql import SparkSession
from pyspark.sql import functions as f

job, source, target = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
lines = spark.read.text(source)

if job == "wordcount":
    words = lines.select(f.explode(f.split("value", " ")).alias("word")).where("word != ''")
    words.groupBy("word").count().select(f.concat_ws("\t", "word", "count")).write.text(target)
elif job == "sort":
    lines.orderBy(f.substring_index("value", "\t", 1)).write.text(target)
else:
    mapper, reducer = (os.path.abspath(f"plain_{step}.py") for step in ("mapper", "reducer"))
    printed = spark.sparkContext.textFile(source).pipe(mapper)
    pairs: RDD[tuple[str, str]] = printed.map(lambda line: line.partition("\t")[::2])
    ordered = pairs.repartitionAndSortWithinPartitions(2)
    ordered.map("\t".join).pipe(reducer).saveAsTextFile(target)
