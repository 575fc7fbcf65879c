// Package client runs Ceph commands, as a user of our own that has the least caps.
package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Runner runs the ceph program with these arguments. A refusal by Ceph is an *Error.
type Runner interface {
	Run(ctx context.Context, args ...string) (stdout []byte, err error)
}

// Error is a command that Ceph ran and refused.
type Error struct {
	Args []string
	// Code is a Linux errno.
	Code   int
	Stderr string
}

// The codes with which Ceph says "not now".
const (
	CodeAgain = 11
	CodeBusy  = 16
)

func (e *Error) Error() string {
	return fmt.Sprintf("ceph %s: %s", strings.Join(e.Args, " "), e.Reason())
}

// Reason is Ceph's own explanation.
func (e *Error) Reason() string {
	if text := strings.TrimSpace(e.Stderr); text != "" {
		return text
	}
	return "exit status " + strconv.Itoa(e.Code)
}

// NotNow returns Ceph's reason if err is a refusal that time may lift.
func NotNow(err error) (reason string, ok bool) {
	if refusal, ok := errors.AsType[*Error](err); ok && (refusal.Code == CodeAgain || refusal.Code == CodeBusy) {
		return refusal.Reason(), true
	}
	return "", false
}

// Client is one Ceph cluster.
type Client struct {
	runner Runner
}

// New returns a client whose commands go to runner.
func New(runner Runner) *Client { return &Client{runner} }

func (c *Client) do(ctx context.Context, args ...string) error {
	_, err := c.runner.Run(ctx, args...)
	return err
}

func query[T any](ctx context.Context, c *Client, args ...string) (T, error) {
	var answer T
	text, err := c.runner.Run(ctx, append(args, "--format", "json")...)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return answer, fmt.Errorf("read the answer to ceph %s: %w", strings.Join(args, " "), err)
	}
	return answer, nil
}

// MonOKToStop returns Ceph's refusal if the monitors would lose their quorum.
func (c *Client) MonOKToStop(ctx context.Context, names ...string) error {
	return c.do(ctx, append([]string{"mon", "ok-to-stop"}, names...)...)
}

// OSDsOKToStop returns Ceph's refusal if stopping these together would make a PG inactive.
func (c *Client) OSDsOKToStop(ctx context.Context, ids ...int32) error {
	args := []string{"osd", "ok-to-stop"}
	for _, id := range ids {
		args = append(args, number(id))
	}
	return c.do(ctx, args...)
}

func number(id int32) string { return strconv.Itoa(int(id)) }
