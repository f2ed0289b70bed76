package saved

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/kserve"
	"github.com/tokentape/tokentape/formats/tape"
)

// Grpcurl is what grpcurl prints of a KServe or Triton inference. The messages
// are encoded again, so that they are read as recorded ones are.
var Grpcurl = source.Format{Recognises: isGrpcurl, Read: readGrpcurl}

const inferenceService = "/inference.GRPCInferenceService/"

var (
	grpcurlKey   = regexp.MustCompile(`"(inferResponse|errorMessage|rawOutputContents|modelName|infer_response|raw_output_contents|contents)"\s*:`)
	grpcurlError = regexp.MustCompile(`^ERROR:\s+Code: (\w+)\s+Message: ?(.*)`)
	streamMethod = regexp.MustCompile(`rpc ModelStreamInfer|[./]ModelStreamInfer\b`)

	grpcCodes = []string{
		"OK", "Canceled", "Unknown", "InvalidArgument", "DeadlineExceeded", "NotFound", "AlreadyExists", "PermissionDenied", "ResourceExhausted",
		"FailedPrecondition", "Aborted", "OutOfRange", "Unimplemented", "Internal", "Unavailable", "DataLoss", "Unauthenticated",
	}
)

// A call is one run of grpcurl.
type call struct {
	messages      []gjson.Result
	streamed, cut bool
	code, message string
}

func isGrpcurl(f *source.File) bool {
	if !strings.Contains(f.Head, "ERROR:") && !grpcurlKey.MatchString(f.Head) {
		return false
	}
	return len(findCalls(f.Head)) > 0
}

func readGrpcurl(f *source.File, sink *source.Sink) error {
	text, err := f.Whole()
	for i, c := range findCalls(text) {
		x, damage := c.exchange()
		if damage != nil {
			x.Losses = []tape.Loss{{Error: damage.Error()}}
			sink.Damage(fmt.Errorf("call %d: %w", i+1, damage))
		}
		if !sink.Add(x) {
			return nil
		}
	}
	return err
}

func findCalls(text string) (calls []call) {
	var c call
	var values valueCutter
	end := func() {
		if c.messages != nil || c.cut || c.code != "" {
			calls = append(calls, c)
		}
		c = call{}
	}
	for text != "" {
		text = strings.TrimLeft(text, " \t")
		if strings.HasPrefix(text, "{") {
			value, valid := values.cut(text)
			c.add(gjson.Parse(value), valid)
			text = text[len(value):]
			continue
		}
		line, _, rest := cutLine(text)
		switch {
		case strings.HasPrefix(line, "ERROR:"):
			if m := grpcurlError.FindStringSubmatch(text); m != nil && slices.Contains(grpcCodes, m[1]) {
				c.code = m[1]
				c.message = strings.TrimSpace(m[2])
				end()
			}
		case isCommand(line) || strings.HasPrefix(line, "Resolved method descriptor:"):
			end()
			fallthrough
		default:
			c.streamed = c.streamed || streamMethod.MatchString(line)
		}
		text = rest
	}
	end()
	return calls
}

func (c *call) add(message gjson.Result, valid bool) {
	if valid && kserve.IsProtoJSON(message) {
		c.messages = append(c.messages, message)
	} else if !valid && (c.messages != nil || kserve.IsProtoJSON(message)) {
		c.cut = true
	}
}

func (c call) exchange() (*tape.Exchange, error) {
	x := newExchange("grpcurl")
	grpc := tape.Headers{{Name: "content-type", Value: "application/grpc"}}
	x.Request.Fidelity = tape.Rebuilt
	x.Request.Protocol = "HTTP/2.0"
	x.Request.Method = http.MethodPost
	x.Request.Headers = grpc
	x.Response = tape.Response{Status: http.StatusOK, Headers: slices.Clone(grpc)}
	status := slices.Index(grpcCodes, cmp.Or(c.code, "OK"))
	x.End.Trailers = tape.Headers{{Name: "grpc-status", Value: strconv.Itoa(status)}}
	if c.message != "" {
		x.End.Trailers = append(x.End.Trailers, tape.Header{Name: "grpc-message", Value: strings.ReplaceAll(url.PathEscape(c.message), "%20", " ")})
	}
	x.Request.Target = inferenceService + "ModelInfer"
	if c.streamed || len(c.messages) > 1 || slices.ContainsFunc(c.messages, kserve.IsWrappedProtoJSON) {
		x.Request.Target = inferenceService + "ModelStreamInfer"
	}

	var body []byte
	var damage error
	for i, message := range c.messages {
		data, err := kserve.EncodeProtoJSON(message)
		if err != nil {
			damage = cmp.Or(damage, fmt.Errorf("message %d: %w", i+1, err))
			continue
		}
		body = append(body, 0) // not compressed
		body = binary.BigEndian.AppendUint32(body, uint32(len(data)))
		body = append(body, data...)
	}
	if c.cut {
		damage = cmp.Or(damage, fmt.Errorf("message %d is cut short or is not JSON", len(c.messages)+1))
	}
	setBody(x, string(body))
	return x, damage
}
