package packets

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"encoding/binary"
	"hash"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"
)

const (
	nonceSize = 12
	// gcmSaltSize is the part of the nonce that TLS 1.2 derives for AES-GCM. Each record carries the rest.
	gcmSaltSize = 4
)

// A suite is what a cipher suite says about records.
type suite struct {
	keySize  int
	hash     func() hash.Hash
	isChaCha bool
	isTLS13  bool
}

func suiteOf(id uint16) (s suite, supported bool) {
	// crypto/tls has no names for the suites with finite-field Diffie-Hellman.
	const dheAES128, dheAES256, dheChaCha = 0x009e, 0x009f, 0xccaa
	switch id {
	case tls.TLS_AES_128_GCM_SHA256, tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
		tls.TLS_RSA_WITH_AES_128_GCM_SHA256, dheAES128:
		s = suite{keySize: 16, hash: sha256.New}
	case tls.TLS_AES_256_GCM_SHA384, tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_256_GCM_SHA384, dheAES256:
		s = suite{keySize: 32, hash: sha512.New384}
	case tls.TLS_CHACHA20_POLY1305_SHA256, tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
		tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, dheChaCha:
		s = suite{keySize: 32, hash: sha256.New, isChaCha: true}
	default:
		return suite{}, false
	}
	s.isTLS13 = id>>8 == tls.TLS_AES_128_GCM_SHA256>>8
	return s, true
}

// A recordKey opens the records of one direction. crypto/tls cannot do that for a connection that it only watches.
type recordKey struct {
	suite suite
	// aead is nil if the key could not be made, as in FIPS mode.
	aead cipher.AEAD
	iv   []byte
	// secret is what the next TLS 1.3 key is derived from.
	secret []byte
	count  uint64

	nonce      [nonceSize]byte
	additional []byte
}

func (s suite) newKey(key, iv []byte) *recordKey {
	k := &recordKey{suite: s, iv: iv}
	if s.isChaCha {
		k.aead, _ = chacha20poly1305.New(key)
	} else if block, err := aes.NewCipher(key); err == nil {
		k.aead, _ = cipher.NewGCM(block)
	}
	return k
}

// key13 follows section 7.3 of RFC 8446.
func (s suite) key13(secret []byte) *recordKey {
	k := s.newKey(s.expandLabel(secret, "key", s.keySize), s.expandLabel(secret, "iv", nonceSize))
	k.secret = secret
	return k
}

// updated returns the key that follows a KeyUpdate.
func (k *recordKey) updated() *recordKey {
	return k.suite.key13(k.suite.expandLabel(k.secret, "traffic upd", k.suite.hash().Size()))
}

func (s suite) expandLabel(secret []byte, label string, size int) []byte {
	label = "tls13 " + label
	info := slices.Concat([]byte{0, byte(size), byte(len(label))}, []byte(label), []byte{0})
	key, _ := hkdf.Expand(s.hash, secret, string(info), size) // without a key, no record opens
	return key
}

// keys12 returns the key of each side. It follows sections 5 and 6.3 of RFC 5246.
func (s suite) keys12(master []byte, randoms [2][randomSize]byte) [2]*recordKey {
	ivSize := gcmSaltSize
	if s.isChaCha {
		ivSize = nonceSize
	}
	sign := func(parts ...[]byte) []byte {
		mac := hmac.New(s.hash, master)
		mac.Write(slices.Concat(parts...))
		return mac.Sum(nil)
	}
	seed := slices.Concat([]byte("key expansion"), randoms[Server][:], randoms[Client][:])
	var block []byte
	for chain := sign(seed); len(block) < 2*(s.keySize+ivSize); chain = sign(chain) {
		block = append(block, sign(chain, seed)...)
	}
	ivs := block[2*s.keySize:]
	return [2]*recordKey{
		Client: s.newKey(block[:s.keySize], ivs[:ivSize]),
		Server: s.newKey(block[s.keySize:2*s.keySize], ivs[ivSize:2*ivSize]),
	}
}

// open decrypts a whole record into buffer, and reports false if the key does not fit.
func (k *recordKey) open(buffer, record []byte) (kind byte, plain []byte, ok bool) {
	header := record[:recordHeaderSize]
	sealed := record[recordHeaderSize:]
	carried := nonceSize - len(k.iv)
	if k.aead == nil || len(sealed) < carried+k.aead.Overhead() {
		return 0, nil, false
	}
	copy(k.nonce[:], k.iv)
	counter := k.nonce[gcmSaltSize:]
	if carried > 0 {
		copy(counter, sealed)
		sealed = sealed[carried:]
	} else {
		binary.BigEndian.PutUint64(counter, binary.BigEndian.Uint64(counter)^k.count)
	}
	additional := header
	if !k.suite.isTLS13 {
		k.additional = binary.BigEndian.AppendUint64(k.additional[:0], k.count)
		k.additional = append(k.additional, header[:3]...)
		k.additional = binary.BigEndian.AppendUint16(k.additional, uint16(len(sealed)-k.aead.Overhead()))
		additional = k.additional
	}
	plain, err := k.aead.Open(buffer[:0], k.nonce[:], sealed, additional)
	if err != nil {
		return 0, nil, false
	}
	k.count++
	if !k.suite.isTLS13 {
		return header[0], plain, true
	}
	// The real type follows the content, and is itself followed by zeros.
	for end, contentType := range slices.Backward(plain) {
		if contentType != 0 {
			return contentType, plain[:end], true
		}
	}
	return 0, nil, false
}
