package replay

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tokentape/tokentape/replay/play"
)

// maxCompared bounds the work of explaining a miss on a large tape.
const maxCompared = 1000

func (h *Handler) miss(w http.ResponseWriter, r *http.Request, asked request) {
	err := h.explainMiss(asked)
	if h.options.OnMiss != nil {
		h.options.OnMiss(err)
	}
	refuse(w, r, http.StatusNotFound, err)
}

func (h *Handler) explainMiss(asked request) error {
	looser := MatchPath
	candidates := h.firstItems(func(e entry) bool { return e.route == asked.Route })
	if len(candidates) == 0 {
		looser = MatchSequence
		candidates = h.firstItems(func(entry) bool { return true })
	}
	var nearest string
	var least *difference
	for _, at := range candidates {
		x, err := h.shelf.Load(at)
		if err != nil {
			return err
		}
		if diff := asked.Compare(recordedRequest(x)); least == nil || diff.Distance < least.Distance {
			nearest = x.ID
			least = diff
		}
	}
	among := ""
	if len(candidates) == maxCompared {
		among = fmt.Sprint(" of the first ", maxCompared)
	}
	return fmt.Errorf("no recording matches %s. The nearest%s is exchange %s: %s. Record this request, or match by %s",
		asked.Route, among, nearest, least, looser)
}

func (h *Handler) firstItems(wanted func(entry) bool) (found []int) {
	for at, item := range h.shelf.Items {
		if wanted(item.Note) {
			found = append(found, at)
			if len(found) == maxCompared {
				break
			}
		}
	}
	return found
}

// refuse answers in a shape from which the providers' SDKs show the message.
func refuse(w http.ResponseWriter, r *http.Request, status int, err error) {
	text := "tokentape: " + err.Error()
	if play.IsGRPC(r.Header.Get("Content-Type")) {
		play.FailGRPC(w, false, text)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]string{"type": "replay_error", "message": text}})
}
