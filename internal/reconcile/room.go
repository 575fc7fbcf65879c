package reconcile

// Room is the number of bytes left for messages. It keeps a status with an entry
// for each node within the size of an object, even when every node has something to say.
type Room int

// Fit returns message while there is room for it, and brief from then on.
func (r *Room) Fit(message, brief string) string {
	if *r -= Room(len(message)); message != "" && *r < 0 {
		return brief
	}
	return message
}
