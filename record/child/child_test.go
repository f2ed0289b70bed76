package child

import (
	"net/url"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func provider(t *testing.T, name string) Provider {
	t.Helper()
	p, err := FindProvider(name)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// variables returns the environment as the command would see it.
func variables(environment []string) map[string]string {
	values := map[string]string{}
	for _, pair := range environment {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}

func TestOnlyTheNamedProvidersArePointedAtUs(t *testing.T) {
	command, environment := Aim([]string{"app", "--url={url}/v1"}, []Server{
		{Origin: "http://127.0.0.1:1"},
		{Origin: "http://127.0.0.1:2", Provider: provider(t, "Gemini")},
	})
	if !slices.Equal(command, []string{"app", "--url=http://127.0.0.1:1/v1"}) {
		t.Errorf("the command is %q", command)
	}
	got := variables(environment)
	if got["TOKENTAPE_URL"] != "http://127.0.0.1:1" || got["GOOGLE_GEMINI_BASE_URL"] != "http://127.0.0.1:2" || got["OPENAI_BASE_URL"] != "" {
		t.Errorf("the environment is %q", environment)
	}
}

func TestOpenAIsBaseURLHasV1UnlessTheUpstreamHasAnotherVersion(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", "https://host/mine/")
	for upstreamPath, want := range map[string]string{
		"": "/v1", "/v1/": "/v1", "/api/v1": "/v1", "/prefix": "/v1", "/v1beta/openai": "", "/api/v4": "",
		"/serving-endpoints": "", "/mine": "",
	} {
		server := Server{Provider: provider(t, "openai"), Upstream: url.URL{Host: "host", Path: upstreamPath}}
		if got := server.baseURL(); got != want || server.GuessesBasePath() != (upstreamPath == "/prefix") {
			t.Errorf("for %q the base path is %q, want %q; guessed: %t", upstreamPath, got, want, server.GuessesBasePath())
		}
	}
}

func TestOurHostJoinsThoseThatBypassAProxy(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the two spellings are one variable")
	}
	for _, c := range []struct{ lower, upper, want string }{
		{"", "", "127.0.0.1 127.0.0.1"},
		{"", "a, b", "a, b,127.0.0.1 a, b,127.0.0.1"},
		{"a", "127.0.0.1,b", "a,127.0.0.1 127.0.0.1,b"},
		{"*", "", "* *"},
	} {
		t.Setenv("no_proxy", c.lower)
		t.Setenv("NO_PROXY", c.upper)
		_, environment := AimAtReplay([]string{"app"}, "http://127.0.0.1:1")
		if got := variables(environment); got["no_proxy"]+" "+got["NO_PROXY"] != c.want {
			t.Errorf("%+v: got %q and %q", c, got["no_proxy"], got["NO_PROXY"])
		}
	}
}

func TestToolSearchStaysOnForAnthropicsOwnHost(t *testing.T) {
	for _, c := range []struct{ host, own, want string }{
		{"api.anthropic.com", "", "true"}, {"api.anthropic.com", "false", ""}, {"gateway.test", "", ""},
	} {
		t.Setenv("ENABLE_TOOL_SEARCH", c.own)
		_, environment := Aim([]string{"app"}, []Server{{Provider: provider(t, "anthropic"), Upstream: url.URL{Host: c.host}}})
		if got := variables(environment)["ENABLE_TOOL_SEARCH"]; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAReplayStandsInForEveryProviderAndForMissingKeys(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "mine")
	t.Setenv("ANTHROPIC_API_KEY", "")
	_, environment := AimAtReplay([]string{"app"}, "http://127.0.0.1:1")
	got := variables(environment)
	for _, p := range providers {
		if got[p.urlVariables[0]] != "http://127.0.0.1:1"+p.BasePath {
			t.Errorf("%s is not pointed at the replay: %q", p.Name, environment)
		}
	}
	if got["OPENAI_API_KEY"] != "" || got["ANTHROPIC_API_KEY"] != "replay" {
		t.Errorf("the environment is %q", environment)
	}
}

func TestStatusIsAsAShellWouldGiveIt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	for script, want := range map[string]int{"true": 0, "exit $WANTED": 7, "kill -TERM $$": 143} {
		got, err := Run(t.Context(), []string{"sh", "-c", script}, []string{"WANTED=7"})
		if got != want || err != nil {
			t.Errorf("%s: status %d, %v; want %d", script, got, err, want)
		}
	}
}
