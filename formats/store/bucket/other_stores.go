package bucket

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// addressingVariable says where the bucket's name goes at a custom endpoint. The SDK has no setting for it.
const addressingVariable = "TOKENTAPE_S3_ADDRESSING"

func allowsPathStyle() (bool, error) {
	style := os.Getenv(addressingVariable)
	switch strings.ToLower(strings.TrimSpace(style)) {
	case "", "path":
		return true, nil
	case "virtual":
		return false, nil
	}
	return false, fmt.Errorf("%s is %q; set it to path, or to virtual to put the bucket in the host name", addressingVariable, style)
}

// signerWithoutAcceptEncoding leaves that header out of the signature, as the AWS
// command line does. Google Cloud Storage changes it before checking the signature.
type signerWithoutAcceptEncoding struct{ s3.HTTPSignerV4 }

func (s signerWithoutAcceptEncoding) SignHTTP(ctx context.Context, keys aws.Credentials, r *http.Request,
	payloadHash, service, region string, at time.Time, options ...func(*v4.SignerOptions),
) error {
	const name = "Accept-Encoding"
	if values, ok := r.Header[name]; ok {
		r.Header.Del(name)
		defer func() { r.Header[name] = values }()
	}
	return s.HTTPSignerV4.SignHTTP(ctx, keys, r, payloadHash, service, region, at, options...)
}
