// Package glustertest runs real bricks and FUSE clients inside a test, with no
// cluster. It needs root, so the tests that use it carry the e2e build tag.
package glustertest
