"""Spark on this machine, with executors in processes of their own."""

import os
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyspark
from pyspark.sql import SparkSession

import basketstream

SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.driver.host": "127.0.0.1",
    "spark.sql.session.timeZone": "UTC",
}
# For small inputs, which are over before Java's optimising compiler would pay.
_QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
FOR_SMALL_INPUTS = {
    "spark.driver.extraJavaOptions": _QUICK_JAVA,
    "spark.executor.extraJavaOptions": _QUICK_JAVA,
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.shuffle.partitions": "3",
}


@contextmanager
def cluster(executors=2, megabytes=1024, settings=FOR_SMALL_INPUTS):
    """A session; a process can have one in its life. With no executors, the driver's Java runs the tasks."""
    with TemporaryDirectory() as folder:
        # Executors write their logs below Spark's home, so they get one of their own.
        home = Path(folder)
        for name in ("bin", "jars", "python"):
            (home / name).symlink_to(Path(pyspark.__file__).parent / name)
        sources = Path(basketstream.__file__).parents[1], Path(__file__).parents[2]
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_HOME=folder, PYSPARK_PYTHON=sys.executable)
        own = {
            "spark.master": f"local-cluster[{executors},1,{megabytes}]" if executors else "local[1]",
            "spark.executor.memory": f"{megabytes}m",
            "spark.executorEnv.PYTHONPATH": os.pathsep.join(map(str, sources)),
            "spark.sql.warehouse.dir": str(home / "warehouse"),
        }
        session = SparkSession.builder.config(map=SETTINGS | own | settings).getOrCreate()
        java = session.sparkContext._gateway.proc
        try:
            yield session
        finally:
            session.stop()
            java.stdin.close()  # which ends it
            java.wait(60)


def executors_of(session):
    """Their Java processes."""
    found = []
    for process in psutil.Process(session.sparkContext._gateway.proc.pid).children():
        with suppress(psutil.Error):
            found += [process] if "--executor-id" in process.cmdline() else []
    return found
