package reconcile

// maxMessages is what the messages of one status may take together.
const maxMessages = 64 << 10

// Messages keeps a status with an entry for each node within the size of an
// object, even when every node has something to say. The zero value has all its room.
type Messages struct{ spent int }

// Fit returns message while there is room for it, and brief from then on.
func (m *Messages) Fit(message, brief string) string {
	if m.spent += len(message); message != "" && m.spent > maxMessages {
		return brief
	}
	return message
}
