// Package capped runs a test in a process that the kernel holds to limits of memory and CPU time.
package capped
