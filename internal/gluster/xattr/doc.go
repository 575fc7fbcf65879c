// Package xattr reads and writes extended attributes, in which Gluster keeps its state and takes its commands.
package xattr
