package archive

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
)

// A layout is what a tool leaves in its output folder: the same run in more
// and less detail, and files that hold no results. Names are matched without
// any .gz or .zst, and with the subfolder if that is one of toolSubfolders.
type layout struct {
	// sign matches some file of such a folder. No file of any other folder is opened.
	sign *regexp.Regexp
	// exports hold a run. The most detailed comes first.
	exports []export
	// extras hold nothing that the exports lack, or nothing that can be read.
	extras *regexp.Regexp
}

// An export is a file of results. Those of one run agree in the first group of their name, the user's prefix.
type export struct {
	name   *regexp.Regexp
	format *source.Format
	// isPart means that there is one for each stage, and that a lone one tells no more than the next export.
	isPart bool
}

var toolSubfolders = []string{"logs", "plots"}

var layouts = []layout{
	{ // AIPerf and genai-perf
		sign: regexp.MustCompile(`^profile_export|_raw\.jsonl$|_aiperf\.json$|^inputs\.json$|^logs/aiperf\.log$`),
		exports: []export{
			{name: regexp.MustCompile(`^(.*)_raw\.jsonl$`), format: &AIPerfRaw},
			{name: regexp.MustCompile(`^(.*)\.jsonl$`), format: &AIPerfRecords},
			{name: regexp.MustCompile(`^(.*)\.json$`), format: &GenAIPerf},
			{name: regexp.MustCompile(`^(.*?)(_aiperf|_genai_perf)?\.json$`), format: &AIPerfSummary},
		},
		extras: regexp.MustCompile(`^(in|out)puts\.json$|^logs/.*\.log$|^plots/|\.csv$|_console\.txt$|_timeslices\.json$|(gpu_telemetry|server_metrics)(_export)?\.\w+$`),
	},
	{ // inference-perf
		sign: regexp.MustCompile(`_lifecycle_metrics\.json$`),
		exports: []export{
			{name: regexp.MustCompile(`^(.*)per_request_lifecycle_metrics\.json$`), format: &InferencePerf},
			{name: regexp.MustCompile(`^(.*)stage_\d+_lifecycle_metrics\.json$`), format: &InferencePerfSummary, isPart: true},
			{name: regexp.MustCompile(`^(.*)summary_lifecycle_metrics\.json$`), format: &InferencePerfSummary},
		},
		extras: regexp.MustCompile(`config\.yaml$|\.png$|adapter_.*_lifecycle_metrics\.json$|(_prometheus|_session_lifecycle)_metrics\.json$`),
	},
	{ // genai-bench
		sign:    regexp.MustCompile(`^experiment_metadata\.json$`),
		exports: []export{{name: regexp.MustCompile(`^(.*)\.json$`), format: &GenAIBench}},
		extras:  regexp.MustCompile(`^experiment_metadata\.json$|\.(xlsx|png|log)$`),
	},
	{ // guidellm
		sign:    regexp.MustCompile(`^benchmarks\.(csv|html|yaml)$`),
		exports: []export{{name: regexp.MustCompile(`^(benchmarks)\.json$`), format: &GuideLLM}},
		extras:  regexp.MustCompile(`^benchmarks\.(csv|html|yaml)$`),
	},
	{ // llmperf
		sign:    regexp.MustCompile(`_individual_responses\.json$`),
		exports: []export{{name: regexp.MustCompile(`^(.*)_individual_responses\.json$`), format: &LLMPerf}},
		extras:  regexp.MustCompile(`_\d+_\d+_summary\.json$`),
	},
}

// A member is a file in a folder. Its name is the one that layouts match.
type member struct{ path, name string }

// EachRunOnce returns the files without those that a benchmark tool left beside
// a more detailed file of the same run, and a note for each folder that lost some.
func EachRunOnce(files []string, peek source.Peek) (kept, notes []string) {
	var folders []string
	members := map[string][]member{}
	for _, file := range files {
		folder, name := splitPath(file)
		if members[folder] == nil {
			folders = append(folders, folder)
		}
		members[folder] = append(members[folder], member{file, name})
	}
	passedOver := map[string]bool{}
	for _, folder := range folders {
		for _, l := range layouts {
			read, others := l.sort(members[folder], peek)
			if len(others) == 0 {
				continue
			}
			for _, file := range others {
				passedOver[file] = true
			}
			notes = append(notes, noteOnFolder(folder, read, len(others)))
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return passedOver[file] }), notes
}

