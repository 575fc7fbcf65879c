// Package faults runs controllers on a real API server, under the faults that it will not produce on demand.
//
// A story sets a stage, starts the controllers through their own Register, and plays the user.
// Sweep tells it once in peace and then under each plan of faults, and wants the same end each time.
// The controllers run one pass at a time on a clock of the harness, and only when their watches or
// requeues ask for it, so a run needs no waiting and can be repeated.
//
// Every write goes to the server, and so does every read in peace. Under faults, reads are answered
// from the harness's record of the server's answers, which is the same and far cheaper.
//
// SweepLoop does the like for the agent and the keeper, which run by themselves.
//
// The variable STOWAGE_FAULTS chooses the plans: a number n adds a run for each single write and n
// seeds, and the name of a plan runs that alone.
package faults
