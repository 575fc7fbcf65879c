// Package mount runs the FUSE client of a pool, and reads the table of mounts without touching any.
package mount
