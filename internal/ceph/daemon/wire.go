package daemon

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
)

// An OSD's pod is some 20 KB of scripts, mounts and managed fields, of which ps needs a tenth.
// Decoding thousands whole takes longer than fetching them, so each pod is cut down
// while it is still protobuf, as it arrives. Kubernetes never changes a field's number.

// mask names the fields of a message to keep.
type mask map[protowire.Number]rule

// rule says how much of a field to keep. The zero rule keeps all.
type rule struct {
	fields mask
	// holding keeps only the values that contain these bytes.
	holding []byte
}

var containerStatusFields = mask{1: {}, 2: {}, 3: {}, 4: {}, 5: {}, 7: {}, 8: {}} // name, state, lastState, ready, restartCount, imageID, containerID

var podFields = mask{
	// metadata: name, generateName, uid, creationTimestamp, deletionTimestamp, labels, ownerReferences
	1: {fields: mask{1: {}, 2: {}, 5: {}, 8: {}, 9: {}, 11: {}, 13: {}}},
	// spec: containers, nodeSelector, nodeName
	2: {fields: mask{7: {}, 10: {}, 2: {fields: mask{
		1: {}, 2: {}, 6: {}, 8: {}, // name, image, ports, resources
		4: {holding: []byte("--rgw-frontends=")}, // args
	}}}},
	// status: phase, conditions, message, reason, podIP, containerStatuses, initContainerStatuses
	3: {fields: mask{1: {}, 2: {}, 3: {}, 4: {}, 6: {}, 8: {fields: containerStatusFields}, 10: {fields: containerStatusFields}}},
}

// cut appends to kept the fields of message that the mask names.
func (m mask) cut(kept, message []byte) ([]byte, error) {
	for len(message) > 0 {
		number, _, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil, protowire.ParseError(length)
		}
		field := message[:length]
		message = message[length:]
		switch rule, wanted := m[number]; {
		case !wanted || !bytes.Contains(field, rule.holding):
		case rule.fields == nil:
			kept = append(kept, field...)
		default:
			value, _ := protowire.ConsumeBytes(field[protowire.SizeTag(number):])
			inner, err := rule.fields.cut(make([]byte, 0, min(len(value), 1024)), value)
			if err != nil {
				return nil, err
			}
			kept = protowire.AppendBytes(protowire.AppendTag(kept, number, protowire.BytesType), inner)
		}
	}
	return kept, nil
}

const (
	magic = "k8s\x00"
	// payloadField is both the list within Kubernetes' envelope and each item within the list.
	payloadField = 2
	// maxPodBytes is far above what etcd stores.
	maxPodBytes = 64 << 20
)

// eachPod reads a PodList in Kubernetes' protobuf envelope.
func eachPod(body io.Reader, visit func(*corev1.Pod)) error {
	in := bufio.NewReaderSize(body, 64<<10)
	if start, err := in.Peek(len(magic)); err != nil || string(start) != magic {
		return errors.Join(errors.New("the answer is not Kubernetes protobuf"), err)
	}
	_, _ = in.Discard(len(magic)) // they are buffered
	listBytes, err := nextPayload(in)
	if err != nil {
		return err
	}
	rest := &io.LimitedReader{R: in, N: int64(listBytes)}
	list := bufio.NewReader(rest)
	var whole, kept []byte
	for {
		length, err := nextPayload(list)
		switch {
		case errors.Is(err, io.EOF) && rest.N == 0:
			return nil
		case err != nil:
			return err
		case length > maxPodBytes:
			return fmt.Errorf("a pod of %d bytes is over the limit of %d", length, maxPodBytes)
		}
		whole = slices.Grow(whole[:0], int(length))[:length]
		if _, err := io.ReadFull(list, whole); err != nil {
			return err
		}
		if kept, err = podFields.cut(kept[:0], whole); err != nil {
			return err
		}
		var pod corev1.Pod
		if err := pod.Unmarshal(kept); err != nil {
			return err
		}
		visit(&pod)
	}
}

// nextPayload skips to the next payload field and returns its length. Envelopes and lists have only fields with a length.
func nextPayload(in *bufio.Reader) (uint64, error) {
	for {
		tag, err := binary.ReadUvarint(in)
		if err != nil {
			return 0, err
		}
		length, err := binary.ReadUvarint(in)
		if err != nil || tag == protowire.EncodeTag(payloadField, protowire.BytesType) {
			return length, err
		}
		if _, err := in.Discard(int(length)); err != nil {
			return 0, err
		}
	}
}
