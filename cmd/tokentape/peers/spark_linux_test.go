//go:build peers

package peers

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// sparkSubmit runs in dir, and keeps Spark's files there.
func sparkSubmit(t *testing.T, dir, master string, args ...string) clitest.Result {
	python := peer(t, "spark", "python")
	prefix := filepath.Dir(filepath.Dir(python))
	home := filepath.Join(prefix, "lib", "python3.12", "site-packages", "pyspark")
	const quickStart = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
	cmd := exec.CommandContext(t.Context(), filepath.Join(home, "bin", "spark-submit"), append([]string{
		"--master", master, "--driver-java-options", quickStart, "--conf", "spark.executor.extraJavaOptions=" + quickStart,
		"--conf", "spark.ui.enabled=false", "--conf", "spark.log.level=WARN", "--conf", "spark.sql.shuffle.partitions=2",
	}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "SPARK_HOME="+home, "JAVA_HOME="+filepath.Join(prefix, "lib", "jvm"), "PYSPARK_PYTHON="+python,
		"SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost", "SPARK_SCALA_VERSION=2.13", "SPARK_LOCAL_DIRS="+t.TempDir())
	return clitest.Finish(t, cmd)
}

// checkSparkJob reads the fleet's tapes, with those of many dialects, a copy, a loss and a damaged file beside them.
func checkSparkJob(t *testing.T, store *seaweed) {
	recorded, _ := filepath.Glob(filepath.Join(store.download(t, "fleet/"), "date=*", "hour=*", "*"))
	if len(recorded) == 0 {
		t.Fatal("the fleet uploaded nothing")
	}
	sealed, err := os.ReadFile(recorded[0])
	if err != nil {
		t.Fatal(err)
	}
	servers, _ := filepath.Glob(clitest.Fixture("servers/*-*.jsonl"))
	for key, content := range map[string]string{
		"copy/" + filepath.Base(recorded[0]): string(sealed),
		"cut.parquet":                        string(sealed[:len(sealed)/2]),
		"loss.jsonl":                         `{"exchange":"gone","kind":"loss","lost_exchanges":7,"error":"full"}` + "\n",
		"servers.parquet":                    clitest.OK(t, append([]string{"convert", "--to", "parquet"}, servers...)...),
	} {
		if err := store.put("fleet/"+key, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}

	dir, events := t.TempDir(), t.TempDir()
	got := sparkSubmit(t, dir, "local-cluster[2,1,1024]",
		"--conf", "spark.scheduler.minRegisteredResourcesRatio=1", "--conf", "spark.scheduler.maxRegisteredResourcesWaitingTime=3m",
		"--conf", "spark.eventLog.enabled=true", "--conf", "spark.eventLog.dir="+events,
		"--conf", "spark.eventLog.compress=false", "--conf", "spark.eventLog.rolling.enabled=false",
		filepath.Join(clitest.Root(), "cmd", "spark", "tokentape_spark.py"), "s3://tapes/fleet",
		"--tokentape", clitest.Binary(), "--table", "table", "--summary", "summary.json", "--", "--tokens", "events")
	merged, err := os.ReadFile(filepath.Join(dir, "summary.json"))
	if output := got.Stdout + got.Stderr; got.Status != 3 || err != nil || strings.Count(output, "skipped s3://tapes/fleet/cut.parquet") != 1 {
		t.Fatalf("exit status %d, %v, and:\n%s", got.Status, err, output)
	}
	alone := clitest.Run(t, "analyze", "s3://tapes/fleet", "--format", "json", "--tokens", "events")
	want := clitest.Decode[analyze.Summary](t, alone.Stdout)[0]
	// Percentiles are exact at this size. Sums of floats depend on their order.
	if diff := cmp.Diff(want, clitest.Decode[analyze.Summary](t, string(merged))[0], cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Errorf("-one process +Spark:\n%s", diff)
	}
	if want.Lost != 7 || want.Requests.Failed == 0 || want.Findings["cumulative-text"] == 0 {
		t.Errorf("the tapes lack variety: %+v", want)
	}
	if executors := executorsIn(t, events); len(executors) != 2 {
		t.Errorf("tasks ran on the executors %v", executors)
	}
	t.Logf("%+v, findings %v", want.Requests, want.Findings)
}

// executorsIn counts finished tasks by executor, from Spark's event log.
func executorsIn(t *testing.T, events string) map[string]int {
	logs, _ := filepath.Glob(filepath.Join(events, "app-*"))
	if len(logs) != 1 {
		t.Fatalf("event logs: %q", logs)
	}
	log, _ := os.ReadFile(logs[0])
	tasks := map[string]int{}
	for _, match := range regexp.MustCompile(`"SparkListenerTaskEnd".*?"Executor ID":"(\w+)"`).FindAllSubmatch(log, -1) {
		tasks[string(match[1])]++
	}
	return tasks
}

const runScripts = `
import json, sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
with open("answers.json", "w") as answers:
    for script in sys.argv[1:]:
        for statement in script.strip().removesuffix(";").split(";"):
            rows = spark.sql(statement).collect()
        json.dump([row.asDict() for row in rows], answers)
`

func sparkSQL(t *testing.T, dir string, scripts []string) [][]sqlRow {
	got := sparkSubmit(t, dir, "local[1]", append([]string{clitest.WriteFile(t, "recipes.py", runScripts)}, scripts...)...)
	answers, err := os.ReadFile(filepath.Join(dir, "answers.json"))
	if got.Status != 0 || err != nil {
		t.Fatalf("exit status %d, %v, and:\n%s%s", got.Status, err, got.Stdout, got.Stderr)
	}
	return clitest.Decode[[]sqlRow](t, string(answers))
}
