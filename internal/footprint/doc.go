// Package footprint keeps the roles that run on every node small.
package footprint
