package provision

// Backlog counts the objects that wait for the provisioner.
type Backlog struct{ Create, Resize, Reclaim int }