func noteOnFolder(folder string, read []member, others int) string {
	chosen := read[0].name
	if len(read) > 1 {
		chosen += fmt.Sprintf(" and %d like it", len(read)-1)
	}
	return fmt.Sprintf("%s: reading %s; passing over the benchmark's other files (%d), which repeat it or hold no results", folder, chosen, others)
}

// splitPath takes a path on disk or an s3:// URL.
func splitPath(file string) (folder, name string) {
	folder, name = path.Split(filepath.ToSlash(file))
	folder = strings.TrimSuffix(folder, "/")
	if parent, last := path.Split(folder); slices.Contains(toolSubfolders, last) && !strings.Contains(name, ".json") {
		folder = strings.TrimSuffix(parent, "/")
		name = last + "/" + name
	}
	if folder == "" {
		folder = "."
	}
	return folder, strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")
}

// sort returns the exports to read in one folder, and the paths to pass over. Other files are in neither.
func (l *layout) sort(members []member, peek source.Peek) (read []member, others []string) {
	if !slices.ContainsFunc(members, func(m member) bool { return l.sign.MatchString(m.name) }) {
		return nil, nil
	}
	var prefixes, extras []string
	runs := map[string][][]member{} // by prefix, and then by position in l.exports
	for _, m := range members {
		if l.extras.MatchString(m.name) {
			extras = append(extras, m.path)
			continue
		}
		prefix, position, ok := l.classify(m, peek)
		if !ok {
			continue
		}
		if runs[prefix] == nil {
			prefixes = append(prefixes, prefix)
			runs[prefix] = make([][]member, len(l.exports))
		}
		runs[prefix][position] = append(runs[prefix][position], m)
	}
	if len(runs) == 0 {
		return nil, nil
	}
	for _, prefix := range prefixes {
		best, rest := l.choose(runs[prefix], peek)
		read = append(read, best...)
		for _, m := range rest {
			others = append(others, m.path)
		}
	}
	return read, append(others, extras...)
}

// classify finds the export that a file is, by its name and its content.
func (l *layout) classify(m member, peek source.Peek) (prefix string, position int, ok bool) {
	for i, e := range l.exports {
		name := e.name.FindStringSubmatch(m.name)
		if name == nil {
			continue
		}
		peek(m.path, func(f *source.File) { ok = e.format.Recognises(f) })
		if ok {
			return name[1], i, true
		}
	}
	return "", 0, false
}

// choose divides one run's files, which are listed by their position in l.exports.
func (l *layout) choose(found [][]member, peek source.Peek) (best, rest []member) {
	for i, files := range found {
		switch {
		case len(files) == 0:
		case l.exports[i].isPart && len(files) == 1 && len(found[i+1]) > 0:
			rest = append(rest, files...)
		case best == nil:
			best = files
		case l.exports[i].format == &AIPerfRecords && !sameAIPerfRun(best[0].path, files[0].path, peek):
			best = append(best, files...)
		default:
			rest = append(rest, files...)
		}
	}
	return best, rest
}

// sameAIPerfRun reports whether the records have the raw export's first request.
// A later run into the same folder, without --export-level raw, replaces only the records.
func sameAIPerfRun(rawPath, recordsPath string, peek source.Peek) bool {
	const idPath = "metadata.x_request_id"
	var first string
	peek(rawPath, func(f *source.File) {
		_ = f.Walk(func(_ string, _ []int, id gjson.Result) bool {
			first = id.Str
			return false
		}, idPath)
	})
	found := first == "" // with no ids, the names decide
	peek(recordsPath, func(f *source.File) {
		_ = f.Walk(func(_ string, _ []int, id gjson.Result) bool {
			found = found || id.Str == first
			return !found
		}, idPath)
	})
	return found
}
