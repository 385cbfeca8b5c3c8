"""Howdah's Spark application. It knows nothing of jobs: it has Spark pipe lines to one command.

Orders and replies are lines of JSON in two named pipes beside this file. The executors need no
Python, since the pipe is the JVM's own. The application ends when the orders do.
"""

import json
import os
import select
import time
from typing import Any

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark import SparkConf, SparkContext, SparkFiles

HERE = os.path.dirname(os.path.abspath(__file__))
# Without O_NONBLOCK this would wait for ever if Howdah were dead already.
orders = os.fdopen(os.open(f"{HERE}/orders", os.O_RDONLY | os.O_NONBLOCK))
os.set_blocking(orders.fileno(), True)
start = json.loads(orders.readline())
replies = os.fdopen(os.open(f"{HERE}/replies", os.O_WRONLY), "w")


def reply(**message: object) -> None:
    print(json.dumps(message), file=replies, flush=True)


def connect() -> Any:
    SparkContext._ensure_initialized()
    conf = SparkConf().setAll(start["settings"])
    for name, value in start["defaults"]:
        conf.setIfMissing(name, value)
    cores, cpus = (int(conf.get(name) or 1) for name in ("spark.executor.cores", "spark.task.cpus"))
    conf.setIfMissing("spark.executor.memoryOverhead", f"{cores // cpus * start['task_mib'] + 384}m")
    return SparkContext(conf=conf)


def settle() -> None:
    """Gives attempts that Spark is killing a moment to die, so that none writes afterwards."""
    for _ in range(100):
        executors = spark._jsc.sc().statusTracker().getExecutorInfos()
        if not any(executor.numRunningTasks() for executor in executors):
            return
        time.sleep(0.05)


def run(name: str, line: str, tasks: int) -> None:
    """Starts the command `tasks` times, with `line` and the task's number on its stdin."""
    spark.setJobGroup(name, name, interruptOnCancel=True)
    lines = spark._jsc.parallelize([f"{line} {task}" for task in range(tasks)], tasks)
    future = lines.pipe(command, {}, False, 8192, "ISO-8859-1").collectAsync()
    tracker, looked = spark.statusTracker(), time.monotonic()
    while not future.isDone():
        if select.select([orders], [], [], 0.02)[0]:
            raise SystemExit
        if time.monotonic() > looked + 1:
            stages = [tracker.getStageInfo(stage) for stage in tracker.getActiveStageIds()]
            reply(Done=sum(stage.numCompletedTasks for stage in stages if stage))
            looked = time.monotonic()
    printed = spark._jvm.String.join("\n", future.get()).encode("latin-1").decode(errors="replace")
    if spark.getConf().get("spark.speculation") == "true":
        settle()
    reply(Printed=[printed, spark.defaultParallelism])


def describe(error: Any) -> str:
    cause = getattr(error, "java_exception", None)
    if cause and cause.getClass().getSimpleName() == "ExecutionException":
        cause = cause.getCause()
    return str(cause.toString() if cause else error)


try:
    spark = connect()
except Exception as error:
    reply(Failed=describe(error))
    raise
try:
    spark.setLogLevel("WARN")
    spark.addFile(f"{HERE}/{start['binary']}")
    command = [*start["command"], SparkFiles.get(start["binary"]), *start["arguments"]]
    reply(Started=spark.applicationId)
    for order in map(json.loads, orders):
        try:
            run(order["name"], order["line"], order["tasks"] or spark.defaultParallelism)
        except Py4JError as error:
            settle()
            reply(Failed=describe(error))
except SystemExit:
    spark.cancelAllJobs()
    settle()
finally:
    spark.stop()
