package record

import (
	"github.com/tokentape/tokentape/record/internal/spool"
)

// openUploading starts a recorder whose sealed files go to a bucket.
func openUploading(spooling spool.Config, options Options) (*Recorder, error) {
	uploader, err := spool.NewUploader(spooling.Dir, options.Upload, options.Logger)
	if err != nil {
		return nil, err
	}
	spooling.Outbox = uploader
	spooling.DeleteUploaded = options.DeleteUploaded
	r, err := open(spooling, options.tapConfig())
	if err != nil {
		return nil, err
	}
	r.uploader = uploader
	uploader.Start(r.spool.Tidy)
	return r, nil
}

func (r *Recorder) uploadStats() spool.UploadStats {
	if r.uploader == nil {
		return spool.UploadStats{}
	}
	return r.uploader.Stats()
}
