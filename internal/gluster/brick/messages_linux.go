package brick

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// packetUnit divides the length of every packet that is not the last of its message:
	// libc's buffer and the kernel's page are both multiples of it.
	packetUnit = 4096
	maxPacket  = 64 << 10
)

// messagePipe returns a pipe in which each read returns what one write sent.
//
// Gluster logs the names of files as they are, so a name with a line break can make
// a line that looks like any message. But it flushes once for each real one.
func messagePipe() (reader, writer *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_DIRECT|unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	return os.NewFile(uintptr(ends[0]), "log"), os.NewFile(uintptr(ends[1]), "log"), nil
}

// relayMessages copies such a pipe to log until it ends, and gives heed the start of each message.
func relayMessages(pipe io.Reader, log io.Writer, heed func(message []byte)) {
	packet := make([]byte, maxPacket)
	for starts := true; ; {
		n, err := pipe.Read(packet)
		if err != nil {
			return
		}
		_, _ = log.Write(packet[:n]) // a full log must not stop the brick
		if starts && heed != nil {
			heed(packet[:n])
		}
		// A message of just that length hides the next one, and Gluster repeats those that matter.
		starts = n%packetUnit != 0
	}
}
