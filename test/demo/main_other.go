//go:build !linux

package main

import "log"

func main() {
	log.Fatal("this machine cannot run the lab: it needs Linux; use a virtual machine")
}
