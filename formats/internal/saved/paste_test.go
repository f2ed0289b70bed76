package saved

import "testing"

func FuzzPasteNeverPanics(f *testing.F) {
	const chunk = `{"id":"c","choices":[{"index":0,"delta":{"role":"assistant","content":"Hi"},"finish_reason":null}]}`
	for _, seed := range []string{
		"$ curl h -d '{\"tools\":[...]}'\ndata: " + chunk + "\n\n(more)\ndata: [DONE]\n\n$ ",
		"[read] data: " + chunk + "\n\ndata: " + chunk[:20] + "\n[read] " + chunk[20:] + "\n\n",
		"chunk 1: Chunk(choices=[{'delta': {'content': 'a'}}])\naChunk(choices=[])\nFinal: [{'index': 0, 'function': {'arguments': '{}'}}]\n",
		"DEBUG b'data: " + chunk[:60] + "'\nDEBUG b'data: " + chunk[:60] + "'\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var p paste
		exchanges := p.exchanges(text)
		if p.excerpts > len(exchanges) {
			t.Errorf("%d excerpts among %d responses", p.excerpts, len(exchanges))
		}
	})
}
