package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// A StoreError is trouble with the store or the keys, rather than with one file.
type StoreError struct{ text string }

func (e *StoreError) Error() string { return e.text }

func storeErrorf(format string, args ...any) error { return &StoreError{fmt.Sprintf(format, args...)} }

// checkKeys tells missing keys from the other reasons for which a request can fail.
func (c client) checkKeys(ctx context.Context) error {
	provider := c.Options().Credentials
	if provider == nil {
		return nil
	}
	if _, err := provider.Retrieve(ctx); err != nil {
		return storeErrorf("found no keys for the store; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE (%v)", err)
	}
	return nil
}

// explain words a failed request as "cause; remedy". Needs is the permission that it takes.
func (c client) explain(err error, l location, needs string) error {
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return c.explainTransport(err)
	}
	switch code := refusal.ErrorCode(); code {
	case "NoSuchBucket":
		return storeErrorf("%s has no bucket named %q; check the name and AWS_ENDPOINT_URL, or create the bucket", c.endpoint(), l.bucket)
	case "InvalidAccessKeyId":
		return storeErrorf("%s does not know the access key; check AWS_ACCESS_KEY_ID or AWS_PROFILE", c.endpoint())
	case "SignatureDoesNotMatch":
		return storeErrorf("%s refused the secret key; check AWS_SECRET_ACCESS_KEY or AWS_PROFILE", c.endpoint())
	case "ExpiredToken", "InvalidToken", "TokenRefreshRequired":
		return storeErrorf("the session token has expired or is not valid; sign in again, or renew AWS_SESSION_TOKEN")
	case "AccessDenied", "Forbidden":
		return storeErrorf("%s denied access; check the keys, and that they are allowed %s on the bucket", c.endpoint(), needs)
	case "SecondLevelDomainForbidden", "PathStyleDomainForbidden": // Alibaba OSS and Tencent COS
		return storeErrorf("%s wants the bucket in the host name; set %s=virtual", c.endpoint(), addressingVariable)
	case "RequestTimeTooSkewed":
		return storeErrorf("this machine's clock is too far from that of %s; set the clock", c.endpoint())
	case "PermanentRedirect", "MovedPermanently", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return storeErrorf("the bucket is not in the region %s; set AWS_REGION to %s", c.Options().Region, regionIn(err))
	case "NoSuchKey", "PreconditionFailed":
		return errors.New("deleted or replaced since it was listed; run the command again")
	case "InvalidObjectState":
		return errors.New("it is in an archive storage class; restore it first")
	case "EntityTooLarge":
		return errors.New("too large for the store to take in one request; lower --roll-size")
	default:
		return storeErrorf("%s answered %s (%s); check AWS_ENDPOINT_URL and the store's health", c.endpoint(), code, refusal.ErrorMessage())
	}
}

func (c client) explainTransport(err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	// The SDK's and net/http's wrappers repeat the URL and count attempts.
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		err = cause
	} else if cause, ok := errors.AsType[*url.Error](err); ok {
		err = cause.Err
	}
	return storeErrorf("no proper answer from %s (%v); check AWS_ENDPOINT_URL, the network and that the store is up", c.endpoint(), err)
}

// headersIn returns nil if the store never answered.
func headersIn(err error) http.Header {
	if failure, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failure.Response != nil && failure.Response.StatusCode != 0 {
		return failure.Response.Header
	}
	return nil
}

func regionIn(err error) string {
	return cmp.Or(headersIn(err).Get("X-Amz-Bucket-Region"), "the bucket's")
}
