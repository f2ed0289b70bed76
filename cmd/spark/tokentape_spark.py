"""Analyse tapes on a Spark cluster.

Each task runs `tokentape requests` on a share of the files and hands its Arrow
output to Spark, which writes the table. `tokentape analyze` then summarises it.
Arguments after -- go to `tokentape requests`: filters, --dialect, --text.

    spark-submit tokentape_spark.py s3://bucket/tapes --table s3a://bucket/march \\
        --summary march.json -- --since 2026-03-01T00:00Z --until 2026-04-01T00:00Z
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark import Accumulator, AccumulatorParam, SparkFiles, TaskContext
from pyspark.sql import SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

# tokentape's exit statuses, which are this job's too.
FAILED = 2
INCOMPLETE = 3

# A share so small that it has no file.
EMPTY_SHARD = f"0/{2**62}"

# The exit status of a task's tokentape, and a line that it printed.
Notice = tuple[int, str]


class Union(AccumulatorParam[set[Notice]]):
    """Gathers notices in a set, so that a task that is run again adds nothing."""

    def zero(self, value: set[Notice]) -> set[Notice]:
        return set()

    def addInPlace(self, value1: set[Notice], value2: set[Notice]) -> set[Notice]:
        value1 |= value2
        return value1


@dataclass(frozen=True)
class Job:
    binary: str
    paths: list[str]
    flags: list[str]

    def command(self, binary: str, shard: str) -> list[str]:
        own = ["--format", "arrow", "--shard", shard]
        return [binary, "requests", *self.flags, *own, "--", *self.paths]

    def schema(self) -> pa.Schema:
        """Return the table's columns. Wrong paths, keys and flags show here."""
        probe = subprocess.run(
            self.command(self.binary, EMPTY_SHARD), stdout=subprocess.PIPE, check=False
        )
        if probe.returncode not in (0, INCOMPLETE):
            sys.exit(FAILED)  # tokentape has said why
        return pa.ipc.open_stream(probe.stdout).schema

    def read_shard(
        self, shard: str, notices: Accumulator[set[Notice]]
    ) -> Iterator[pa.RecordBatch]:
        """Yield the rows of one share. This runs on an executor."""
        task = TaskContext.get()
        cores = {"GOMAXPROCS": str(task.cpus())} if task else {}
        command = self.command(SparkFiles.get(os.path.basename(self.binary)), shard)
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
            with subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, env=os.environ | cores
            ) as process:
                cut: Exception | None = None
                try:
                    yield from pa.ipc.open_stream(process.stdout)
                except (pa.ArrowInvalid, OSError) as error:
                    cut = error  # tokentape's own message says more
            log.seek(0)
            said, status = log.read(), process.returncode
        if cut or status not in (0, INCOMPLETE):
            raise RuntimeError(f"shard {shard}: exit status {status}: {said or cut}")
        notices.add({(status, line) for line in said.splitlines()})

    def write_table(self, table: str, shards: int | None) -> set[Notice]:
        schema = from_arrow_schema(self.schema())
        with SparkSession.builder.appName("tokentape").getOrCreate() as spark:
            context = spark.sparkContext
            context.addFile(self.binary)
            count = shards or 4 * context.defaultParallelism
            notices = context.accumulator(set[Notice](), Union())

            def read(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
                for batch in batches:
                    for index in batch.column("id").to_pylist():
                        yield from self.read_shard(f"{index}/{count}", notices)

            rows = spark.range(count, numPartitions=count).mapInArrow(read, schema)
            rows.write.parquet(table, compression="zstd")
            return notices.value


def for_tokentape(path: str) -> str:
    """Spell a path as tokentape reads it, from any working directory."""
    scheme, found, rest = path.partition("://")
    if not found or scheme == "file":
        return os.path.abspath(rest or path)
    if scheme in ("s3", "s3a"):
        return f"s3://{rest}"
    raise argparse.ArgumentTypeError(
        f"{path}: tokentape reads s3:// and folders that every machine has mounted"
    )


def for_spark(path: str) -> str:
    """Keep Spark from taking a local path for one in HDFS."""
    spelled = for_tokentape(path)
    return path if spelled.startswith("s3://") else f"file://{spelled}"


def program(name: str) -> str:
    if path := shutil.which(name):
        return os.path.abspath(path)
    raise argparse.ArgumentTypeError(f"{name}: no such program; give its path")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("paths", nargs="+", type=for_tokentape, metavar="PATH")
    add("--table", required=True, type=for_spark, help="new folder for the requests")
    add("--summary", default="-", help="JSON file on the driver (default: stdout)")
    add("--shards", type=positive, help="number of tasks (default: 4 a core)")
    add("--tokentape", default="tokentape", type=program, help="the binary to run")
    return parser.parse_args(arguments)


def main(arguments: list[str]) -> int:
    dash = arguments.index("--") if "--" in arguments else len(arguments)
    options = parse(arguments[:dash])
    job = Job(options.tokentape, options.paths, flags=arguments[dash + 1 :])
    notices = job.write_table(options.table, options.shards)
    for line in sorted({line for _, line in notices}):
        print(line, file=sys.stderr)

    analyze = [job.binary, "analyze", for_tokentape(options.table), "--format", "json"]
    merge = subprocess.run([*analyze, "-o", options.summary, "--force"], check=False)
    return merge.returncode or max((status for status, _ in notices), default=0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
